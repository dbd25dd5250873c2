"""What callers give as `init`: a spline, (K, 2) vertices or a mask."""

from typing import Any

import numpy as np

from lesionfast.core.errors import ParameterError, TooFewPixelsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import as_mask
from lesionfast.core.types import Shape
from lesionfast.methods.snake.energy import LEAST_AREA
from lesionfast.ops.spline import Spline, as_points


def marked_region(init: Any, shape: Shape) -> Outline:
    if isinstance(init, Spline):
        region = init.outline(shape)
    elif _is_polygon(init, shape):
        region = Outline.from_polygon(as_points(init, "init"), shape)
    else:
        region = Outline.from_mask(as_mask(init, "init", shape))
    if not region.area:
        raise ParameterError("init is empty, or lies outside the image")
    return region


def _is_polygon(init: Any, shape: Shape) -> bool:
    size = np.asarray(init, object if isinstance(init, list | tuple) else None).shape
    return size != shape and (len(size) == 1 or size[1:] == (2,))


def starting_curve(init: Any, shape: Shape, control_points: int | None) -> Spline:
    """A spline keeps its own control points."""
    if isinstance(init, Spline):
        curve = init
    elif _is_polygon(init, shape):
        curve = Spline.from_polygon(init, control_points=control_points or 8)
    else:
        curve = simple_curve(Outline.from_mask(as_mask(init, "init", shape)), control_points or 8)
    if curve.crosses_itself():
        raise ParameterError("the start crosses itself")
    if curve.area < 1:
        raise ParameterError("the start is empty: it encloses no area")
    if not curve.outline(shape).area:
        raise ParameterError(f"the start lies outside the image, whose shape is {shape}")
    return curve


def simple_curve(region: Outline, control_points: int) -> Spline:
    """The fit to a region's largest piece or, if that crosses itself, a circle of its area."""
    if (piece := region.heaviest_piece()).area < LEAST_AREA:
        size = f"too small: {piece.area} pixels of the {LEAST_AREA:g} needed"
        raise TooFewPixelsError(f"the start is {size if piece.area else 'empty'}")
    contour = piece.contour()
    curve = Spline.from_polygon(contour, control_points=control_points)
    if curve.crosses_itself() or curve.area < piece.area / 4:
        radius = np.sqrt(piece.area / np.pi)
        return Spline.ellipse(contour.mean(axis=0), radius, control_points=control_points)
    return curve
