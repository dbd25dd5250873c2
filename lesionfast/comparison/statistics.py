"""Intervals and tests over images. NaN marks a score that is undefined."""

import itertools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lesionfast.core.types import Doubles

RESAMPLES = 2000
#: A corrected p-value below this is significant.
SIGNIFICANCE = 0.05
_AT_ONCE = 100


class Estimate(NamedTuple):
    """One score of one method, over the images on which it is defined.

    Attributes
    ----------
    mean, median : float
        Over the images.
    low, high : float
        The 95% percentile bootstrap interval of the mean.
    images : int
        On how many images the score is defined.
    deviation : float
        The sample's standard deviation.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> from PIL import Image
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> Image.fromarray(image).save("arm.jpg")
    >>> Image.fromarray(mask).save("arm_mask.png")
    >>> comparison = lesionfast.compare("arm.jpg", ".", "report", ["auto"])
    >>> jaccard = comparison.summary["auto"]["jaccard"]
    >>> jaccard.images, jaccard.mean > 0.7
    (1, True)
    """

    mean: float
    median: float
    low: float
    high: float
    images: int
    deviation: float


class PairedTest(NamedTuple):
    """Whether two methods differ on the same images, by Wilcoxon's signed-rank test.

    Attributes
    ----------
    first, second : str
        The methods' labels.
    difference : float
        The mean of the first's Jaccard minus the second's.
    p_value : float
        Two-sided, for this pair alone.
    corrected_p_value : float
        By Holm's method, over all pairs.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> from PIL import Image
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> Image.fromarray(image).save("arm.jpg")
    >>> Image.fromarray(mask).save("arm_mask.png")
    >>> comparison = lesionfast.compare("arm.jpg", ".", "report", ["auto", "otsu"])
    >>> comparison.tests[0].is_significant  # One image shows nothing.
    False
    """

    first: str
    second: str
    difference: float
    p_value: float
    corrected_p_value: float

    @property
    def is_significant(self) -> bool:
        """Whether the corrected p-value is below 0.05."""
        return self.corrected_p_value < SIGNIFICANCE


def ignoring_nan(summary: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """One of NumPy's nan-functions, which is silently NaN where there is nothing else."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return summary(*arguments, **options)


def estimate(columns: Doubles, seed: int) -> list[Estimate]:
    """For each column of (images, scores). A seed draws the same images for every column."""
    random = np.random.default_rng(seed)
    count = len(columns)
    defined = ~np.isnan(columns)
    values = np.hstack([np.where(defined, columns, 0), defined])
    means = []
    for _ in range(RESAMPLES // _AT_ONCE):
        draws = random.integers(count, size=(_AT_ONCE, count))
        repeats = np.array([np.bincount(draw, minlength=count) for draw in draws], np.float64)
        means.append(ignoring_nan(np.divide, *np.hsplit(repeats @ values, 2)))
    figures = (
        ignoring_nan(np.nanmean, columns, axis=0),
        ignoring_nan(np.nanmedian, columns, axis=0),
        *ignoring_nan(np.nanquantile, np.vstack(means), [0.025, 0.975], axis=0),
        defined.sum(axis=0),
        ignoring_nan(np.nanstd, columns, axis=0, ddof=1),
    )
    return list(itertools.starmap(Estimate, zip(*(each.tolist() for each in figures), strict=True)))


def paired_tests(scores: Mapping[str, Doubles]) -> list[PairedTest]:
    """Wilcoxon's two-sided signed-rank test on every pair of methods."""
    from scipy.stats import wilcoxon

    pairs = list(itertools.combinations(scores, 2))
    differences = []
    chances = []
    for first, second in pairs:
        gaps = scores[first] - scores[second]
        differences.append(float(gaps.mean()))
        chances.append(float(wilcoxon(gaps[gaps != 0]).pvalue) if gaps.any() else 1.0)
    order = np.argsort(chances)
    corrected = np.empty(len(pairs))
    corrected[order] = np.maximum.accumulate(np.sort(chances) * np.arange(len(pairs), 0, -1))
    figures = zip(pairs, differences, chances, corrected.clip(max=1).tolist(), strict=True)
    return [PairedTest(*pair, *numbers) for pair, *numbers in figures]


def ranks_favour_first(first: Doubles, second: Doubles) -> bool:
    """Which way Wilcoxon's test points. A few large losses can turn the mean the other way."""
    from scipy.stats import rankdata

    gaps = (first - second)[first != second]
    return bool(np.sign(gaps) @ rankdata(np.abs(gaps)) > 0)


def mean_ratio(above: Doubles, below: Doubles) -> float:
    """The mean of the images' ratios, where both are defined and the divisor is not zero."""
    return float(ignoring_nan(np.nanmean, above[below > 0] / below[below > 0]))
