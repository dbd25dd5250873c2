"""Statistics of labelled regions."""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Ints1, Ints2, Out
from lesionfast_kernels.compiler import at, inline, kernel

# A level is two hexadecimal digits, so that a label needs 16 tallies and not 256.
_DIGIT_BITS = 4
_DIGITS = 1 << _DIGIT_BITS


@inline
def _take_digits(tallies: Out[Ints2], ranks: Out[Ints1], medians: Out[Bytes1]) -> None:
    """Append the digit in which each rank falls, make the rank relative to it, and reset."""
    for label in range(len(tallies)):
        digit = 0
        while digit < _DIGITS - 1 and ranks[label] >= tallies[label, digit]:
            ranks[label] -= tallies[label, digit]
            digit += 1
        medians[label] = medians[label] << _DIGIT_BITS | digit
        tallies[label, :] = 0


@kernel
def median_levels(labels: Ints1, levels: Bytes1, sizes: Out[Ints1], medians: Out[Bytes1]) -> None:
    """Each label's size and lower median, by tallying the high four bits and then the low."""
    tallies = np.zeros((sizes.size, _DIGITS), np.int32)
    ranks = np.empty(sizes.size, np.int32)
    for pixel in range(labels.size):
        tallies[at(labels[pixel]), levels[pixel] >> _DIGIT_BITS] += 1
    for label in range(sizes.size):
        sizes[label] = medians[label] = 0
        for digit in range(_DIGITS):
            sizes[label] += tallies[label, digit]
        ranks[label] = (sizes[label] - 1) // 2
    _take_digits(tallies, ranks, medians)
    for pixel in range(labels.size):
        label = at(labels[pixel])
        has_high_digit = levels[pixel] >> _DIGIT_BITS == medians[label]
        tallies[label, levels[pixel] & (_DIGITS - 1)] += has_high_digit
    _take_digits(tallies, ranks, medians)
