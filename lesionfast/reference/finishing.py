"""The finishing that the training-free methods share."""

from typing import Any

import numpy as np
from scipy import ndimage

from lesionfast.reference.photographs import gaussian, largest_piece, stretch
from lesionfast.reference.preparation import PreparedImage
from lesionfast.reference.stages import Array, stage

_BAND = 3  # Pixels either side of the border in which its distance is kept.
_SMOOTHING = 0.7


def finish(region: Array, image: PreparedImage, valid: Array, parameters: Any) -> Array:
    """From a region in the window to the mask, for a `lesionfast.Finishing` or None."""
    if parameters is None:
        field = region - np.float32(0.5)
    else:
        field = depth(region, image.valid, parameters.closing, parameters.margin)
    mask = np.zeros(valid.shape, bool)
    mask[image.window] = largest_piece(stretch(field, mask[image.window].shape) > 0)
    return np.asarray(mask & valid)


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
