"""The ways to split a histogram of 256 grey levels in two."""

import numpy as np

from lesionfast_kernels.arrays import Doubles1, Floats1, Out
from lesionfast_kernels.compiler import inline, kernel, strict

# Scores this close count as tied, so that rounding never decides between equals.
_ROUNDING = 1e-9


@inline
def _first_best(scores: Doubles1) -> int:
    """The first index with the highest score, which must not be negative."""
    highest = 0.0
    for score in scores:
        highest = max(highest, score)
    index = 0
    while scores[index] < (1 - _ROUNDING) * highest:
        index += 1
    return index


@strict
def _accumulate(counts: Doubles1, sizes: Out[Doubles1], moments: Out[Doubles1]) -> None:
    """The number of pixels up to each level, and the sum of their levels."""
    size = moment = 0.0
    for level in range(counts.size):
        size += counts[level]
        moment += counts[level] * level
        sizes[level] = size
        moments[level] = moment


@kernel
def otsu(counts: Doubles1) -> int:
    """The lowest t whose split into ``<= t`` and ``> t`` has the most variance between classes."""
    sizes = np.empty(counts.size)
    moments = np.empty(counts.size)
    scores = np.empty(counts.size)
    _accumulate(counts, sizes, moments)
    for level in range(counts.size):
        gap = moments[-1] * sizes[level] - moments[level] * sizes[-1]
        is_split = 0 < sizes[level] < sizes[-1]
        scores[level] = gap * gap / (sizes[level] * (sizes[-1] - sizes[level])) if is_split else 0
    return _first_best(scores)


@kernel
def two_peaks(counts: Doubles1, taps: Floats1) -> tuple[int, int]:
    """The highest bin on either side of Otsu's threshold, after smoothing with symmetric taps."""
    radius = taps.size - 1
    smooth = np.zeros(counts.size + 2 * radius)
    for step in range(-radius, radius + 1):
        shifted = smooth[radius + step :]
        tap = taps[abs(step)]
        for level in range(counts.size):
            shifted[level] += tap * counts[level]
    split = otsu(counts) + 1
    levels = smooth[radius : radius + counts.size]
    return _first_best(levels[:split]), split + _first_best(levels[split:])


@kernel
def two_means(counts: Doubles1, peaks: tuple[int, int], max_num_iter: int) -> int:
    """Lloyd's k-means from two peaks: the highest level of the darker cluster."""
    sizes = np.empty(counts.size)
    moments = np.empty(counts.size)
    _accumulate(counts, sizes, moments)
    dark = float(peaks[0])
    light = float(peaks[1])
    split = -1
    for _ in range(max_num_iter):
        before = split
        split = int((dark + light) / 2 + _ROUNDING)
        if split == before:
            break
        if sizes[split]:
            dark = moments[split] / sizes[split]
        if sizes[split] < sizes[-1]:
            light = (moments[-1] - moments[split]) / (sizes[-1] - sizes[split])
    return split
