"""Histograms of grey levels, and the ways to split one in two."""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Field, Grey, Mask
from lesionfast.ops.filters import gaussian_taps
from lesionfast_kernels import histogram

Counts = NDArray[np.float64]
#: A weight per row and a weight per column. A pixel weighs their product.
Window = tuple[NDArray[np.float32], NDArray[np.float32]]

#: The highest threshold that splits anything off. The sweep keeps 255 for its margin.
LIGHTEST_THRESHOLD = 254

_LEVELS = np.arange(256)
# Scores this close count as tied, so that rounding never decides between equals.
_ROUNDING = 1e-9
_TIE = 1 - _ROUNDING


def count_levels(grey: Grey, valid: Mask | None = None) -> Counts:
    levels = grey.ravel() if valid is None else grey[valid]
    return histogram.count_levels(levels).astype(np.float64)


def weigh_values(values: Field, valid: Mask, window: Window, bins: int = 256) -> Counts:
    """A weighted histogram in bins of width one from zero; the last has no upper end."""
    return histogram.weigh_values(values, valid, *window, bins)


def first_best(scores: NDArray[np.float64], tie: float = _TIE) -> int:
    """The first index with the highest score, which must not be negative."""
    return int(np.argmax(scores >= tie * scores.max()))


def otsu(counts: Counts) -> int:
    """The lowest t whose split into ``<= t`` and ``> t`` has the most variance between classes."""
    sizes = np.cumsum(counts)
    moments = np.cumsum(counts * _LEVELS)
    spread = sizes * (sizes[-1] - sizes)
    gaps = (moments[-1] * sizes - moments * sizes[-1]) ** 2
    return first_best(np.divide(gaps, spread, out=np.zeros(256), where=spread > 0))


def two_peaks(counts: Counts, sigma: float) -> tuple[int, int]:
    """The highest bin of the smoothed histogram on either side of Otsu's threshold."""
    taps = gaussian_taps(sigma)
    smooth = np.convolve(counts, np.concatenate([taps[:0:-1], taps]), "same")
    split = otsu(counts) + 1
    return first_best(smooth[:split]), split + first_best(smooth[split:])


def two_means(counts: Counts, peaks: tuple[int, int], max_num_iter: int = 200) -> int:
    """Lloyd's k-means from two peaks: the highest level of the darker cluster."""
    sizes = np.cumsum(counts).tolist()
    moments = np.cumsum(counts * _LEVELS).tolist()
    dark, light = float(peaks[0]), float(peaks[1])
    for _ in range(max_num_iter):
        before = dark, light
        split = int((dark + light) / 2 + _ROUNDING)
        if sizes[split]:
            dark = moments[split] / sizes[split]
        if sizes[split] < sizes[-1]:
            light = (moments[-1] - moments[split]) / (sizes[-1] - sizes[split])
        if (dark, light) == before:
            break
    return min(split, LIGHTEST_THRESHOLD)
