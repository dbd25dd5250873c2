"""Statistics of square blocks."""

import numpy as np

from lesionfast_kernels.arrays import Bytes2, Longs1, Longs3, Out
from lesionfast_kernels.compiler import at, kernel


@kernel
def block_moments(padded: Bytes2, side: int, moments: Out[Longs3]) -> None:
    """Per block, the sums of y, y², gx², gx·gy and gy², with g twice the central difference.

    The image has a margin of one pixel, and the blocks start inside it.
    """
    width = moments.shape[2] * side
    sums = np.empty((5, width), np.int32)
    levels = sums[0]
    squares = sums[1]
    acrosses = sums[2]
    mixed = sums[3]
    downs = sums[4]
    for block_row in range(moments.shape[1]):
        sums.ravel()[:] = 0
        for row in range(block_row * side, (block_row + 1) * side):
            above, line, below = padded[row], padded[row + 1], padded[row + 2]
            for column in range(width):
                levels[column] += line[column + 1]
                squares[column] += np.int32(line[column + 1]) * np.int32(line[column + 1])
            for column in range(width):
                across = np.int32(line[column + 2]) - np.int32(line[column])
                down = np.int32(below[column + 1]) - np.int32(above[column + 1])
                acrosses[column] += across * across
                mixed[column] += across * down
                downs[column] += down * down
        for moment in range(5):
            totals = moments[moment, block_row]
            parts = sums[moment]
            totals[:] = 0
            for offset in range(side):
                for block in range(totals.size):
                    totals[block] += parts[at(block * side + offset)]


@kernel
def count_in_blocks(grey: Bytes2, side: int, blocks: Longs1) -> Longs1:
    """The histogram of some blocks, which are numbered in raster order."""
    counts = np.zeros(256, np.int64)
    columns = grey.shape[1] // side
    for block in blocks:
        top, left = block // columns * side, block % columns * side
        for column in range(left, left + side):
            for row in range(top, top + side):
                counts[grey[at(row), at(column)]] += 1
    return counts
