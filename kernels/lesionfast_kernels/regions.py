"""Statistics of labelled regions."""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Ints1, Ints2, Out
from lesionfast_kernels.compiler import at, inline, kernel


@inline
def _take_digits(tallies: Out[Ints2], ranks: Out[Ints1], medians: Out[Bytes1]) -> None:
    """Append the digit in which each rank falls, make the rank relative to it, and reset."""
    for label in range(len(tallies)):
        digit = 0
        while digit < 15 and ranks[label] >= tallies[label, digit]:
            ranks[label] -= tallies[label, digit]
            digit += 1
        medians[label] = medians[label] << 4 | digit
        tallies[label, :] = 0


@kernel
def median_levels(labels: Ints1, levels: Bytes1, sizes: Out[Ints1], medians: Out[Bytes1]) -> None:
    """Each label's size and lower median, by tallying the high four bits and then the low."""
    tallies, ranks = np.zeros((sizes.size, 16), np.int32), np.empty(sizes.size, np.int32)
    for pixel in range(labels.size):
        tallies[at(labels[pixel]), levels[pixel] >> 4] += 1
    for label in range(sizes.size):
        sizes[label] = medians[label] = 0
        for digit in range(16):
            sizes[label] += tallies[label, digit]
        ranks[label] = (sizes[label] - 1) // 2
    _take_digits(tallies, ranks, medians)
    for pixel in range(labels.size):
        label = at(labels[pixel])
        tallies[label, levels[pixel] & 15] += levels[pixel] >> 4 == medians[label]
    _take_digits(tallies, ranks, medians)
