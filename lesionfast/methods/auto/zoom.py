"""When a lesion gets a close-up, and which window that shows.

Boxes and windows are half-open (..., 4) top, left, bottom and right, and shapes are (..., 2).
"""

from typing import Any

import numpy as np

#: A lesion that spans less of the image than this gets a close-up.
SMALL_SPAN = 0.14
#: How much of the close-up it then spans, which leaves skin all round it.
CLOSE_UP_SPAN = 0.3
#: A window's longer side is at least this many pixels, since a smaller one shows only blur.
LEAST_WINDOW_SIDE = 64


def plan_zoom(boxes: Any, shapes: Any, xp: Any = np) -> tuple[Any, Any]:
    """Whether each lesion gets a close-up, and the windows of those that do.

    A box of zeros stands for no lesion.
    """
    spans = _span(boxes, shapes, xp)
    is_small = (spans > 0) & (spans < SMALL_SPAN)
    if not is_small.any():
        return is_small, boxes
    windows = close_up(boxes, shapes, xp=xp)
    return is_small & is_partial(windows, shapes), windows


def close_up(boxes: Any, shapes: Any, least_share: float = 0, xp: Any = np) -> Any:
    """The window round each box, shaped like its image and within it.

    Its sides are at least `least_share` of the image's.
    """
    share_for_span = _span(boxes, shapes, xp) / CLOSE_UP_SPAN
    share_for_detail = LEAST_WINDOW_SIDE / xp.amax(shapes, axis=-1)
    share = xp.maximum(share_for_span, share_for_detail).clip(least_share, 1)
    sizes = xp.asarray(xp.ceil(share[..., None] * shapes), dtype=xp.int64)

    # One more pixel lets a window centre exactly, so that a flipped image gets the flipped window.
    doubled_centres = boxes[..., :2] + boxes[..., 2:]
    is_off_centre = (sizes + doubled_centres) % 2 == 1
    sizes = xp.where(is_off_centre & (sizes < shapes), sizes + 1, sizes)

    corners = xp.minimum(((doubled_centres - sizes) // 2).clip(0), shapes - sizes)
    return xp.concatenate([corners, corners + sizes], axis=-1)


def is_partial(windows: Any, shapes: Any) -> Any:
    """Whether each window shows less than its whole image."""
    return (windows[..., 2:] - windows[..., :2] != shapes).any(axis=-1)


def _span(boxes: Any, shapes: Any, xp: Any) -> Any:
    """The larger of the shares of the image's height and width that a box takes."""
    return xp.amax((boxes[..., 2:] - boxes[..., :2]) / shapes, axis=-1)
