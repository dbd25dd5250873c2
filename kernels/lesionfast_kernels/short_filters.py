"""Short complex filters, applied directly at every second pixel."""

import numpy as np

from lesionfast_kernels.arrays import Floats1, Floats2, Floats3, Out
from lesionfast_kernels.compiler import inline, kernel


@inline
def _add_scaled(total: Out[Floats1], tap: np.float32, values: Floats1) -> None:
    for index in range(total.size):
        total[index] += tap * values[index]


@kernel
def halved_moduli(image: Floats2, real: Floats3, imaginary: Floats3, moduli: Out[Floats3]) -> None:
    """The moduli of the correlations with square filters of an odd side. Edges repeat.

    The filters sum to zero, so the first pixel is taken off: a flat image then gives exactly zero.
    """
    height, width = image.shape
    side = real.shape[1]
    radius = side // 2
    _, rows, columns = moduli.shape
    stride = columns + radius
    # With odd and even rows and columns apart, each tap is one long loop over a flat array.
    phases = np.zeros((2, 2, (rows + radius + 1) * stride), np.float32)
    for row in range(2 * (rows + radius)):
        line = image[min(max(row - radius, 0), height - 1)]
        for column in range(2 * stride):
            value = line[min(max(column - radius, 0), width - 1)] - image[0, 0]
            phases[row & 1, column & 1, (row >> 1) * stride + (column >> 1)] = value
    sums = np.empty((2, rows * stride), np.float32)
    for index in range(len(moduli)):
        sums[:] = 0
        for down in range(side):
            for across in range(side):
                values = phases[down & 1, across & 1, (down >> 1) * stride + (across >> 1) :]
                _add_scaled(sums[0], real[index, down, across], values)
                _add_scaled(sums[1], imaginary[index, down, across], values)
        for row in range(rows):
            one, other = sums[0, row * stride :], sums[1, row * stride :]
            for column in range(columns):
                moduli[index, row, column] = np.sqrt(one[column] ** 2 + other[column] ** 2)
