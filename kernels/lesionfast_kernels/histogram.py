"""Luminance and grey-level counts."""

import numpy as np

from lesionfast_kernels.arrays import Bools2, Bytes1, Doubles1, Floats1, Floats2, Longs1, Out
from lesionfast_kernels.compiler import at, kernel

# Neighbours are often equal. Separate tallies keep each from waiting for the one before.
_TALLIES = 8
_WEIGHTED_TALLIES = 4


@kernel
def luminance(rgb: Bytes1, grey: Out[Bytes1]) -> None:
    """0.299 R + 0.587 G + 0.114 B of interleaved pixels, halves rounded up."""
    for pixel in range(grey.size):
        red, green, blue = rgb[at(3 * pixel)], rgb[at(3 * pixel + 1)], rgb[at(3 * pixel + 2)]
        thousandths = np.float32(np.int32(299 * red + 587 * green + 114 * blue))
        # Exact: the extra half keeps every quotient 0.0005 from an integer, far above the rounding.
        grey[pixel] = np.int32((thousandths + np.float32(500.5)) * np.float32(0.001))


@kernel
def count_levels(grey: Bytes1) -> Longs1:
    """The 256-bin histogram."""
    tallies = np.zeros((_TALLIES, 256), np.int32)
    whole = grey.size // _TALLIES
    for group in range(whole):
        for lane in range(_TALLIES):
            tallies[lane, grey[at(_TALLIES * group + lane)]] += 1
    for pixel in range(_TALLIES * whole, grey.size):
        tallies[0, grey[pixel]] += 1
    counts = np.zeros(256, np.int64)
    for lane in range(_TALLIES):
        for level in range(256):
            counts[level] += tallies[lane, level]
    return counts


@kernel
def weigh_values(
    values: Floats2, valid: Bools2, row_weights: Floats1, column_weights: Floats1, bins: int
) -> Doubles1:
    """A weighted histogram of the valid values, which must not be negative, in bins of width one.

    A pixel weighs the product of its row's and its column's weight. The last bin has no upper end.
    """
    tallies = np.zeros((_WEIGHTED_TALLIES, bins), np.float64)
    indices = np.empty(values.shape[1], np.uint32)
    weights = np.empty(values.shape[1], np.float64)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            indices[column] = np.int32(min(values[row, column], np.float32(bins - 1)))
            weight = row_weights[row] * column_weights[column]
            weights[column] = weight if valid[row, column] else np.float32(0)
        for column in range(values.shape[1]):
            tallies[at(column % _WEIGHTED_TALLIES), indices[column]] += weights[column]
    counts = np.zeros(bins, np.float64)
    for lane in range(_WEIGHTED_TALLIES):
        for index in range(bins):
            counts[index] += tallies[lane, index]
    return counts
