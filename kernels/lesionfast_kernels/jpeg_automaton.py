"""The tables of an automaton that steps over a sequential JPEG's symbols without decoding them.

Its whole state is one 64-bit word, called a lane, so that a step is two additions and no branch:

    bits 0 to 7     the next coefficient of the block, plus one of the events below
    bits 8 to 10    the block within the MCU (minimum coded unit)
    bits 11 to 31   the position in the stream, in bits
    bits 32 and up  how many blocks have ended

The lowest 11 bits choose a *transition*, which clears the event, and a table of *skips*. That table
maps the next 12 bits of the stream to all that the symbols in them add to the lane. Bits that no
intact scan holds add nothing, so the lane stalls there.
"""

import numpy as np

from lesionfast_kernels.arrays import Longs1, Longs2, Out, Pairs1, Pairs2, Shorts1
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import choose
from lesionfast_kernels.jpeg_huffman import (
    BLOCK_SIZE,
    SIXTEEN_ZEROS,
    WINDOW,
    code_of,
    signed_value,
)

BLOCK_SHIFT = 8
POSITION_SHIFT = 11
COUNT_SHIFT = 32
STATES = 1 << POSITION_SHIFT
MOST_BLOCKS = 1 << (POSITION_SHIFT - BLOCK_SHIFT)
#: The most bits that one step takes: a window, and the value bits of its last symbol.
LONGEST_STEP = WINDOW + 15
WINDOWS = 1 << WINDOW

# Events, spaced so that their sums with any coefficient stay apart. Sums from 65 to 79 come from a
# run of zeros that leaves its block.
_END_OF_BLOCK = 80
_LONG_CODE = _END_OF_BLOCK + BLOCK_SIZE
_MARKER_BEGINS = _LONG_CODE + BLOCK_SIZE
_MARKER_ENDS = _MARKER_BEGINS + 1

#: A skip of several symbols covers at most this many coefficients. A block may end at its last
#: coefficient without an end-of-block symbol, so nearer to that than this, skips are single.
_REACH = 12
#: Every long code of a usual table begins with this many ones. A second step takes the rest.
_LONG_PREFIX = 4

# The tables of skips. The last four are there again for each further pair of Huffman tables.
_STALL, _MARKER, _START, _MIDDLE, _SINGLE, _LONG = range(6)
SHARED_TABLES = 2
TABLES_PER_PAIR = 4

#: In a table of DC differences, for a window that does not hold all of its value bits.
UNKNOWN = -(1 << 15)
LARGEST_DC_SIZE = 11


@inline
def _ac_skip(length: int, symbol: int) -> int:
    size = symbol & 15
    coefficients = (symbol >> 4) + 1 if size or symbol == SIXTEEN_ZEROS else _END_OF_BLOCK
    return (length + size) << POSITION_SHIFT | coefficients


@inline
def _chain(skips: Out[Pairs1], first: int, spare: int, narrower: Pairs1) -> None:
    """Fill the windows that begin with one symbol, adding the AC symbols in their `spare` bits."""
    if spare <= 0 or first & 0xFF >= _REACH:
        skips[:] = first
        return
    following = narrower[1 << spare : 2 << spare]
    for window in range(following.size):
        both = np.uint16(first + following[window])
        covered = np.uint8(both)
        covered = choose(covered >= _END_OF_BLOCK, np.uint8(covered - _END_OF_BLOCK), covered)
        skips[window] = choose(covered <= _REACH, both, np.uint16(first))
    for window in range(following.size, skips.size):  # The first symbol's value changes nothing.
        skips[at(window)] = skips[at(window & (following.size - 1))]


@inline
def _fill_skips(
    skips: Out[Pairs1], width: int, codes: Pairs1, is_dc: bool, narrower: Pairs1
) -> None:
    """Fill a table for windows of `width` bits. That for w bits is at 2**w in `narrower`."""
    window = 0
    while window < skips.size:
        length, symbol = code_of(codes, window << (16 - width))
        if not 0 < length <= width:  # Codes come in order of length, so no later one fits either.
            break
        span = 1 << (width - length)
        if is_dc:
            first = (length + symbol) << POSITION_SHIFT | 1 if symbol <= LARGEST_DC_SIZE else 0
        else:
            first = _ac_skip(length, symbol)
        spare = width - (first >> POSITION_SHIFT) if first and narrower.size else 0
        _chain(skips[window : window + span], first, spare, narrower)
        window += span
    skips[window:] = 0


@kernel
def build_skips(dc_codes: Pairs1, ac_codes: Pairs1, skips: Out[Pairs2]) -> None:
    """Fill the `TABLES_PER_PAIR` tables of skips for a DC and an AC table."""
    start = skips[_START - SHARED_TABLES]
    middle = skips[_MIDDLE - SHARED_TABLES]
    single = skips[_SINGLE - SHARED_TABLES]
    long = skips[_LONG - SHARED_TABLES]
    narrower = np.empty(WINDOWS, np.uint16)
    for width in range(1, WINDOW):
        _fill_skips(narrower[1 << width : 2 << width], width, ac_codes, False, narrower)
    _fill_skips(start, WINDOW, dc_codes, True, narrower)
    _fill_skips(middle, WINDOW, ac_codes, False, narrower)
    _fill_skips(single, WINDOW, ac_codes, False, narrower[:0])
    start[WINDOWS - 1] = WINDOW << POSITION_SHIFT | _MARKER_BEGINS

    long[:] = _LONG_CODE  # With no bits: what is not set below stalls.
    prefix = WINDOWS - (WINDOWS >> _LONG_PREFIX)
    for window in range(prefix, WINDOWS):
        if single[window]:
            continue
        single[window] = middle[window] = _LONG_PREFIX << POSITION_SHIFT | _LONG_CODE
        for pattern in range(window << _LONG_PREFIX, (window + 1) << _LONG_PREFIX):
            length, symbol = code_of(ac_codes, pattern)
            if length:
                long[pattern & (WINDOWS - 1)] = _ac_skip(length - _LONG_PREFIX, symbol)


@kernel
def build_transitions(pairs: Longs1, transitions: Out[Longs2], skips: Out[Pairs2]) -> None:
    """Fill the (2, `STATES`) transitions, and the `SHARED_TABLES` first tables of skips.

    `pairs` says which pair of Huffman tables each block of the MCU uses. A transition is what to
    add to the lane, and where its table of skips begins.
    """
    skips[:SHARED_TABLES] = 0
    for ones in range(8):  # The padding bits are ones too, so as many of the marker's are left.
        first = WINDOWS - (WINDOWS >> ones)
        span = WINDOWS >> (ones + 4)
        skips[_MARKER, first : first + span] = (ones + 4) << POSITION_SHIFT | _MARKER_ENDS

    transitions[:] = 0
    for state in range(pairs.size << BLOCK_SHIFT):
        block = state >> BLOCK_SHIFT
        coefficient = state & 0xFF
        ended = 0
        if coefficient < BLOCK_SIZE:
            table = _MIDDLE if coefficient + _REACH < BLOCK_SIZE else _SINGLE
            table = table if coefficient else _START
        elif coefficient == BLOCK_SIZE or _END_OF_BLOCK <= coefficient < _LONG_CODE:
            block = (block + 1) % pairs.size
            coefficient = 0
            ended = 1
            table = _START
        elif _LONG_CODE <= coefficient < _MARKER_BEGINS:
            coefficient -= _LONG_CODE
            table = _LONG
        elif coefficient == _MARKER_BEGINS:
            coefficient = 0
            table = _MARKER
        elif coefficient == _MARKER_ENDS:
            block = 0
            coefficient = 0
            table = _START
        else:
            table = _STALL
        if table >= SHARED_TABLES:
            table += TABLES_PER_PAIR * pairs[block]
        transitions[0, state] = (
            (ended << COUNT_SHIFT) + (block << BLOCK_SHIFT) + coefficient - state
        )
        transitions[1, state] = table * WINDOWS


@kernel
def build_differences(dc_codes: Pairs1, differences: Out[Shorts1]) -> None:
    """Fill a table from the window at a block's start to its DC difference, or `UNKNOWN`."""
    differences[:] = UNKNOWN
    window = 0
    while window < WINDOWS:
        length, size = code_of(dc_codes, window << (16 - WINDOW))
        if not 0 < length <= WINDOW:
            break
        spare = WINDOW - length - size
        if spare >= 0:
            for bits in range(1 << size):
                first = window + (bits << spare)
                differences[first : first + (1 << spare)] = signed_value(bits, size)
        window += 1 << (WINDOW - length)
