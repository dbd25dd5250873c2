"""Finding the dark frame of a dermoscope, or a letterbox."""

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.types import Mask, Planes
from lesionfast.ops.histogram import count_levels
from lesionfast.ops.morphology import dilate, square

_DARK = 0.35  # Of the brightness that a tenth of the image exceeds.


def find_frame(planes: Planes, valid: Mask, margin: int) -> Mask:
    """Dark pieces that reach the corners, if two or more corners are dark, grown by `margin`."""
    brightness = planes.max(axis=0)
    sizes = np.cumsum(count_levels(brightness, valid))
    dark = Outline.from_mask(brightness < _DARK * np.searchsorted(sizes, 0.9 * sizes[-1]))
    (rows, starts, stops), (height, width) = dark.runs.T, valid.shape
    corners = np.array(
        [
            vertical & horizontal
            for vertical in (rows < margin, rows >= height - margin)
            for horizontal in (starts < margin, stops > width - margin)
        ]
    )
    if corners.any(axis=1).sum() < 2:
        return np.zeros(valid.shape, bool)
    pieces = dark.pieces()
    frame = dark.select(np.isin(pieces, pieces[corners.any(axis=0)])).to_mask()
    if frame[height // 4 : -height // 4, width // 4 : -width // 4].any():
        # A dark lesion may have joined the frame. Part them at the ring with the most skin.
        down, across = np.ogrid[:height, :width]
        rings = np.hypot(down - (height - 1) / 2, across - (width - 1) / 2).astype(np.intp)
        shares = np.bincount(rings.ravel(), frame.ravel()) / np.bincount(rings.ravel())
        frame &= rings >= shares.size - 1 - shares[::-1].argmin()
    return dilate(frame & valid, square(margin))
