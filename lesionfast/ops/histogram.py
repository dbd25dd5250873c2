"""Histograms of grey levels, and the ways to split one in two."""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Field, Grey, Mask
from lesionfast.ops.filters import gaussian_taps
from lesionfast_kernels import histogram, splits

Counts = NDArray[np.float64]
#: A weight per row and a weight per column. A pixel weighs their product.
Window = tuple[NDArray[np.float32], NDArray[np.float32]]

#: The highest threshold that splits anything off. The sweep keeps 255 for its margin.
LIGHTEST_THRESHOLD = 254

_MOST_MEANS_ITERATIONS = 200


def count_levels(grey: Grey, valid: Mask | None = None) -> Counts:
    levels = grey.ravel() if valid is None else grey[valid]
    return histogram.count_levels(levels).astype(np.float64)


def weigh_values(values: Field, valid: Mask, window: Window, bins: int = 256) -> Counts:
    """A weighted histogram in bins of width one from zero; the last has no upper end."""
    return histogram.weigh_values(values, valid, *window, bins)


def first_best(scores: NDArray[np.float64], tie: float) -> int:
    """The first index whose score is at least `tie` times the highest."""
    return int((scores >= tie * scores.max()).argmax())


def otsu(counts: Counts) -> int:
    """The lowest t whose split into ``<= t`` and ``> t`` has the most variance between classes."""
    return splits.otsu(counts)


def two_peaks(counts: Counts, sigma: float) -> tuple[int, int]:
    """The highest bin of the smoothed histogram on either side of Otsu's threshold."""
    return splits.two_peaks(counts, gaussian_taps(sigma))


def two_means(counts: Counts, peaks: tuple[int, int]) -> int:
    """Lloyd's k-means from two peaks: the highest level of the darker cluster."""
    return min(splits.two_means(counts, peaks, _MOST_MEANS_ITERATIONS), LIGHTEST_THRESHOLD)
