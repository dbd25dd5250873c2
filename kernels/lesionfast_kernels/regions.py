"""Statistics of labelled regions."""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Ints1, Ints2, Out
from lesionfast_kernels.compiler import at, inline, kernel

_LEVEL_BITS = 8


@inline
def _take_digits(tallies: Out[Ints2], bits: int, ranks: Out[Ints1], medians: Out[Bytes1]) -> None:
    """Append the digit in which each rank falls, and make the rank relative to it."""
    for label in range(len(tallies)):
        digit = 0
        while digit < tallies.shape[1] - 1 and ranks[label] >= tallies[label, digit]:
            ranks[label] -= tallies[label, digit]
            digit += 1
        medians[label] = medians[label] << bits | digit


@kernel
def median_levels(labels: Ints1, levels: Bytes1, sizes: Out[Ints1], medians: Out[Bytes1]) -> None:
    """Each label's size and lower median, by tallying its levels.

    Where 256 tallies a label would outnumber the pixels, it takes the high four bits, then the low.
    """
    bits = _LEVEL_BITS if sizes.size << _LEVEL_BITS <= labels.size else _LEVEL_BITS // 2
    low_bits = _LEVEL_BITS - bits
    tallies = np.zeros((sizes.size, 1 << bits), np.int32)
    ranks = np.empty(sizes.size, np.int32)
    for pixel in range(labels.size):
        tallies[at(labels[pixel]), at(levels[pixel] >> low_bits)] += 1
    for label in range(sizes.size):
        sizes[label] = tallies[label].sum()
        ranks[label] = (sizes[label] - 1) // 2
        medians[label] = 0
    _take_digits(tallies, bits, ranks, medians)
    if not low_bits:
        return
    tallies[:] = 0
    for pixel in range(labels.size):
        label = at(labels[pixel])
        has_high_digit = levels[pixel] >> low_bits == medians[label]
        tallies[label, at(levels[pixel] & ((1 << low_bits) - 1))] += has_high_digit
    _take_digits(tallies, low_bits, ranks, medians)
