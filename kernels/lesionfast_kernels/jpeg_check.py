"""Walking any Huffman-coded scan symbol by symbol, to see that it is whole (ITU T.81, F and G).

An intact scan holds valid codes for exactly the blocks that its header promises, between restart
markers that come in order.

Why this stays in bounds and ends, whatever the file holds:

- A block is begun only within the stream, and takes at most 64 symbols of 31 bits and 63
  correction bits, for which `SLACK` bytes follow.
- Every symbol moves on by a coefficient or ends its block, and the blocks are counted. The caller
  checks the band, and gives `nonzero` an element for each block of an AC scan.
"""

from lesionfast_kernels.arrays import Bytes1, Longs1, Longs2, Out, Pairs1, Pairs2
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import count_ones, peek_bits
from lesionfast_kernels.jpeg_huffman import BLOCK_SIZE, SIXTEEN_ZEROS, read_code
from lesionfast_kernels.jpeg_stream import after_restart, unstuff_to_marker

SLACK = 320
#: The kinds of scan.
SEQUENTIAL, DC_FIRST, DC_REFINEMENT, AC_FIRST, AC_REFINEMENT = range(5)
#: The position after a code that no intact scan holds. It is beyond any stream.
_INVALID = 1 << 62
#: An intact scan does not end in this many zero bytes, unless zeros code a flat block in it.
_ZEROS = 4
#: A flat block takes no more bits than this.
_FLAT_BITS = 6
_END_OF_IMAGE = 0xD9


@inline
def _skip_dc(stream: Bytes1, position: int, codes: Pairs1) -> int:
    length, size = read_code(codes, stream, position)
    return position + length + size if length and size < 16 else _INVALID


@inline
def _skip_ac(stream: Bytes1, position: int, codes: Pairs1) -> int:
    place = 1
    while place < BLOCK_SIZE:
        length, symbol = read_code(codes, stream, position)
        position += length + (symbol & 15)
        if not symbol & 15 and symbol != SIXTEEN_ZEROS:
            return position if length else _INVALID
        place += (symbol >> 4) + 1
    return position if place == BLOCK_SIZE else _INVALID


@inline
def _skip_mcu(
    stream: Bytes1, position: int, end: int, kind: int, codes: Pairs2, tables: Longs2
) -> int:
    for block in range(len(tables)):
        if position > end:
            return _INVALID
        if kind == DC_REFINEMENT:
            position += 1
        else:
            position = _skip_dc(stream, position, codes[tables[block, 0]])
        if kind == SEQUENTIAL and position <= end:
            position = _skip_ac(stream, position, codes[tables[block, 1]])
    return position


@inline
def _count_between(nonzero: int, first: int, stop: int) -> int:
    """How many of the coefficients from `first` to before `stop` are not zero."""
    return count_ones(nonzero >> first << (64 - (stop - first))) if first < stop else 0


@inline
def _skip_band(
    stream: Bytes1,
    position: int,
    codes: Pairs1,
    band: tuple[int, int],
    is_refinement: bool,
    nonzero: int,
) -> tuple[int, int, int]:
    """One block of an AC scan (G.1.2.2 and G.1.2.3).

    `nonzero` has a bit for each coefficient that is not zero so far. A refinement gives each of
    those a correction bit, and counts only the others in its runs of zeros. The results are the
    position, the new `nonzero`, and how many more blocks end with this one.
    """
    place, stop = band
    known = nonzero if is_refinement else 0
    while place < stop:
        length, symbol = read_code(codes, stream, position)
        zeros = symbol >> 4
        size = symbol & 15
        position += length + size
        if not length or (is_refinement and size > 1):
            return _INVALID, nonzero, 0
        if not size and symbol != SIXTEEN_ZEROS:
            ended = (1 << zeros) + (peek_bits(stream, position, 16) >> (16 - zeros))
            return position + zeros + _count_between(known, place, stop), nonzero, ended - 1
        target = place + zeros
        if is_refinement:
            free = ~known >> place << place
            for _ in range(zeros):
                free &= free - 1
            target = count_ones(~free & (free - 1))  # The lowest bit that is left, or 64.
        if target >= stop:
            return _INVALID, nonzero, 0
        position += target - place - zeros
        nonzero |= (size > 0) << target
        place = target + 1
    return position, nonzero, 0


@inline
def _skip_interval(
    stream: Bytes1,
    end: int,
    scan: Longs1,
    codes: Pairs2,
    tables: Longs2,
    mcus: tuple[int, int],
    nonzero: Out[Longs1],
) -> tuple[int, int]:
    """The positions before and after the last MCU of an interval; the second may be invalid."""
    kind = scan[0]
    band = scan[1], scan[2]
    ac_codes = codes[tables[0, 1]]
    before = position = 0
    ended = 0
    for mcu in range(mcus[0], mcus[1]):
        before = position
        if kind < AC_FIRST:
            position = _skip_mcu(stream, position, end, kind, codes, tables)
        elif ended:
            ended -= 1
            if kind == AC_REFINEMENT:
                position += _count_between(nonzero[at(mcu)], band[0], band[1])
        else:
            position, nonzero[at(mcu)], ended = _skip_band(
                stream, position, ac_codes, band, kind == AC_REFINEMENT, nonzero[at(mcu)]
            )
        if position > end:
            return before, _INVALID
    return before, _INVALID if ended else position


@inline
def _is_fill(stream: Bytes1, first: int, stop: int, value: int) -> bool:
    differences = 0
    for index in range(first, stop):
        differences |= stream[at(index)] ^ value
    return differences == 0


@inline
def _is_padded_with_ones(stream: Bytes1, position: int) -> bool:
    spare = -position & 7
    return peek_bits(stream, position, 8) >> (8 - spare) == (1 << spare) - 1


@inline
def _ends_in_zeros(stream: Bytes1, position: int, filled: int) -> bool:
    """Whether zeros run from within the coded data to beyond it, as where a file was wiped."""
    first = (position + 7) // 8
    return _ZEROS <= first < filled and _is_fill(stream, first - _ZEROS, first + 1, 0)


@inline
def _is_plain_padding(stream: Bytes1, position: int, filled: int) -> bool:
    first = (position + 7) // 8
    return _is_fill(stream, first, filled, stream[first])


@kernel
def is_padding(stream: Bytes1, position: int, filled: int) -> bool:
    """Whether what follows a bit position is surely padding: nothing, or one byte over and over."""
    is_plain = _is_plain_padding(stream, position, filled)
    return is_plain and not _ends_in_zeros(stream, position, filled)


@inline
def _holds_more_mcus(
    stream: Bytes1, position: int, end: int, codes: Pairs2, tables: Longs2
) -> bool:
    """Whether whole MCUs follow, up to the very end: the sign that damage has added some."""
    while position + 8 <= end:
        position = _skip_mcu(stream, position, end, SEQUENTIAL, codes, tables)
    return position <= end and _is_padded_with_ones(stream, position)


@kernel
def check_scan(
    data: Bytes1,
    offset: int,
    scan: Longs1,
    codes: Pairs2,
    tables: Longs2,
    stream: Out[Bytes1],
    nonzero: Out[Longs1],
) -> int:
    """The offset of the marker that ends the scan at `offset`, or 0 if the scan is damaged.

    `scan` holds its kind, the first and the stop of its band, its MCUs and its restart interval.
    `tables` has the DC and AC rows of `codes` for each block of an MCU. `stream` is scratch space
    as long as the data and `SLACK` more.
    """
    kind, count, interval = scan[0], scan[3], scan[4]
    for first in range(0, count, interval):
        if first:
            offset = after_restart(data, offset, first // interval - 1)
            if not offset:
                return 0
        offset, filled = unstuff_to_marker(data, offset, stream[: stream.size - SLACK], 0)
        stop = min(first + interval, count)
        end = 8 * filled
        before, position = _skip_interval(stream, end, scan, codes, tables, (first, stop), nonzero)
        if position > end:
            return 0

        if _ends_in_zeros(stream, position, filled):
            # Flat blocks may be coded as zeros. Wiped ones then leave most of their zeros over.
            leftover = filled - position // 8
            is_flat = position - before <= _FLAT_BITS * len(tables)
            is_long = leftover <= position // 8 and _is_fill(
                stream, filled - 2 * leftover, filled, 0
            )
            if not (is_flat and is_long):
                return 0
        elif not _is_plain_padding(stream, position, filled):
            # Some cameras leave whatever their buffer held before the end of the image.
            is_at_end = offset + 1 < data.size and data[offset + 1] == _END_OF_IMAGE
            if stop < count or not _is_padded_with_ones(stream, position):
                return 0
            if kind == SEQUENTIAL:
                if _holds_more_mcus(stream, position, end, codes, tables):
                    return 0
            elif not is_at_end:
                return 0
    return offset
