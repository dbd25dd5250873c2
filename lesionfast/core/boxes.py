"""The box that a crop shows. The CPU and tensors share the rule: `xp` is NumPy or PyTorch."""

from typing import Any

import numpy as np

#: The default margin round a lesion, as a share of its box's longer side.
CROP_MARGIN = 0.1


def crop_boxes(boxes: Any, shapes: Any, margin: float, xp: Any = np) -> Any:
    """Each box grown by a share of its longer side, within its image.

    Boxes are half-open (..., 4) top, left, bottom and right, and shapes are (..., 2). A box of
    zeros stands for no lesion, and becomes the whole image.
    """
    first = boxes[..., :2]
    last = boxes[..., 2:]
    longer_side = xp.amax(last - first, axis=-1, keepdims=True)
    extra = xp.asarray(xp.round(margin * longer_side), dtype=xp.int64)
    first = (first - extra).clip(0)
    last = xp.where(longer_side > 0, xp.minimum(last + extra, shapes), shapes)
    return xp.concatenate([first, last], axis=-1)
