"""Feature maps that hold one sample every `step` pixels, from pixel 0 on."""

import numpy as np

from lesionfast_kernels.arrays import Doubles2, Floats1, Floats2, Floats3, Longs1, Out
from lesionfast_kernels.compiler import at, kernel


@kernel
def sample(maps: Floats3, step: int, rows: Longs1, columns: Longs1, output: Out[Doubles2]) -> None:
    """Fill (maps, points) with the bilinear values at some pixels."""
    height, width = maps.shape[1:]
    if step == 1:
        for channel in range(len(maps)):
            for point in range(rows.size):
                output[channel, point] = maps[channel, at(rows[point]), at(columns[point])]
        return
    corners = np.empty((4, rows.size), np.uint32)
    shares = np.empty((2, rows.size), np.float32)
    for point in range(rows.size):
        top, left = rows[point] // step, columns[point] // step
        bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
        corners[0, point] = top * width + left
        corners[1, point] = top * width + right
        corners[2, point] = bottom * width + left
        corners[3, point] = bottom * width + right
        shares[0, point] = rows[point] / step - top
        shares[1, point] = columns[point] / step - left
    for channel in range(len(maps)):
        values = maps[channel].ravel()
        for point in range(rows.size):
            above = values[corners[0, point]]
            below = values[corners[2, point]]
            above += shares[1, point] * (values[corners[1, point]] - above)
            below += shares[1, point] * (values[corners[3, point]] - below)
            output[channel, point] = above + shares[0, point] * (below - above)


@kernel
def accumulate(maps: Floats3, weights: Floats1, output: Out[Floats2]) -> None:
    """Add the weighted maps to an image of their size."""
    for row in range(output.shape[0]):
        line = output[row]
        for channel in range(len(maps)):
            values = maps[channel, row]
            weight = weights[channel]
            for column in range(line.size):
                line[column] += weight * values[column]


@kernel
def double(coarse: Floats2, fine: Out[Floats2]) -> None:
    """Interpolate linearly to half the step."""
    half = np.float32(0.5)
    line = np.empty(coarse.shape[1], np.float32)
    for row in range(fine.shape[0]):
        above = coarse[row // 2]
        below = coarse[(row + 1) // 2]
        output = fine[row]
        for column in range(line.size):
            line[column] = half * (above[column] + below[column])
        for column in range(output.size // 2):
            output[2 * column] = line[column]
            output[2 * column + 1] = half * (line[column] + line[at(column + 1)])
        if output.size % 2:
            output[-1] = line[output.size // 2]
