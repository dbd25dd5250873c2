"""Separable convolution."""

import numpy as np

from lesionfast_kernels.arrays import Floats1, Floats2, Out
from lesionfast_kernels.compiler import inline, kernel


@inline
def _add_pair(total: Out[Floats1], tap: np.float32, one: Floats1, other: Floats1) -> None:
    for index in range(total.size):
        total[index] += tap * (one[index] + other[index])


@inline
def _scale(total: Out[Floats1], tap: np.float32, values: Floats1) -> None:
    for index in range(total.size):
        total[index] = tap * values[index]


@inline
def smooth_row(
    image: Floats2, row: int, taps: Floats1, scratch: Out[Floats1], output: Out[Floats1]
) -> None:
    """One row of `smooth`. The scratch is as long as a row and twice the radius."""
    height, width = image.shape
    radius = taps.size - 1
    middle = scratch[radius : radius + width]
    _scale(middle, taps[0], image[row])
    for step in range(1, radius + 1):
        _add_pair(middle, taps[step], image[max(row - step, 0)], image[min(row + step, height - 1)])
    for step in range(radius):
        scratch[step] = middle[0]
        scratch[radius + width + step] = middle[width - 1]
    _scale(output, taps[0], middle)
    for step in range(1, radius + 1):
        _add_pair(output, taps[step], scratch[radius - step :], scratch[radius + step :])


@kernel
def smooth(image: Floats2, taps: Floats1, output: Out[Floats2]) -> None:
    """Convolve both axes with a symmetric filter, given from its centre out. Edges repeat."""
    scratch = np.empty(image.shape[1] + 2 * (taps.size - 1), np.float32)
    for row in range(image.shape[0]):
        smooth_row(image, row, taps, scratch, output[row])
