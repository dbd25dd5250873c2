"""The pixels that train the snake: a core within the lesion, and the background round it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.errors import ParameterError, TooFewPixelsError
from lesionfast.core.photo import as_mask
from lesionfast.core.types import Doubles, Mask, Shape
from lesionfast.methods.snake.parameters import SnakeParameters
from lesionfast.ops.features import Features
from lesionfast.ops.spline import Spline

#: (2, n) rows and columns.
Pixels = NDArray[np.int64]

LEAST_PIXELS = 8
_ENOUGH_PIXELS = 2500  # More add little to the discriminant, and cost time.

# The disc and the ring, as multiples of the curve. The gap between them allows for a rough start.
_DISC_SCALE = 0.75
_RING_SCALES = (1.25, 2)

# The paper's squares: half their side and the outer ones' distance, in radii of the curve.
_SQUARE_HALF_SIDE = 0.35
_SQUARE_DISTANCE = 1.75
_SQUARE_DIRECTIONS = 8
_PIXELS_PER_CHANNEL = 10  # Fewer would give a poor covariance.
#: A centred start lies half way between two pixels, where rounding noise must not choose.
_HALF_UP = 0.5 + 1e-6


class Regions(NamedTuple):
    core: Pixels
    background: Pixels


def training_regions(
    parameters: SnakeParameters, curve: Spline, features: Features, valid: Mask | None
) -> Regions:
    """The regions round a curve, which is at the features' size."""
    if parameters.training == "rectangles":
        return two_rectangles(curve, features.shape, valid, len(features))
    return disc_and_ring(curve, features.shape, valid)


def two_rectangles(curve: Spline, shape: Shape, valid: Mask | None, channels: int) -> Regions:
    """The paper's regions: a square at the centroid, and the best placed of eight outside."""
    radius = np.sqrt(curve.area / np.pi)
    centre = np.array(curve.centroid)
    least_half_side = np.sqrt(_PIXELS_PER_CHANNEL * channels) / 2
    half_side = int(max(_SQUARE_HALF_SIDE * radius, least_half_side))
    steps = np.arange(-half_side, half_side + 1, _stride((2 * half_side + 1) ** 2))
    offsets = np.array(np.meshgrid(steps, steps, indexing="ij")).reshape(2, -1)

    def square_at(place: Doubles) -> Pixels:
        nearest = np.floor(place + _HALF_UP).astype(np.int64)
        return _usable(offsets + nearest[:, None], shape, valid)

    angles = np.arange(_SQUARE_DIRECTIONS) * 2 * np.pi / _SQUARE_DIRECTIONS
    directions = np.column_stack([np.sin(angles), np.cos(angles)])
    squares = [square_at(place) for place in centre + _SQUARE_DISTANCE * radius * directions]
    inside = curve.to_mask(shape)
    outside = [pixels.compress(~inside[*pixels], axis=1) for pixels in squares]
    return _checked(square_at(centre), max(outside, key=np.size))


def disc_and_ring(curve: Spline, shape: Shape, valid: Mask | None) -> Regions:
    """The curve shrunk towards its centroid, and the band between two enlargements of it."""
    centre = np.array(curve.centroid)
    quarter_image = shape[0] * shape[1] / 4
    stride = _stride(min(curve.area * _DISC_SCALE**2, quarter_image))
    lattice = (shape[0] + stride - 1) // stride, (shape[1] + stride - 1) // stride

    def within(scale: float) -> Mask:
        scaled = centre + scale * (curve.control_points - centre)
        return Spline(scaled / stride).to_mask(lattice)

    def pixels_of(on_lattice: Mask) -> Pixels:
        return _usable(stride * np.array(np.nonzero(on_lattice)), shape, valid)

    inner_scale, outer_scale = _RING_SCALES
    inside = within(1)
    disc = within(_DISC_SCALE) & inside
    ring = within(outer_scale) & ~within(inner_scale) & ~inside
    if not ring.any():  # The curve nearly fills the image.
        ring = ~inside
    return _checked(pixels_of(disc), pixels_of(ring))


def given_regions(
    masks: tuple[ArrayLike, ArrayLike], shape: Shape, working_shape: Shape, valid: Mask | None
) -> Regions:
    """From a core and a background mask at the image's size."""
    if not isinstance(masks, tuple | list) or len(masks) != 2:
        raise ParameterError("regions must be a pair of masks: the core and the background")
    regions = []
    for mask in masks:
        marked = np.flatnonzero(as_mask(mask, "each of regions", shape))
        step = max(marked.size // _ENOUGH_PIXELS, 1)
        places = np.column_stack(np.divmod(marked[::step], shape[1]))
        scaled = (places + 0.5) * np.divide(working_shape, shape)
        regions.append(_usable(scaled.T.astype(np.int64), working_shape, valid))
    return _checked(*regions)


def _stride(area: float) -> int:
    """Neighbours tell much the same, so a lattice of them trains as well."""
    return int(np.sqrt(area / _ENOUGH_PIXELS)) + 1


def _usable(pixels: Pixels, shape: Shape, valid: Mask | None) -> Pixels:
    rows, columns = pixels
    is_inside = (np.minimum(rows, columns) >= 0) & (rows < shape[0]) & (columns < shape[1])
    inside = pixels.compress(is_inside, axis=1)
    return inside if valid is None else inside.compress(valid[*inside], axis=1)


def _checked(core: Pixels, background: Pixels) -> Regions:
    for name, pixels in (("core", core), ("background", background)):
        if pixels.shape[1] < LEAST_PIXELS:
            raise TooFewPixelsError(
                f"too few pixels to train on: the {name} region has {pixels.shape[1]} valid ones "
                f"within the image, and needs {LEAST_PIXELS}"
            )
    return Regions(core, background)
