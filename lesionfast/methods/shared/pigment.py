"""Contrast against the skin, whatever its tone and however it is lit.

Light multiplies, so in optical density (the negative logarithm) shading and colour casts add. A
smooth surface, fitted to what looks like skin, takes them away together with the skin's own tone.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Doubles, Field, Mask, Planes, Shape
from lesionfast.methods.shared.grid import Grid
from lesionfast.ops.filters import gaussian_taps
from lesionfast_kernels import pigment, skin

#: Per channel, the coefficients of 1, x, y, x², y² and xy, with x and y from -1 to 1.
Surface = NDArray[np.float64]

#: Added to levels before their logarithm, which keeps the noise in the shadows small.
LEVEL_OFFSET = 20.0
_DENSITIES = -np.log(np.arange(256) + LEVEL_OFFSET)
_SINGLE_DENSITIES = _DENSITIES.astype(np.float32)

_SAMPLES_A_SIDE = 24
_ROUNDS = 3
#: A penalty per coefficient: the surface may tilt freely, but must not bend into a large lesion.
_RIDGE = np.array([0, 0.0015, 0.0015, 0.015, 0.015, 0.04])
#: Trust rises from none at the centre, where the lesion is, to full half of the way out.
_FULL_TRUST_SQUARED_RADIUS = 0.25
_ROUNDING = 1e-9


class _Samples(NamedTuple):
    """The pixels that the skin is fitted to."""

    indices: NDArray[np.intp]
    terms: Doubles
    trust: Doubles
    is_outer: Mask


def fit_skin(planes: Planes, valid: Mask) -> Surface:
    """A robust quadratic fit to the densities, trusting outer pixels most and dark ones least."""
    samples = _lattice(valid.shape)
    is_usable = valid.take(samples.indices)
    if not is_usable.all():
        indices = samples.indices[is_usable]
        has_enough = indices.size >= _SAMPLES_A_SIDE
        samples = _samples_at(indices if has_enough else np.flatnonzero(valid), valid.shape)
    densities = _DENSITIES.take(planes.reshape(3, -1).take(samples.indices, axis=1))
    surface = np.empty((3, _RIDGE.size))
    skin.fit_surface(
        samples.terms, densities, samples.trust, samples.is_outer, _RIDGE, _ROUNDS, surface
    )
    return surface


def pigment_contrast(
    planes: Planes, valid: Mask, surface: Surface, grid: Grid, sigma: float, ink: float
) -> Field:
    """How much darker, browner or redder than the skin each pixel is, after smoothing.

    The colour of blue ink, times `ink`, is taken off.
    """
    ys, xs = ((2 * places - 1).astype(np.float32) for places in grid)
    contrast = np.empty(valid.shape, np.float32)
    pigment.pigment_contrast(
        planes,
        valid,
        _SINGLE_DENSITIES,
        surface,
        ys,
        xs,
        gaussian_taps(sigma),
        float(ink),
        contrast,
    )
    return contrast


@functools.lru_cache(maxsize=8)
def _lattice(shape: Shape) -> _Samples:
    """Evenly spaced samples, which a flip maps onto each other."""
    lines = []
    for size in shape:
        half = np.arange(1, _SAMPLES_A_SIDE, 2) * size // (2 * _SAMPLES_A_SIDE)
        lines.append(np.concatenate([half, size - 1 - half[::-1]]))
    rows, columns = lines
    return _samples_at(np.add.outer(rows * shape[1], columns).ravel(), shape)


def _samples_at(indices: NDArray[np.intp], shape: Shape) -> _Samples:
    rows, columns = np.divmod(indices, shape[1])
    grid = Grid.whole(shape)
    y = 2 * grid.rows[rows] - 1
    x = 2 * grid.columns[columns] - 1
    terms = np.array([np.ones_like(x), x, y, x * x, y * y, x * y])

    squared_radii = x * x + y * y + _ROUNDING
    full_trust = _FULL_TRUST_SQUARED_RADIUS * squared_radii.max()
    trust = np.minimum(squared_radii / full_trust, 1) ** 2
    middle = indices.size // 2
    is_outer = squared_radii >= np.partition(squared_radii, middle)[middle] - _ROUNDING
    return _Samples(indices, terms, trust, is_outer)
