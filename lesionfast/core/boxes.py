"""The box that a crop shows. The CPU and tensors share the rules: `xp` is NumPy or PyTorch.

Boxes are half-open (..., 4) top, left, bottom and right, and shapes are (..., 2). A box of zeros
stands for no lesion. The arithmetic is on integers, so that every device gives the same box.
"""

from typing import Any

import numpy as np

from lesionfast.core.checks import check_range
from lesionfast.core.types import Shape

#: The default margin round a lesion, as a share of its box's longer side.
CROP_MARGIN = 0.1
LARGEST_CROP = 4096
_MILLION = 1_000_000


def crop_shape(size: int | Shape) -> Shape:
    """The height and width of crops, from both or from one number for both."""
    height, width = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    for side in (height, width):
        check_range("size", side, 1, LARGEST_CROP, whole=True)
    return int(height), int(width)


def crop_boxes(boxes: Any, shapes: Any, margin: float, xp: Any = np) -> Any:
    """Each box grown by a share of its longer side, within its image; or the whole image."""
    first, last = _lesion_or_image(boxes, shapes, xp)
    extra = _extra(last - first, margin, xp)
    return xp.concatenate([(first - extra).clip(0), xp.minimum(last + extra, shapes)], axis=-1)


def fitted_boxes(boxes: Any, shapes: Any, margin: float, size: Shape, xp: Any = np) -> Any:
    """Each box grown by a margin, and then to the proportions of `size`.

    It moves, and then gives up margin, to stay within its image. It reaches outside only where the
    lesion would otherwise be cut.
    """
    first, last = _lesion_or_image(boxes, shapes, xp)
    sides = last - first
    # Times these, the height and the width of a box with the right proportions are equal.
    scales = xp.asarray(size[::-1], device=boxes.device)
    needed = xp.amax(sides * scales, axis=-1, keepdims=True)
    wanted = xp.amax((sides + 2 * _extra(sides, margin, xp)) * scales, axis=-1, keepdims=True)
    room = xp.amin(shapes * scales, axis=-1, keepdims=True)
    extent = (xp.maximum(needed, xp.minimum(wanted, room)) + scales - 1) // scales

    slack = shapes - extent
    centred = (first + last - extent) // 2
    start = xp.where(slack < 0, slack // 2, xp.minimum(centred.clip(0), slack))
    return xp.concatenate([start, start + extent], axis=-1)


def _lesion_or_image(boxes: Any, shapes: Any, xp: Any) -> tuple[Any, Any]:
    last = boxes[..., 2:]
    return boxes[..., :2], xp.where(last > 0, last, shapes)


def _extra(sides: Any, margin: float, xp: Any) -> Any:
    """The margin in pixels, with halves rounded up."""
    longer_side = xp.amax(sides, axis=-1, keepdims=True)
    return (round(margin * _MILLION) * longer_side + _MILLION // 2) // _MILLION
