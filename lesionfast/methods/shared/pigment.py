"""Contrast against the skin, whatever its tone and however it is lit.

Light multiplies, so in optical density (the negative logarithm) shading and colour casts add. A
smooth surface, fitted to what looks like skin, takes them away together with the skin's own tone.
"""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Doubles, Field, Mask, Planes
from lesionfast.ops.filters import blur
from lesionfast_kernels import pigment

#: Per channel, the coefficients of 1, x, y, x², y² and xy, with x and y from -1 to 1.
Surface = NDArray[np.float64]

#: Added to levels before their logarithm, which keeps the noise in the shadows small.
LEVEL_OFFSET = 20.0
_DENSITIES = -np.log(np.arange(256) + LEVEL_OFFSET)

_SAMPLES_A_SIDE = 40
_ROUNDS = 3
#: A penalty per coefficient: the surface may tilt freely, but must not bend into a large lesion.
_RIDGE = np.diag([0, 0.002, 0.002, 0.02, 0.02, 0.06])
#: Trust rises from none at the centre, where the lesion is, to full at 0.6 of the way out.
_FULL_TRUST_SQUARED_RADIUS = 0.36
#: From red, green and blue densities to darkness (pigment absorbs blue most), and to tint.
_TO_DARKNESS_AND_TINT = np.array([[0.2, 0.3, 0.5], [-1, 0, 1]])
#: From the median absolute deviation of a normal distribution to its standard deviation.
_SPREAD_PER_DEVIATION = 1.48
_LEAST_SPREAD = 0.003  # About half a grey level, for skin without noise.
# How many spreads off a sample is when it keeps a quarter of its weight. Darker is likely lesion.
_DARKER_TOLERANCE = 1.5
_LIGHTER_TOLERANCE = 3
_TINT_TOLERANCE = 2
_ROUNDING = 1e-9


def fit_skin(planes: Planes, valid: Mask) -> Surface:
    """A robust quadratic fit to the densities, trusting outer pixels most and dark ones least."""
    rows, columns = _samples(valid)
    densities = _DENSITIES[planes[:, rows, columns]]
    x = np.linspace(-1, 1, valid.shape[1])[columns]
    y = np.linspace(-1, 1, valid.shape[0])[rows]
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y])

    squared_radii = x * x + y * y + _ROUNDING
    full_trust = _FULL_TRUST_SQUARED_RADIUS * squared_radii.max()
    trust = np.minimum(squared_radii / full_trust, 1) ** 2
    is_outer = squared_radii >= _median(squared_radii) - _ROUNDING

    # Iteratively reweighted least squares, from the median colour of the outer half.
    residuals = densities - _median(densities[:, is_outer])[:, None]
    for _ in range(_ROUNDS):
        weights = trust / _misfit(residuals, is_outer)
        weighted = terms * (weights / weights.sum())
        surface = np.linalg.solve(weighted @ terms.T + _RIDGE, weighted @ densities.T).T
        residuals = densities - surface @ terms
    return surface


def _misfit(residuals: Doubles, is_outer: Mask) -> Doubles:
    """What each sample's weight is divided by (Geman and McClure's loss): 1 on the surface."""
    darkness, tint = _TO_DARKNESS_AND_TINT @ residuals
    deviations = _median(np.abs([darkness[is_outer], tint[is_outer]]))
    darkness_spread, tint_spread = _SPREAD_PER_DEVIATION * deviations + _LEAST_SPREAD
    darkness /= np.where(darkness > 0, _DARKER_TOLERANCE, _LIGHTER_TOLERANCE) * darkness_spread
    tint /= _TINT_TOLERANCE * tint_spread
    return np.asarray((1 + darkness**2 + tint**2) ** 2)


def pigment_contrast(planes: Planes, valid: Mask, skin: Surface, sigma: float) -> Field:
    """How much darker, browner or redder than the skin each pixel is, after smoothing."""
    y = np.linspace(-1, 1, valid.shape[0])
    densities = _DENSITIES.astype(np.float32)
    excess = np.empty(planes.shape, np.float32)
    for plane, coefficients, output in zip(planes, skin, excess, strict=True):
        pigment.excess_density(plane, densities, _row_parabolas(coefficients, y), valid, output)
        output[:] = blur(output, sigma)
    contrast = np.empty(valid.shape, np.float32)
    pigment.pigment_contrast(excess, contrast)
    return contrast


def _row_parabolas(coefficients: Doubles, y: Doubles) -> Field:
    """(rows, 3): one channel's surface along each row, as the coefficients of 1, x and x²."""
    constant, of_x, of_y, of_xx, of_yy, of_xy = coefficients
    parabolas = np.empty((y.size, 3), np.float32)
    parabolas[:, 0] = constant + y * (of_y + y * of_yy)
    parabolas[:, 1] = of_x + y * of_xy
    parabolas[:, 2] = of_xx
    return parabolas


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


def _median(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The upper median along the last axis, at a fraction of `numpy.median`'s overhead."""
    half = values.shape[-1] // 2
    return np.partition(values, half)[..., half]
