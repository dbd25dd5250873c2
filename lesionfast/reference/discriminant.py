"""The snake's start, the pixels that it trains on, and Fisher's linear discriminant."""

from typing import Any

import numpy as np
from skimage.measure import find_contours
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lesionfast.reference import spline
from lesionfast.reference.snake import LEAST_AREA
from lesionfast.reference.stages import Array, stage
from lesionfast.reference.texture import Features

_LEAST_PIXELS = 8
_ENOUGH_PIXELS = 2500  # A larger region is sampled on a lattice.
_CORE_SCALE = 0.75
_RING_SCALES = (1.25, 2)
_HALF_UP = 0.5 + 1e-6  # Also for a half that has lost its last digits.


class TooFewPixelsError(ValueError):
    """The start, the core or the background is too small to work with."""


def starting_curve(region: Array, count: int) -> Array:
    """The fit to the border of a filled region or, if that fails, a circle of its area."""
    area = region.sum()
    if area < LEAST_AREA:
        raise TooFewPixelsError
    (closed,) = find_contours(np.pad(region, 1), 0.5, "high", positive_orientation="low")
    border = closed[:-1] - 1
    top_left = np.lexsort(border.T[::-1])[0]
    border = np.roll(border, -top_left, axis=0)
    points = spline.fit(border, count)
    if spline.crosses(points) or spline.area_and_centroid(points)[0] < area / 4:
        return spline.circle(border.mean(axis=0), np.sqrt(area / np.pi), count)
    return points


def training_regions(start: Array, valid: Array, features: Features, kind: str) -> list[Array]:
    """The (2, n) rows and columns of the core, and those of the background."""
    if kind == "rectangles":
        regions = _two_squares(start, valid, sum(len(maps) for _, maps in features))
    else:
        regions = _disc_and_ring(start, valid)
    if min(map(len, regions)) < _LEAST_PIXELS:
        raise TooFewPixelsError
    return [pixels.T for pixels in regions]


def _two_squares(start: Array, valid: Array, channels: int) -> list[Array]:
    """Section 3.2: a square at the centroid, and the best placed of eight outside the curve."""
    area, centre = spline.area_and_centroid(start)
    radius = np.sqrt(area / np.pi)
    half = int(max(0.35 * radius, np.sqrt(10 * channels) / 2))  # Ten pixels a channel at least.
    side = range(-half, half + 1, _lattice_step((2 * half + 1) ** 2))
    square = np.array([(row, column) for row in side for column in side])

    def square_at(place: Array, allowed: Array) -> Array:
        return _among(square + np.floor(place + _HALF_UP).astype(int), allowed)

    outside = valid & ~spline.enclosed(start, valid.shape)
    angles = np.arange(8) * np.pi / 4
    places = centre + 1.75 * radius * np.column_stack([np.sin(angles), np.cos(angles)])
    return [square_at(centre, valid), max((square_at(each, outside) for each in places), key=len)]


def _disc_and_ring(start: Array, valid: Array) -> list[Array]:
    """The curve shrunk, and the band between two enlargements of it."""
    area, centre = spline.area_and_centroid(start)
    step = _lattice_step(min(area * _CORE_SCALE**2, valid.size / 4))

    def within(scale: float) -> Array:
        lattice = valid[::step, ::step].shape
        return spline.enclosed((centre + scale * (start - centre)) / step, lattice)

    inside = within(1)
    disc = within(_CORE_SCALE) & inside
    ring = within(_RING_SCALES[1]) & ~within(_RING_SCALES[0]) & ~inside
    if not ring.any():
        ring = ~inside
    return [_among(step * np.argwhere(part), valid) for part in (disc, ring)]


def _lattice_step(area: float) -> int:
    return int(np.sqrt(area / _ENOUGH_PIXELS)) + 1


def _among(pixels: Array, allowed: Array) -> Array:
    pixels = pixels[((pixels >= 0) & (pixels < allowed.shape)).all(axis=1)]
    return np.asarray(pixels[allowed[*pixels.T]])


@stage
def fisher_weights(core: Array, background: Array, ridge: float) -> Array:
    """Eqs. 9 and 10 by scikit-learn, scaled to put the means of (channels, n) samples one apart."""
    gap = core.mean(axis=1) - background.mean(axis=1)
    spread = core.var(axis=1) + background.var(axis=1) + 1e-6 * gap**2
    varies = spread > 1e-12 * (core.mean(axis=1) ** 2 + background.mean(axis=1) ** 2)
    weights = np.zeros(len(core))
    if not gap[varies].any():
        return weights

    def fit_with_ridge(samples: Array) -> None:
        plain = EmpiricalCovariance(store_precision=False).fit(samples).covariance_
        estimator.covariance_ = plain + ridge / 2 * np.eye(len(plain))

    estimator: Any = EmpiricalCovariance()
    estimator.fit = fit_with_ridge
    analysis = LinearDiscriminantAnalysis("lsqr", priors=[0.5, 0.5], covariance_estimator=estimator)
    samples = np.hstack([background, core])[varies].T / np.sqrt(spread[varies])
    analysis.fit(samples, np.arange(len(samples)) >= background.shape[1])
    weights[varies] = analysis.coef_[0] / np.sqrt(spread[varies])
    return np.asarray(weights / (weights @ gap))


def equal_weights(core: Array, background: Array) -> Array:
    """One weight for all channels that puts the means one apart, or zero if they are the same."""
    gap = core.mean(axis=1).sum() - background.mean(axis=1).sum()
    return np.full(len(core), 1 / gap if abs(gap) > 1e-9 * abs(core).max() else 0.0)


def separation(core: Array, background: Array) -> float:
    """Fisher's criterion: the squared gap between the classes over their summed variances."""
    weights = fisher_weights(core, background, 1e-3)
    if not weights.any():
        return 0
    return float(1 / (np.var(weights @ core) + np.var(weights @ background) + 1e-12))
