"""Reduced pictures from an indexed JPEG.

A `grid` says where one component's blocks are: the first block of a box of MCUs, the blocks from
one MCU to the next, those from one row of MCUs to the next, and the component's blocks across and
down each MCU. The planes' shapes give the size of the box, which the caller keeps within the index.
"""

import numpy as np

from lesionfast_kernels.arrays import (
    Bytes1,
    Bytes2,
    Bytes3,
    Codes1,
    Ints2,
    Longs1,
    Out,
    Pairs1,
    Shorts1,
)
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import choose, peek_bits
from lesionfast_kernels.jpeg_huffman import LONGEST_CODE, code_of, read_code, signed_value
from lesionfast_kernels.jpeg_index import LARGEST_DC
from lesionfast_kernels.jpeg_stream import block_start

#: The zigzag places of the lowest frequency across, down and both ways.
_ACROSS, _DOWN, _BOTH = 1, 2, 4
_UNUSED = _BOTH + 1
#: What a unit of those coefficients adds to the mean of a block's first quadrant, times 2**16:
#: m / sqrt(32) and m * m / 4, where m is the mean of cos((2x + 1) pi / 16) for x from 0 to 3.
_ONE_WAY, _BOTH_WAYS = 7423, 6726
_HALF = 1 << 15

#: JFIF's conversion to RGB, times 2**16.
_RED_PER_CR, _GREEN_PER_CB, _GREEN_PER_CR, _BLUE_PER_CB = 91881, -22554, -46802, 116130


@inline
def _level(centred: int) -> int:
    return min(max(centred + 128, 0), 255)


@kernel
def block_means(dc: Shorts1, grid: Longs1, quantiser: int, plane: Out[Bytes2]) -> None:
    """A pixel per block, rounded as libjpeg rounds it."""
    first, size, row_size, across, down = grid[0], grid[1], grid[2], grid[3], grid[4]
    levels = np.empty(2 * LARGEST_DC, np.uint8)
    for index in range(levels.size):
        levels[index] = _level((index - LARGEST_DC) * quantiser + 4 >> 3)
    for row in range(len(plane)):
        line = plane[row]
        for slot in range(across):
            block = first + row // down * row_size + row % down * across + slot
            for mcu in range(line.size // across):
                coefficient = dc[at(block + mcu * size)]
                line[at(mcu * across + slot)] = levels[at(coefficient + LARGEST_DC)]


@inline
def _lowest_frequencies(
    stream: Bytes1, codes: Pairs1, positions: Out[Longs1], places: Out[Longs1], terms: Out[Ints2]
) -> None:
    """The first AC coefficients of some blocks, by zigzag place, from the position of each's first.

    Every block takes a step before any takes the next, so that none waits for its last look-up.
    One that is done reads its last symbol again, into a row that is not used.
    """
    terms[:] = 0
    places[:] = 0
    for _ in range(_BOTH):
        for block in range(positions.size):
            position = positions[block]
            bits = peek_bits(stream, position, 2 * LONGEST_CODE)
            length, symbol = code_of(codes, bits >> LONGEST_CODE)
            size = symbol & 15
            # A symbol without a value is the end of the block, or sixteen zeros.
            place = choose(size > 0, min(places[block] + (symbol >> 4) + 1, _UNUSED), _UNUSED)
            value_bits = bits >> (2 * LONGEST_CODE - length - size) & (1 << size) - 1
            terms[at(place), block] = signed_value(value_bits, size)
            places[block] = place
            positions[block] = choose(place < _BOTH, position + length + size, position)


@kernel
def quadrant_means(
    stream: Bytes1,
    offset: int,
    ends: Codes1,
    dc: Shorts1,
    grid: Longs1,
    interval: int,
    dc_codes: Pairs1,
    ac_codes: Pairs1,
    quantisers: Longs1,
    plane: Out[Bytes2],
) -> None:
    """Two by two pixels per block, from its four lowest frequencies.

    The stream begins at bit `offset` of the scan, and `interval` blocks lie between restarts. Only
    symbols that the index has already stepped over are read, so all lie within the stream.
    """
    first, size, row_size, across, down = grid[0], grid[1], grid[2], grid[3], grid[4]
    dc_weight = quantisers[0] << 13
    across_weight = quantisers[_ACROSS] * _ONE_WAY
    down_weight = quantisers[_DOWN] * _ONE_WAY
    both_weight = quantisers[_BOTH] * _BOTH_WAYS
    count = plane.shape[1] // 2
    positions = np.empty(count, np.int64)
    places = np.empty(count, np.int64)
    terms = np.empty((_UNUSED + 1, count), np.int32)
    means = np.empty(count, np.int64)
    for row in range(len(plane) // 2):
        for slot in range(across):
            block = first + row // down * row_size + row % down * across + slot
            for column in range(slot, count, across):
                follows_restart = block >= interval and block % interval == 0
                position = block_start(int(ends[at(block)]), follows_restart) - offset
                length, bits = read_code(dc_codes, stream, position)
                positions[at(column)] = position + length + bits
                means[at(column)] = dc[at(block)] * dc_weight + _HALF
                block += size
        _lowest_frequencies(stream, ac_codes, positions, places, terms)

        upper = plane[2 * row]
        lower = plane[2 * row + 1]
        for column in range(count):
            mean = means[column]
            tilt = terms[_ACROSS, column] * across_weight
            slope = terms[_DOWN, column] * down_weight
            twist = terms[_BOTH, column] * both_weight
            upper[2 * column] = _level(mean + tilt + slope + twist >> 16)
            upper[2 * column + 1] = _level(mean - tilt + slope - twist >> 16)
            lower[2 * column] = _level(mean + tilt - slope - twist >> 16)
            lower[2 * column + 1] = _level(mean - tilt - slope + twist >> 16)


@inline
def _widen(narrow: Bytes1, wide: Out[Bytes1]) -> None:
    factor = wide.size // narrow.size
    if factor == 1:  # The usual factors are spelt out, so that they vectorise.
        for column in range(narrow.size):
            wide[column] = narrow[column]
    elif factor == 2:
        for column in range(narrow.size):
            wide[2 * column] = wide[2 * column + 1] = narrow[column]
    else:
        for column in range(wide.size):
            wide[column] = narrow[column // factor]


@inline
def _byte(value: int) -> int:
    return int(min(max(np.int32(value), np.int32(0)), np.int32(255)))


@kernel
def to_rgb(luma: Bytes2, cb: Bytes2, cr: Bytes2, rgb: Out[Bytes3]) -> None:
    """Convert as libjpeg does. Each chroma value stands for a whole number of luma pixels."""
    lines = np.empty((2, luma.shape[1]), np.uint8)
    cb_line = lines[0]
    cr_line = lines[1]
    factor = len(luma) // len(cb)
    pixels = rgb.reshape(len(rgb), 3 * rgb.shape[1])
    for row in range(len(rgb)):
        if row % factor == 0:
            _widen(cb[row // factor], cb_line)
            _widen(cr[row // factor], cr_line)
        greys = luma[row]
        line = pixels[row]
        for column in range(rgb.shape[1]):
            grey = greys[column]
            blue = np.int32(cb_line[column] - 128)
            red = np.int32(cr_line[column] - 128)
            green = np.int32(_GREEN_PER_CB * blue + _GREEN_PER_CR * red + _HALF)
            line[3 * column] = _byte(grey + (np.int32(_RED_PER_CR * red + _HALF) >> 16))
            line[3 * column + 1] = _byte(grey + (green >> 16))
            line[3 * column + 2] = _byte(grey + (np.int32(_BLUE_PER_CB * blue + _HALF) >> 16))
