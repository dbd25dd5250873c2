"""Fisher's linear discriminant, and the pixels that train it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.errors import ParameterError, TooFewPixelsError
from lesionfast.core.photo import as_mask
from lesionfast.core.types import Doubles, Mask, Shape
from lesionfast.ops.spline import Spline

#: (2, n) rows and columns.
Pixels = NDArray[np.int64]

LEAST_PIXELS = 8
_ENOUGH_PIXELS = 2500


class Regions(NamedTuple):
    core: Pixels
    background: Pixels


def fisher_weights(core: Doubles, background: Doubles, ridge: float) -> Doubles:
    """Eqs. 9 and 10 for (channels, points) samples, scaled to put the class means one apart.

    Constant channels get no weight, and all weights are zero if the classes do not differ.
    """
    means = [samples.mean(axis=1) for samples in (core, background)]
    centred = core - means[0][:, None], background - means[1][:, None]
    scatter = sum(samples @ samples.T / samples.shape[1] for samples in centred)
    gap, weights = means[0] - means[1], np.zeros(len(core))
    # The gap's share keeps a channel that separates the classes perfectly from a singular matrix.
    spread = np.diag(scatter) + 1e-6 * gap**2
    used = spread > 1e-12 * (means[0] ** 2 + means[1] ** 2)
    matrix = (scatter + np.diag(ridge * spread))[np.ix_(used, used)]
    weights[used] = np.linalg.solve(matrix, gap[used])
    return weights / (weights @ gap or np.inf)


def separation(core: Doubles, background: Doubles) -> float:
    """Fisher's criterion: the squared gap between the classes over their summed variances."""
    weights = fisher_weights(core, background, 1e-3)
    spread = sum(np.var(weights @ samples) for samples in (core, background))
    return float(weights.any() / (spread + 1e-12))


def two_rectangles(curve: Spline, shape: Shape, valid: Mask | None, channels: int) -> Regions:
    """The paper's: a square at the centroid, and the best placed of eight outside the curve."""
    radius, centre = np.sqrt(curve.area / np.pi), np.array(curve.centroid)
    half = int(max(0.35 * radius, np.sqrt(10 * channels) / 2))
    side = np.arange(-half, half + 1, _stride((2 * half + 1) ** 2))
    square, inside = (
        np.array(np.meshgrid(side, side, indexing="ij")).reshape(2, -1),
        curve.to_mask(shape),
    )

    def usable(place: Doubles) -> Pixels:
        return _usable(square + place.round().astype(np.int64)[:, None], shape, valid)

    angles = np.arange(8) * np.pi / 4
    around = centre + 1.75 * radius * np.column_stack([np.sin(angles), np.cos(angles)])
    outside = [pixels.compress(~inside[*pixels], axis=1) for pixels in map(usable, around)]
    return _checked(usable(centre), max(outside, key=np.size))


def disc_and_ring(
    curve: Spline, shape: Shape, valid: Mask | None, core: float, ring: tuple[float, float]
) -> Regions:
    """The curve shrunk to `core` times its size, and the band between two enlargements of it."""
    centre = np.array(curve.centroid)
    stride = _stride(min(curve.area * core**2, shape[0] * shape[1] / 4))
    lattice = (shape[0] + stride - 1) // stride, (shape[1] + stride - 1) // stride

    def within(scale: float) -> Mask:
        return Spline((centre + scale * (curve.control_points - centre)) / stride).to_mask(lattice)

    inside = within(1)
    disc, band = within(core) & inside, within(ring[1]) & ~within(ring[0]) & ~inside
    if not band.any():  # The curve nearly fills the image.
        band = ~inside
    return _checked(
        *(_usable(stride * np.array(np.nonzero(part)), shape, valid) for part in (disc, band))
    )


def given_regions(
    masks: tuple[ArrayLike, ArrayLike], shape: Shape, working_shape: Shape, valid: Mask | None
) -> Regions:
    """From a core and a background mask at the image's size."""
    if not isinstance(masks, tuple | list) or len(masks) != 2:
        raise ParameterError("regions must be a pair of masks: the core and the background")
    found = []
    for mask in masks:
        marked = np.flatnonzero(as_mask(mask, "each of regions", shape))
        places = np.divmod(marked[:: max(marked.size // _ENOUGH_PIXELS, 1)], shape[1])
        scaled = (np.array(places).T + 0.5) * np.divide(working_shape, shape)
        found.append(_usable(scaled.T.astype(np.int64), working_shape, valid))
    return _checked(*found)


def _stride(area: float) -> int:
    """Neighbours tell much the same, so a lattice of them trains as well."""
    return int(np.sqrt(area / _ENOUGH_PIXELS)) + 1


def _usable(pixels: Pixels, shape: Shape, valid: Mask | None) -> Pixels:
    rows, columns = pixels
    inside = pixels.compress(
        (np.minimum(rows, columns) >= 0) & (rows < shape[0]) & (columns < shape[1]), axis=1
    )
    return inside if valid is None else inside.compress(valid[*inside], axis=1)


def _checked(core: Pixels, background: Pixels) -> Regions:
    for name, pixels in (("core", core), ("background", background)):
        if pixels.shape[1] < LEAST_PIXELS:
            raise TooFewPixelsError(
                f"too few pixels to train on: the {name} region has {pixels.shape[1]} valid ones "
                f"within the image, and needs {LEAST_PIXELS}"
            )
    return Regions(core, background)
