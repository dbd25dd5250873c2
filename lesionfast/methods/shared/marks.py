"""What callers give as `init`: a spline, (K, 2) vertices or a mask."""

from typing import Any

import numpy as np

from lesionfast.core.errors import ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import as_mask
from lesionfast.core.types import Shape
from lesionfast.ops.spline import Spline, as_points


def marked_region(init: Any, shape: Shape) -> Outline:
    """The pixels that `init` marks in an image of `shape`."""
    if isinstance(init, Spline):
        region = init.outline(shape)
    elif is_polygon(init, shape):
        region = Outline.from_polygon(as_points(init, "init"), shape)
    else:
        region = Outline.from_mask(as_mask(init, "init", shape))
    if not region.area:
        raise ParameterError("init is empty, or lies outside the image")
    return region


def is_polygon(init: Any, shape: Shape) -> bool:
    """Whether `init` is meant as vertices and not as a mask, even if it is a ragged list."""
    dtype = object if isinstance(init, list | tuple) else None
    init_shape = np.asarray(init, dtype).shape
    if init_shape == shape:
        return False
    return len(init_shape) == 1 or init_shape[1:] == (2,)
