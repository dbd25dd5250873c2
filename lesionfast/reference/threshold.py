"""The stages of Pereira et al. (2019), one threshold at a time."""

from typing import Any

import numpy as np
from scipy import ndimage

from lesionfast.reference.stages import Array, stage

#: A weight per row and a weight per column. A pixel weighs their product.
Weights = tuple[Array, Array]

EIGHT = np.ones((3, 3), bool)
LEVELS = np.arange(256)
_TIE = 1e-6  # Gradients this close count as equal, since the kernel sums them in single precision.
_GROWTH_LEVELS = 10


@stage
def luminance(rgb: Array) -> Array:
    return np.asarray((rgb @ np.array([299, 587, 114], np.int32) + 500) // 1000, np.uint8)


@stage
def histogram(grey: Array, weights: Array) -> Array:
    return np.bincount(grey.ravel(), weights.ravel(), 256)


def first_best(scores: Any, tie: float = 1e-9) -> int:
    """The first index whose score is the highest, to a relative tolerance."""
    return int(np.flatnonzero(np.isclose(scores, max(scores), rtol=tie, atol=0))[0])


@stage
def otsu(counts: Array) -> int:
    """The lowest threshold with the most variance between its two classes."""

    def variance_between(dark: Array) -> float:
        if not (counts[dark].any() and counts[~dark].any()):
            return 0
        means = [np.average(LEVELS[side], weights=counts[side]) for side in (dark, ~dark)]
        return float(counts[dark].sum() * counts[~dark].sum() * (means[0] - means[1]) ** 2)

    return first_best([variance_between(level >= LEVELS) for level in LEVELS])


@stage
def two_peaks(counts: Array, sigma: float) -> tuple[int, int]:
    """The highest bin of the smoothed histogram on either side of Otsu's threshold."""
    smooth = ndimage.gaussian_filter(counts, sigma, mode="constant", truncate=3)
    split = otsu(counts)
    return first_best(smooth[: split + 1]), split + 1 + first_best(smooth[split + 1 :])


@stage
def two_means(counts: Array, peaks: tuple[int, int]) -> int:
    """Lloyd's k-means from two peaks: the highest level of the darker cluster."""
    centres = np.array(peaks, float)
    for _ in range(200):
        dark = abs(LEVELS - centres[0]) <= abs(LEVELS - centres[1]) + 1e-9
        for cluster, members in enumerate([dark, ~dark]):
            if counts[members].any():
                centres[cluster] = np.average(LEVELS[members], weights=counts[members])
    return int(LEVELS[dark].max())


def fill_holes(mask: Array) -> Array:
    background, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return np.asarray(background[1:-1, 1:-1] != background[0, 0])


def even_weights(shape: tuple[int, ...], edge: int) -> Weights:
    """Every pixel weighs one, but those on the image's edge weigh `edge`."""
    rows, columns = (np.ones(size, np.int64) for size in shape)
    rows[[0, -1]] = columns[[0, -1]] = edge
    return rows, columns


def filtered(mask: Array, weights: Array) -> Array:
    """The heaviest 8-connected blob without a weightless pixel, with its holes filled."""
    blobs, count = ndimage.label(mask, EIGHT)
    masses = np.bincount(blobs[mask], weights[mask], count + 1)
    masses[blobs[weights == 0]] = 0
    region = np.zeros_like(mask)
    if masses.any():
        blob = blobs == masses.argmax()
        (box,) = ndimage.find_objects(blob.view(np.uint8))
        region[box] = fill_holes(blob[box])
    return region


def image_gradient(grey: Array) -> Array:
    """Eq. 1's derivatives, by Sobel's filter."""
    return np.stack(
        [ndimage.sobel(grey.astype(float), axis, mode="nearest") / 8 for axis in (0, 1)]
    )


def border_gradient(gradient: Array, region: Array, scored: Array) -> float:
    """Eq. 2, averaged over the scored border pixels."""
    padded = np.pad(region, 1)
    surrounded = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    rows, columns = np.nonzero(region & ~surrounded & scored)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[rows, columns]
    sobel = np.outer([-1, 0, 1], [1, 2, 1])
    normals = -np.stack([(windows * kernel).sum(axis=(1, 2)) for kernel in (sobel, sobel.T)])
    lengths = np.hypot(*normals)
    across = abs((gradient[:, rows, columns] * normals).sum(axis=0))
    return float(np.mean(across[lengths > 0] / lengths[lengths > 0])) if lengths.any() else np.nan


@stage
def sweep(grey: Array, thresholds: Array, weights: Weights, valid: Array) -> tuple[Array, Array]:
    """The border gradient and the area at each threshold."""
    gradient = image_gradient(grey)
    scored = ndimage.binary_erosion(valid, EIGHT)
    pixel_weights = np.outer(*weights)
    regions = (filtered((grey <= level) & valid, pixel_weights) for level in thresholds)
    curves = [(border_gradient(gradient, region, scored), region.sum()) for region in regions]
    gradients, areas = zip(*curves, strict=True)
    return np.array(gradients), np.array(areas)


def penalise_leaks(gradients: Array, areas: Array, penalty: float) -> Array:
    """Lower the gradients of regions whose log area grows quickly with the threshold."""
    stretches = (
        areas[max(index - _GROWTH_LEVELS, 0) : index + _GROWTH_LEVELS + 1].clip(1)
        for index in range(len(areas))
    )
    growths = [abs(np.log(each[-1] / each[0])) / max(len(each) - 1, 1) for each in stretches]
    return np.asarray(gradients * np.exp(-penalty * np.array(growths)))


def choose(
    curves: dict[int, tuple[float, int]], km: int, least_area: float, growth: tuple[float, float]
) -> tuple[int, int] | None:
    """The threshold of the sharpest border (HT), and the one that Eqs. 3 to 5 choose.

    `curves` has each candidate's gradient and area, and `km` is the threshold of k-means.
    """
    usable = [t for t, (gradient, area) in curves.items() if area >= least_area and gradient >= 0]
    gradient, area = ({t: curves[t][part] for t in usable} for part in (0, 1))
    if km in usable:
        usable = [t for t in usable if growth[0] * area[km] <= area[t] <= growth[1] * area[km]]
    if not usable:
        return None
    ht = usable[first_best([gradient[t] for t in usable], _TIE)]
    if km not in usable:
        return ht, ht
    feasible = [
        t
        for t in usable
        if gradient[t] >= gradient[km] * (1 - _TIE)
        and min(area[ht], area[km]) <= area[t] <= max(area[ht], area[km])
    ]
    return ht, feasible[first_best([gradient[t] * area[t] for t in feasible], _TIE)]
