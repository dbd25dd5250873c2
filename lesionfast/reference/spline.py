"""Closed exponential B-splines (Badoual's Eqs. 5 and 6), given by their (M, 2) control points."""

import numpy as np

from lesionfast.reference.stages import Array, stage


def bases_at(count: int, places: Array) -> tuple[Array, Array]:
    """The matrices that give the curve and its tangent, at some values of its parameter."""
    alpha = 2 * np.pi / count
    t = (places[:, None] - np.arange(count) + count / 2) % count - count / 2
    u = abs(t)
    inner = (
        np.cos(alpha * u) * np.cos(alpha / 2) - np.cos(alpha),
        np.sin(alpha * u) * np.cos(alpha / 2),
    )
    outer = (1 - np.cos(alpha * (1.5 - u))) / 2, np.sin(alpha * (1.5 - u)) / 2
    value, slope = np.where(u < 0.5, inner, np.where(u < 1.5, outer, 0)) / (1 - np.cos(alpha))
    return value, -np.sign(t) * alpha * slope


def bases(count: int, samples: int) -> tuple[Array, Array]:
    """The matrices that give `samples` points a span, and the step from one to the next."""
    value, slope = bases_at(count, (np.arange(count * samples) + 0.5) / samples - 0.5)
    return value, slope / samples


def length_bound(points: Array) -> float:
    """The control polygon's length, which the curve's does not exceed."""
    return float(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum())


def rescaled(points: Array, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Array:
    """The same curve on a resized image."""
    if shape == new_shape:
        return points
    return np.asarray((points + 0.5) * np.divide(new_shape, shape) - 0.5)


@stage
def circle(centre: Array, radius: float, count: int) -> Array:
    phases = 2 * np.pi * np.arange(count) / count
    directions = np.column_stack([np.sin(phases), np.cos(phases)])
    return np.asarray(centre + directions * radius / np.cos(np.pi / count))


@stage
def fit(polygon: Array, count: int) -> Array:
    """The least-squares fit to a closed polygon, resampled evenly along its length."""
    closed = np.vstack([polygon, polygon[:1]])
    lengths = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    design, _ = bases(count, 16)
    places = (np.arange(len(design)) + 0.5) / len(design) * lengths[-1]
    targets = np.column_stack([np.interp(places, lengths, axis) for axis in closed.T])
    return np.asarray(np.linalg.lstsq(design, targets)[0])


@stage
def area_and_centroid(points: Array) -> tuple[float, Array]:
    """By Green's theorem, with Gauss's rule on each span."""
    count = len(points)
    nodes, weights = np.polynomial.legendre.leggauss(16)
    value, slope = bases_at(count, np.add.outer(np.arange(count), nodes / 2).ravel())
    curve = value @ points
    tangent = slope @ points
    swept = (curve[:, 1] * tangent[:, 0] - curve[:, 0] * tangent[:, 1]) * np.tile(
        weights / 2, count
    )
    area = swept.sum() / 2
    return abs(area), swept @ curve / (3 * area)


def crosses(points: Array) -> bool:
    """Whether any two chords cross, of 16 a span."""
    starts = bases(len(points), 16)[0] @ points @ [1j, 1]
    ends = np.roll(starts, -1)
    sides = [
        ((tips - starts[:, None]) * (ends - starts).conj()[:, None]).imag for tips in (starts, ends)
    ]
    straddles = sides[0] * sides[1] < -1e-18
    return bool((straddles & straddles.T).any())


def to_polygon(points: Array) -> Array:
    """Vertices whose chords stray from the curve by about a thousandth of a pixel."""
    samples = int(40 * np.sqrt(length_bound(points)) / len(points)) + 4
    return np.asarray(bases(len(points), samples)[0] @ points)


def rasterize(polygon: Array, shape: tuple[int, ...]) -> Array:
    """The pixel centres inside a polygon, by the even-odd rule."""
    y, x = polygon.T
    next_y, next_x = np.roll(polygon, -1, axis=0).T
    mask = np.zeros(shape, bool)
    for row in range(shape[0]):
        for edge in np.flatnonzero((y <= row) != (next_y <= row)):
            along = (row - y[edge]) / (next_y[edge] - y[edge])
            mask[row] ^= np.arange(shape[1]) >= x[edge] + along * (next_x[edge] - x[edge])
    return mask


@stage
def enclosed(points: Array, shape: tuple[int, ...]) -> Array:
    """The pixel centres inside the curve."""
    return rasterize(to_polygon(points), shape)
