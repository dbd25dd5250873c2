"""The editor's tools that add, remove or resize a piece. None changes any other piece."""

import math

import numpy as np

from lesionfast.core.errors import ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box
from lesionfast.methods.base import Hints
from lesionfast.methods.catalogue import resolve
from lesionfast.review.algebra import offset, union, without
from lesionfast.segmentation import segment_photo

#: A row and a column.
Pixel = tuple[int, int]

MOST_STEPS = 25
#: How far a step of tighter or looser moves the border, over the radius of a disc of equal area.
_STEP_SHARE = 0.05


def nearest_piece(mask: Outline, pixel: Pixel | None) -> Outline:
    """The piece at or nearest to a pixel, or the largest for None."""
    if pixel is None or not mask.area:
        return mask.heaviest_piece()
    row, column = pixel
    rows, starts, stops = mask.runs.T
    distances = np.hypot(rows - row, column - np.clip(column, starts, stops - 1))
    pieces = mask.pieces()
    return mask.select(pieces == pieces[distances.argmin()])


def piece_under(mask: Outline, pixel: Pixel) -> Outline:
    """The piece that holds a pixel. It is empty if none does."""
    row, column = pixel
    rows, starts, stops = mask.runs.T
    pieces = mask.pieces()
    holds = (rows == row) & (starts <= column) & (column < stops)
    return mask.select(np.isin(pieces, pieces[holds]))


def add_at(photo: Photo, mask: Outline, pixel: Pixel) -> Outline:
    """The mask with the lesion at a click, in place of any piece that was clicked."""
    found = _lesion(photo, Hints(point=pixel))
    # The network falls back on the nearest lesion, which may be far from the click.
    if not piece_under(found, pixel).area:
        raise ParameterError("No lesion was found here. Drag a box round it, or use the brush.")
    return union(without(mask, piece_under(mask, pixel)), found)


def add_in(photo: Photo, mask: Outline, box: Box) -> Outline:
    """The mask with the lesion in a box, in place of the pieces that the box is meant for.

    Those are the one under its centre, and any that lies mostly within it. So a box round a lobe
    that was missed adds to the piece beside it.
    """
    found = _lesion(photo, Hints(box=box))
    if not found.area:
        raise ParameterError("No lesion was found in this box. Try another, or use the brush.")
    top, left, bottom, right = box
    rows, starts, stops = mask.runs.T
    pieces = mask.pieces()
    lengths_within = stops.clip(left, right) - starts.clip(left, right)
    within = np.bincount(pieces, lengths_within * ((top <= rows) & (rows < bottom)))
    mostly_outside = mask.select((2 * within < mask.piece_sizes())[pieces])
    at_centre = piece_under(mask, ((top + bottom) // 2, (left + right) // 2))
    return union(without(mostly_outside, at_centre), found)


def remove_at(mask: Outline, pixel: Pixel) -> Outline:
    """The mask without the piece at a click."""
    return without(mask, piece_under(mask, pixel))


def remove_in(mask: Outline, box: Box) -> Outline:
    """The mask without the pixels in a box."""
    return without(mask, Outline.from_box(box, mask.shape))


def adjust(mask: Outline, piece: Outline, steps: int) -> Outline:
    """The mask with one piece's border moved outwards by some steps, or inwards if negative."""
    if not piece.area:
        raise ParameterError("The mask is empty. Click the lesion, or drag a box round it.")
    if abs(steps) > MOST_STEPS:
        raise ParameterError("That is as far as it goes. Drag a box round the lesion instead.")
    step = max(_STEP_SHARE * math.sqrt(piece.area / math.pi), 1)
    moved = offset(piece, steps * step)
    if not moved.area:
        raise ParameterError("Any tighter, and this piece would be gone.")
    return union(without(mask, piece), moved)


def _lesion(photo: Photo, hints: Hints) -> Outline:
    return segment_photo(photo, resolve("auto"), hints.checked(photo.shape)).outline
