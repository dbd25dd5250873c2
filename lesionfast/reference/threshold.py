"""Pereira et al. (2019), one threshold at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[Any]
EIGHT = np.ones((3, 3), bool)
LEVELS = np.arange(256)


def luminance(rgb: Array) -> Array:
    return np.asarray((rgb @ np.array([299, 587, 114], np.int32) + 500) // 1000, np.uint8)


def histogram(grey: Array, weights: Array) -> Array:
    return np.bincount(grey.ravel(), weights.ravel(), 256)


def first_best(scores: Any, tie: float = 1e-9) -> int:
    return int(np.flatnonzero(np.isclose(scores, max(scores), rtol=tie, atol=0))[0])


def otsu(counts: Array) -> int:
    def variance_between(dark: Array) -> float:
        if not (counts[dark].any() and counts[~dark].any()):
            return 0
        means = [np.average(LEVELS[side], weights=counts[side]) for side in (dark, ~dark)]
        return float(counts[dark].sum() * counts[~dark].sum() * (means[0] - means[1]) ** 2)

    return first_best([variance_between(level >= LEVELS) for level in LEVELS])


def two_peaks(counts: Array, sigma: float) -> tuple[int, int]:
    smooth, split = (
        ndimage.gaussian_filter(counts, sigma, mode="constant", truncate=3),
        otsu(counts),
    )
    return first_best(smooth[: split + 1]), split + 1 + first_best(smooth[split + 1 :])


def two_means(counts: Array, peaks: tuple[int, int]) -> int:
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


def sweep(grey: Array, thresholds: Array, weights: Array, valid: Array) -> tuple[Array, Array]:
    """The border gradient and the area at each threshold."""
    gradient, scored = image_gradient(grey), ndimage.binary_erosion(valid, EIGHT)
    regions = (filtered((grey <= level) & valid, weights) for level in thresholds)
    curves = [(border_gradient(gradient, region, scored), region.sum()) for region in regions]
    gradients, areas = zip(*curves, strict=True)
    return np.array(gradients), np.array(areas)


def penalise_leaks(gradients: Array, areas: Array, penalty: float) -> Array:
    stretches = (areas[max(index - 10, 0) : index + 11].clip(1) for index in range(len(areas)))
    growths = [abs(np.log(each[-1] / each[0])) / max(len(each) - 1, 1) for each in stretches]
    return np.asarray(gradients * np.exp(-penalty * np.array(growths)))


def choose(
    curves: dict[int, tuple[float, int]], km: int, least_area: float, growth: tuple[float, float]
) -> tuple[int, int] | None:
    """HT's threshold and that of Eqs. 3 to 5, from each candidate's gradient and area."""
    usable = [t for t, (gradient, area) in curves.items() if area >= least_area and gradient >= 0]
    gradient, area = ({t: curves[t][part] for t in usable} for part in (0, 1))
    if km in usable:
        usable = [t for t in usable if growth[0] * area[km] <= area[t] <= growth[1] * area[km]]
    if not usable:
        return None
    ht = usable[first_best([gradient[t] for t in usable], 1e-6)]
    if km not in usable:
        return ht, ht
    feasible = [
        t
        for t in usable
        if gradient[t] >= gradient[km] * (1 - 1e-6)
        and min(area[ht], area[km]) <= area[t] <= max(area[ht], area[km])
    ]
    return ht, feasible[first_best([gradient[t] * area[t] for t in feasible], 1e-6)]
