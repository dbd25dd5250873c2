"""Finding the dark frame of a dermoscope, or a letterbox."""

import math

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Mask, Planes
from lesionfast.ops.histogram import count_levels
from lesionfast.ops.morphology import dilate, square

# A pixel is dark below this share of the brightness that a tenth of the image exceeds.
_DARK_SHARE = 0.35
_BRIGHT_QUANTILE = 0.9
_LEAST_DARK_CORNERS = 2  # One alone may be a lesion at the edge.


def find_frame(planes: Planes, valid: Mask, margin: int) -> Mask:
    """Dark pieces that reach the corners, if two or more corners are dark, grown by `margin`."""
    brightness = planes.max(axis=0)
    cumulative = np.cumsum(count_levels(brightness, None if valid.all() else valid))
    bright = np.searchsorted(cumulative, _BRIGHT_QUANTILE * cumulative[-1])
    is_dark = brightness < math.ceil(_DARK_SHARE * bright)

    ends = slice(margin), slice(-margin, None)
    dark_corners = sum(is_dark[rows, columns].any() for rows in ends for columns in ends)
    if dark_corners < _LEAST_DARK_CORNERS:
        return np.zeros(valid.shape, bool)
    dark = Outline.from_mask(is_dark)
    pieces = dark.pieces()
    reaches_corner = np.bincount(pieces, _in_a_corner(dark, margin)) > 0
    frame = dark.select(reaches_corner[pieces]).to_mask()

    height, width = valid.shape
    middle = frame[height // 4 : -height // 4, width // 4 : -width // 4]
    if middle.any():  # A dark lesion may have joined the frame.
        frame &= _outside_clearest_ring(frame)
    return dilate(frame & valid, square(margin))


def _in_a_corner(outline: Outline, margin: int) -> Mask:
    """Whether each run comes within `margin` of a corner."""
    rows, starts, stops = outline.runs.T
    height, width = outline.shape
    at_top_or_bottom = (rows < margin) | (rows >= height - margin)
    at_a_side = (starts < margin) | (stops > width - margin)
    return np.asarray(at_top_or_bottom & at_a_side)


def _outside_clearest_ring(frame: Mask) -> Mask:
    """The pixels on or beyond the outermost of the centred rings that hold the least frame."""
    height, width = frame.shape
    rows, columns = np.ogrid[:height, :width]
    radii = np.hypot(rows - (height - 1) / 2, columns - (width - 1) / 2).astype(np.intp)
    frame_shares = np.bincount(radii.ravel(), frame.ravel()) / np.bincount(radii.ravel())
    clearest = frame_shares.size - 1 - frame_shares[::-1].argmin()
    return np.asarray(radii >= clearest)
