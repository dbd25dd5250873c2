"""Finding the dark frame of a dermoscope, or a letterbox."""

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
    cumulative = np.cumsum(count_levels(brightness, valid))
    bright = np.searchsorted(cumulative, _BRIGHT_QUANTILE * cumulative[-1])
    dark = Outline.from_mask(brightness < _DARK_SHARE * bright)

    in_corner = _runs_in_corners(dark, margin)
    if in_corner.any(axis=1).sum() < _LEAST_DARK_CORNERS:
        return np.zeros(valid.shape, bool)
    pieces = dark.pieces()
    frame = dark.select(np.isin(pieces, pieces[in_corner.any(axis=0)])).to_mask()

    height, width = valid.shape
    middle = frame[height // 4 : -height // 4, width // 4 : -width // 4]
    if middle.any():  # A dark lesion may have joined the frame.
        frame &= _outside_clearest_ring(frame)
    return dilate(frame & valid, square(margin))


def _runs_in_corners(outline: Outline, margin: int) -> Mask:
    """(4, runs): whether each run comes within `margin` of each corner."""
    rows, starts, stops = outline.runs.T
    height, width = outline.shape
    top = rows < margin
    bottom = rows >= height - margin
    left = starts < margin
    right = stops > width - margin
    return np.array([top & left, top & right, bottom & left, bottom & right])


def _outside_clearest_ring(frame: Mask) -> Mask:
    """The pixels on or beyond the outermost of the centred rings that hold the least frame."""
    height, width = frame.shape
    rows, columns = np.ogrid[:height, :width]
    radii = np.hypot(rows - (height - 1) / 2, columns - (width - 1) / 2).astype(np.intp)
    frame_shares = np.bincount(radii.ravel(), frame.ravel()) / np.bincount(radii.ravel())
    clearest = frame_shares.size - 1 - frame_shares[::-1].argmin()
    return np.asarray(radii >= clearest)
