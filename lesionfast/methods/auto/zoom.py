"""When a lesion gets a close-up, and which window that shows.

Boxes and windows are half-open (..., 4) top, left, bottom and right. A picture is the window of
an image that lies within its flat margins.
"""

from typing import Any

import numpy as np

from lesionfast.core.types import Box, Shape

#: A lesion that spans less of the picture than this gets a close-up.
SMALL_SPAN = 0.14
#: How much of the close-up it then spans, which leaves skin all round it.
CLOSE_UP_SPAN = 0.3
#: How much of its close-up a caller's box spans.
BOX_SPAN = 0.55
#: A window's longer side is at least this many pixels, since a smaller one shows only blur.
LEAST_WINDOW_SIDE = 64
#: The close-up of a mark spans at least this much of the picture, since a click has no size.
LEAST_SHARE_ROUND_MARK = 0.4
#: Where nothing is likely, a spot of at least this probability may yet be a small lesion.
FAINTEST_PEAK = 0.05


def is_large(cells: Box, shape: Shape) -> bool:
    """Whether one box of a map is sure to get no close-up. It spares the usual case the plan."""
    top, left, bottom, right = cells
    return max((bottom - top) / shape[0], (right - left) / shape[1]) > SMALL_SPAN


def plan_zoom(boxes: Any, pictures: Any, xp: Any = np) -> tuple[Any, Any]:
    """Whether each lesion gets a close-up, and the windows of those that do.

    A box without size stands for no lesion.
    """
    spans = _span(boxes, pictures, xp)
    is_small = (spans > 0) & (spans < SMALL_SPAN)
    if not is_small.any():
        return is_small, boxes
    windows = close_up(boxes, pictures, xp=xp)
    return is_small & (windows != pictures).any(axis=-1), windows


def close_up(
    boxes: Any, pictures: Any, least_share: float = 0, xp: Any = np, span: float = CLOSE_UP_SPAN
) -> Any:
    """The window round each box, shaped like its picture and within it.

    The box spans `span` of it, unless its sides would be under `least_share` of the picture's.
    """
    shapes = _sizes(pictures)
    share_for_span = _span(boxes, pictures, xp) / span
    share_for_detail = LEAST_WINDOW_SIDE / xp.amax(shapes, axis=-1)
    share = xp.maximum(share_for_span, share_for_detail).clip(least_share, 1)
    sizes = xp.asarray(xp.ceil(share[..., None] * shapes), dtype=xp.int64)

    # One more pixel lets a window centre exactly, so that a flipped image gets the flipped window.
    doubled_centres = boxes[..., :2] + boxes[..., 2:]
    is_off_centre = (sizes + doubled_centres) % 2 == 1
    sizes = xp.where(is_off_centre & (sizes < shapes), sizes + 1, sizes)

    corners = ((doubled_centres - sizes) // 2).clip(pictures[..., :2], pictures[..., 2:] - sizes)
    return xp.concatenate([corners, corners + sizes], axis=-1)


def candidate_threshold(peaks: Any, threshold: float, xp: Any = np) -> Any:
    """The probability above which a pixel may earn a close-up, given its map's highest one."""
    is_faint = (peaks <= threshold) & (peaks > FAINTEST_PEAK)
    return xp.where(is_faint, peaks / 2, threshold)


def to_image(cells: Any, windows: Any, shapes: Any, xp: Any = np) -> Any:
    """Boxes in maps of (..., 2) `shapes` that cover some windows, as boxes of the images."""
    corners = windows[..., :2]
    first = corners + cells[..., :2] * _sizes(windows) // shapes
    last = corners - (-cells[..., 2:] * _sizes(windows) // shapes)
    return xp.concatenate([first, last], axis=-1)


def to_cells(boxes: Any, windows: Any, shapes: Any, xp: Any = np) -> Any:
    """The other way, in fractions of a cell."""
    corners = windows[..., :2]
    ends = [(end - corners) * shapes / _sizes(windows) for end in (boxes[..., :2], boxes[..., 2:])]
    return xp.concatenate(ends, axis=-1)


def cells_under(cells: Any, shape: Shape, xp: Any = np) -> Any:
    """(..., height, width): true wherever boxes from `to_cells` reach."""
    covered = []
    for axis, size in enumerate(shape):
        edges = xp.arange(size, device=cells.device)
        covered.append((edges + 1 > cells[..., axis, None]) & (edges < cells[..., axis + 2, None]))
    return covered[0][..., :, None] & covered[1][..., None, :]


def _sizes(boxes: Any) -> Any:
    return boxes[..., 2:] - boxes[..., :2]


def _span(boxes: Any, pictures: Any, xp: Any) -> Any:
    """The larger of the shares of the picture's height and width that a box takes."""
    return xp.amax(_sizes(boxes) / _sizes(pictures), axis=-1)
