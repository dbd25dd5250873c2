"""The scores of one mask."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import Photo, as_mask
from lesionfast.core.types import Box, Mask
from lesionfast.files.images import Source, open_photo
from lesionfast.methods.threshold.sweep import border_gradient

#: Below this Jaccard, the ISIC 2018 challenge counts a mask as a failure.
JACCARD_CUTOFF = 0.65


@dataclass(frozen=True)
class Scores:
    """The scores of one mask, as `score` returns them. One that is undefined is NaN.

    TP, FP, FN and TN count pixels. The first six scores follow the ISIC challenge's scorer, and the
    next four Pereira et al. (2019).

    Attributes
    ----------
    jaccard : float
        TP / (TP + FP + FN).
    thresholded_jaccard : float
        The Jaccard if it is at least 0.65, and else 0.
    dice : float
        2 TP / (2 TP + FP + FN).
    accuracy : float
        The share of pixels that are right.
    sensitivity, true_detection_rate : float
        TP / (TP + FN). For empty truth, the first is 1 and the second NaN.
    specificity, false_positive_rate : float
        TN / (TN + FP), and 1 minus that.
    border_error : float
        (FP + FN) / (TP + FN), which may exceed 1.
    border_gradient : float
        The mean gradient of the image's luminance on the mask's border, in grey levels a pixel.
    hausdorff_95, mean_boundary_distance : float
        The 95th percentile and the mean, in pixels, of the distances from each border pixel of
        either mask to the nearest of the other's.

    Examples
    --------
    >>> import lesionfast
    >>> scores = lesionfast.score([[1, 1, 0, 0]], [[1, 0, 0, 0]])
    >>> scores.jaccard, scores.thresholded_jaccard, scores.accuracy
    (0.5, 0.0, 0.75)
    """

    jaccard: float
    thresholded_jaccard: float
    dice: float
    accuracy: float
    sensitivity: float
    specificity: float
    border_error: float
    true_detection_rate: float
    false_positive_rate: float
    border_gradient: float
    hausdorff_95: float
    mean_boundary_distance: float


SCORE_NAMES = tuple(field.name for field in fields(Scores))


def score(
    mask: ArrayLike, truth: ArrayLike, *, image: Source | None = None, distances: bool = True
) -> Scores:
    """Score a mask against the truth.

    Parameters
    ----------
    mask, truth : (height, width) array
        In both, whatever is not zero is lesion.
    image : array, path, bytes or Pillow image, optional
        The photograph. Without it, the border gradient is NaN.
    distances : bool
        False leaves the two distances NaN, which is much quicker.

    Returns
    -------
    Scores
        Where a ratio would divide by zero, ISIC's are 1 and Pereira's NaN. If exactly one mask is
        empty, both distances are the image's diagonal.

    Raises
    ------
    ImageError
        If the masks or the image differ in shape, or the image cannot be read.

    Examples
    --------
    >>> import numpy as np
    >>> import lesionfast
    >>> truth = np.zeros((10, 10), bool)
    >>> truth[2:6, 2:6] = True
    >>> scores = lesionfast.score(np.roll(truth, 1, axis=1), truth)
    >>> scores.jaccard, scores.dice, scores.hausdorff_95
    (0.6, 0.75, 1.0)
    """
    expected = as_mask(truth, "truth")
    photo = None if image is None else open_photo(image)
    return score_masks(as_mask(mask, "mask", expected.shape), expected, photo, distances)


def score_masks(found: Mask, expected: Mask, photo: Photo | None, distances: bool = True) -> Scores:
    hits = np.count_nonzero(found & expected)
    extra = np.count_nonzero(found) - hits
    missed = np.count_nonzero(expected) - hits
    clear = found.size - hits - extra - missed
    jaccard = _ratio(hits, hits + extra + missed, 1)
    gaps = boundary_distances(found, expected) if distances else None
    return Scores(
        jaccard=jaccard,
        thresholded_jaccard=jaccard if jaccard >= JACCARD_CUTOFF else 0.0,
        dice=_ratio(2 * hits, 2 * hits + extra + missed, 1),
        accuracy=_ratio(hits + clear, found.size, 1),
        sensitivity=_ratio(hits, hits + missed, 1),
        specificity=_ratio(clear, clear + extra, 1),
        border_error=_ratio(extra + missed, hits + missed, math.nan),
        true_detection_rate=_ratio(hits, hits + missed, math.nan),
        false_positive_rate=_ratio(extra, extra + clear, math.nan),
        border_gradient=math.nan if photo is None else _border_gradient(photo, found),
        hausdorff_95=math.nan if gaps is None else float(np.percentile(gaps, 95)),
        mean_boundary_distance=math.nan if gaps is None else float(gaps.mean()),
    )


def _ratio(part: float | np.integer, whole: float | np.integer, otherwise: float) -> float:
    return float(part / whole if whole else otherwise)


def _border_gradient(photo: Photo, mask: Mask) -> float:
    if photo.shape != mask.shape:
        raise ImageError(f"the image has shape {photo.shape}, but the mask {mask.shape}")
    box = _surroundings(mask)
    top, left, bottom, right = box
    return border_gradient(photo.cropped(box).luminance(), mask[top:bottom, left:right])


def _surroundings(mask: Mask) -> Box:
    """The mask's box and one pixel more, as far as the image goes."""
    rows = np.flatnonzero(mask.any(axis=1)).tolist()
    if not rows:
        return 0, 0, 1, 1
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0)).tolist()
    height, width = mask.shape
    return (
        max(rows[0] - 1, 0),
        max(columns[0] - 1, 0),
        min(rows[-1] + 2, height),
        min(columns[-1] + 2, width),
    )


def boundary_distances(one: Mask, other: Mask) -> NDArray[np.float64]:
    """From every border pixel of each mask to the nearest of the other's."""
    from scipy.spatial import KDTree

    first, second = _border_pixels(one), _border_pixels(other)
    if not (first.size and second.size):
        return np.array([math.hypot(*one.shape) if first.size or second.size else 0.0])
    return np.concatenate(
        [
            KDTree(to, leafsize=64, balanced_tree=False).query(start)[0]
            for start, to in ((first, second), (second, first))
        ]
    )


def _border_pixels(mask: Mask) -> NDArray[np.intp]:
    top, left, bottom, right = _surroundings(mask)
    near = mask[top:bottom, left:right]
    border = near.copy()
    border[1:-1, 1:-1] &= ~(near[:-2, 1:-1] & near[2:, 1:-1] & near[1:-1, :-2] & near[1:-1, 2:])
    rows, columns = np.divmod(np.flatnonzero(border), near.shape[1])
    return np.column_stack([rows + top, columns + left])
