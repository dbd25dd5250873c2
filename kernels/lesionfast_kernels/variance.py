"""The sample variance in square windows, with repeated edges."""

import numpy as np

from lesionfast_kernels.arrays import Floats2, Out, Values1, Values2
from lesionfast_kernels.compiler import inline, kernels_for


@inline
def _load(line: Values1, padded: Out[Values1]) -> None:
    """Copy a row, and repeat its ends."""
    for column in range(line.size):
        padded[column + 1] = line[column]
    padded[0] = line[0]
    padded[line.size + 1] = line[-1]


@kernels_for("uint8", "float32", "float64")
def variance_3x3(image: Values2, output: Out[Floats2]) -> None:
    """Sums are of differences from the window's centre, which single precision holds well.

    The mean square less the squared mean would lose all of the faint texture of bright skin.
    """
    height, width = image.shape
    as_float = image[0, 0] * np.float32(1)  # Its type is the image's, but at least single.
    rows = np.full(3 * (width + 2), as_float).reshape(3, -1)
    _load(image[0], rows[2])
    _load(image[0], rows[0])
    for row in range(height):
        above, level, below = rows[(row + 2) % 3], rows[row % 3], rows[(row + 1) % 3]
        _load(image[min(row + 1, height - 1)], below)
        line = output[row]
        for left in range(width):
            centre = level[left + 1]
            total = np.float32(0)
            square = np.float32(0)
            around = (
                above[left],
                above[left + 1],
                above[left + 2],
                level[left],
                level[left + 2],
                below[left],
                below[left + 1],
                below[left + 2],
            )
            for index in range(8):
                difference = around[index] - centre
                total = total + difference
                square = square + difference * difference
            # The sample variance of nine values: (squares - total² / 9) / 8.
            line[left] = square * np.float32(1 / 8) - total * total * np.float32(1 / 72)


@kernels_for("float32", "float64")
def variance_wide(image: Values2, radius: int, output: Out[Floats2]) -> None:
    """Any window, from column sums in double precision."""
    height, width = image.shape
    count = (2 * radius + 1) ** 2
    columns = np.empty((2, width + 2 * radius))
    windows = np.empty((2, width))
    for row in range(height):
        sums = columns[0, radius:]
        squares = columns[1, radius:]
        sums[:] = 0
        squares[:] = 0
        for source in range(row - radius, row + radius + 1):
            line = image[min(max(source, 0), height - 1)]
            for column in range(width):
                sums[column] += line[column]
                squares[column] += np.float64(line[column]) * line[column]
        for moment in range(2):
            padded = columns[moment]
            totals = windows[moment]
            padded[:radius], padded[radius + width :] = padded[radius], padded[radius + width - 1]
            totals[:] = 0
            for shift in range(2 * radius + 1):
                shifted = padded[shift:]
                for column in range(width):
                    totals[column] += shifted[column]
        for column in range(width):
            spread = count * windows[1, column] - windows[0, column] ** 2
            output[row, column] = max(spread, 0) / (count * (count - 1))
