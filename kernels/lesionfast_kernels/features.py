"""Feature maps that hold one sample every `step` pixels, from pixel 0 on."""

import numpy as np

from lesionfast_kernels.arrays import Doubles2, Floats1, Floats2, Floats3, Longs1, Out
from lesionfast_kernels.compiler import at, kernel


@kernel
def sample(maps: Floats3, step: int, rows: Longs1, columns: Longs1, output: Out[Doubles2]) -> None:
    """Fill (maps, points) with the bilinear values at some pixels."""
    height, width = maps.shape[1:]
    corners, shares = np.empty((4, rows.size), np.uint32), np.empty((2, rows.size), np.float32)
    for point in range(rows.size):
        top, left = rows[point] // step, columns[point] // step
        bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
        corners[0, point], corners[1, point] = top * width + left, top * width + right
        corners[2, point], corners[3, point] = bottom * width + left, bottom * width + right
        shares[0, point], shares[1, point] = rows[point] / step - top, columns[point] / step - left
    for channel in range(len(maps)):
        values = maps[channel].ravel()
        for point in range(rows.size):
            above, below = values[corners[0, point]], values[corners[2, point]]
            above += shares[1, point] * (values[corners[1, point]] - above)
            below += shares[1, point] * (values[corners[3, point]] - below)
            output[channel, point] = above + shares[0, point] * (below - above)


@kernel
def accumulate(maps: Floats3, weights: Floats1, output: Out[Floats2]) -> None:
    """Add the weighted maps to an image of their size."""
    for row in range(output.shape[0]):
        line = output[row]
        for channel in range(len(maps)):
            values, weight = maps[channel, row], weights[channel]
            for column in range(line.size):
                line[column] += weight * values[column]


@kernel
def double(coarse: Floats2, fine: Out[Floats2]) -> None:
    """Interpolate linearly to half the step."""
    half, line = np.float32(0.5), np.empty(coarse.shape[1], np.float32)
    for row in range(fine.shape[0]):
        above, below, output = coarse[row // 2], coarse[(row + 1) // 2], fine[row]
        for column in range(line.size):
            line[column] = half * (above[column] + below[column])
        for column in range(output.size // 2):
            output[2 * column] = line[column]
            output[2 * column + 1] = half * (line[column] + line[at(column + 1)])
        if output.size % 2:
            output[-1] = line[output.size // 2]
