"""Contrast against the skin, whatever its tone and however it is lit.

Light multiplies, so in optical density (the negative logarithm) shading and colour casts add. A
smooth surface, fitted to what looks like skin, takes them away together with the skin's own tone.
"""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Field, Mask, Planes
from lesionfast.ops.filters import blur
from lesionfast_kernels import pigment

#: Per channel, the coefficients of 1, x, y, x², y² and xy, with x and y from -1 to 1.
Surface = NDArray[np.float64]

_DENSITIES = -np.log(np.arange(256) + 20.0)  # The offset keeps noise in the shadows small.
_SAMPLES_A_SIDE = 40
# Stiffness: the surface may tilt freely, but must not bend into a large lesion.
_RIDGE = np.diag([0, 0.002, 0.002, 0.02, 0.02, 0.06])
_ROUNDS = 3


def fit_skin(planes: Planes, valid: Mask) -> Surface:
    """A robust quadratic fit to the densities, trusting outer pixels most and dark ones least."""
    rows, columns = _samples(valid)
    x, y = np.linspace(-1, 1, valid.shape[1])[columns], np.linspace(-1, 1, valid.shape[0])[rows]
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y])
    densities = _DENSITIES[planes[:, rows, columns]]
    squared_radii = terms[3] + terms[4] + 1e-9
    trust = np.minimum(squared_radii / (0.36 * squared_radii.max()), 1) ** 2
    outer = squared_radii >= _middle(squared_radii) - 1e-9
    residuals = densities - _middle(densities[:, outer])[:, None]
    for _ in range(_ROUNDS):
        darkness, tint = np.array([[0.2, 0.3, 0.5], [-1, 0, 1]]) @ residuals
        spreads = 1.48 * _middle(np.abs([darkness[outer], tint[outer]])) + 0.003
        darkness /= np.where(darkness > 0, 1.5, 3) * spreads[0]
        weights = trust / (1 + darkness**2 + (tint / (2 * spreads[1])) ** 2) ** 2
        weighted = terms * (weights / weights.sum())
        surface = np.linalg.solve(weighted @ terms.T + _RIDGE, weighted @ densities.T).T
        residuals = densities - surface @ terms
    return surface


def pigment_contrast(planes: Planes, valid: Mask, skin: Surface, sigma: float) -> Field:
    """How much darker, browner or redder than the skin each pixel is, after smoothing."""
    y = np.linspace(-1, 1, valid.shape[0])
    excess, densities = np.empty(planes.shape, np.float32), _DENSITIES.astype(np.float32)
    for plane, output, (one, of_x, of_y, of_xx, of_yy, of_xy) in zip(
        planes, excess, skin, strict=True
    ):
        parabolas = np.empty((y.size, 3), np.float32)
        parabolas.T[:2], parabolas.T[2] = (one + y * (of_y + y * of_yy), of_x + y * of_xy), of_xx
        pigment.excess_density(plane, densities, parabolas, valid, output)
        output[:] = blur(output, sigma)
    pigment.pigment_contrast(excess, contrast := np.empty(valid.shape, np.float32))
    return contrast


def _samples(valid: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Valid pixels on a grid that a flip maps onto itself, or all of them if the grid has few."""
    rows, columns = map(_grid_lines, valid.shape)
    down, across = np.nonzero(valid[rows][:, columns])
    if down.size < _SAMPLES_A_SIDE:
        down, across = np.nonzero(valid)
        return down, across
    return rows[down], columns[across]


def _grid_lines(size: int) -> NDArray[np.intp]:
    half = np.arange(1, _SAMPLES_A_SIDE, 2) * size // (2 * _SAMPLES_A_SIDE)
    return np.concatenate([half, size - 1 - half[::-1]])


def _middle(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The upper median along the last axis, at a fraction of `numpy.median`'s overhead."""
    half = values.shape[-1] // 2
    return np.partition(values, half)[..., half]
