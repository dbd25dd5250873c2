"""The finishing that the training-free methods share."""

from typing import Any

import numpy as np
from scipy import ndimage

from lesionfast.reference.photographs import gaussian, largest_piece, stretch
from lesionfast.reference.stages import Array, stage

_BAND = 3  # Pixels either side of the border in which its distance is kept.
_SMOOTHING = 0.7


def finish(region: Array, working_valid: Array, valid: Array, parameters: Any) -> Array:
    """From a region at the working size to the mask, for a `lesionfast.Finishing` or None."""
    if parameters is None:
        return (stretch(region - np.float32(0.5), valid.shape) > 0) & valid
    field = depth(region, working_valid, parameters.closing, parameters.margin)
    return np.asarray(largest_piece(stretch(field, valid.shape) > 0) & valid)


@stage
def depth(region: Array, valid: Array, closing: float, margin: float) -> Array:
    """The distance inside the closed and grown region's border, near that border."""
    if not region.any():
        return np.full(region.shape, -_BAND, np.float32)
    radius = np.sqrt(region.sum() / np.pi)
    disc = round(closing * radius) + _BAND
    growth = margin * radius
    room = disc + int(growth) + 10
    dilated = ndimage.distance_transform_edt(~np.pad(region, room)) <= disc + int(growth)
    inside = ndimage.distance_transform_edt(dilated)[room:-room, room:-room]
    inside = inside - disc - 0.5 + growth % 1
    return gaussian(inside.clip(-_BAND, np.where(valid, _BAND, -1)), _SMOOTHING)
