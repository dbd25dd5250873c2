"""A mask's runs as the compressed rows of a one-bit PNG (RFC 1950 and 1951).

A row is a filter byte of zero, then eight pixels to a byte. So the rows are long stretches of one
byte, and each stretch is a literal followed by copies from one byte back.
"""

from lesionfast_kernels.arrays import Bytes1, Ints2, Longs1, Out
from lesionfast_kernels.compiler import at, inline, kernel

SHORTEST_COPY = 3
LONGEST_COPY = 258
#: In the table of codes, this follows the literals. A copy of n bytes is n places further on.
END_OF_BLOCK = 256
_ADLER_MODULUS = 65521

#: The bytes written, the bits that wait and how many those are, and Adler-32's two sums.
_Writer = tuple[int, int, int, int, int]


@inline
def _put(output: Out[Bytes1], writer: _Writer, code: int) -> _Writer:
    """Append a code, given as its bits times 256 plus their number, which is at most 24."""
    size, bits, count, low, high = writer
    bits |= code >> 8 << count
    count += code & 0xFF
    for byte in range(4):
        output[at(size + byte)] = bits >> 8 * byte
    return size + (count >> 3), bits >> (count & ~7), count & 7, low, high


@inline
def _put_stretch(
    output: Out[Bytes1], writer: _Writer, codes: Longs1, value: int, length: int
) -> _Writer:
    left = length
    while left:
        if left == length or left < SHORTEST_COPY:
            writer = _put(output, writer, codes[at(value)])
            left -= 1
        else:
            copied = min(left, LONGEST_COPY)
            writer = _put(output, writer, codes[at(END_OF_BLOCK + copied)])
            left -= copied
    size, bits, count, low, high = writer
    high = (high + length * low + value * (length * (length + 1) // 2)) % _ADLER_MODULUS
    return size, bits, count, (low + length * value) % _ADLER_MODULUS, high


@kernel
def deflate_runs(
    runs: Ints2, height: int, width: int, codes: Longs1, output: Out[Bytes1], header_bits: int
) -> tuple[int, int]:
    """Go on from the block's header in `output`; give the size and the rows' Adler-32 checksum.

    `output` has room for the longest code for each byte, and a few bytes more.
    """
    row_bits = 8 + (width + 7) // 8 * 8
    writer = (header_bits >> 3, int(output[header_bits >> 3]), header_bits & 7, 1, 0)
    place = 0  # The byte that is being made up, counted through all rows.
    byte = 0
    for run in range(len(runs)):
        start = runs[run, 0] * row_bits + 8 + runs[run, 1]
        stop = runs[run, 0] * row_bits + 8 + runs[run, 2]
        for edge, fill in ((start, 0), (stop, 0xFF)):
            if edge >> 3 > place:
                writer = _put_stretch(output, writer, codes, byte, int(byte != fill))
                length = (edge >> 3) - place - (byte != fill)
                writer = _put_stretch(output, writer, codes, fill, length)
                place = edge >> 3
                byte = fill
            byte ^= 0xFF >> (edge & 7)  # The pixels from the edge on are the other colour.
    left = height * row_bits // 8 - place
    writer = _put_stretch(output, writer, codes, byte, min(left, 1))
    writer = _put_stretch(output, writer, codes, 0, max(left - 1, 0))
    size, _, count, low, high = _put(output, writer, codes[END_OF_BLOCK])
    return size + (count > 0), high << 16 | low
