"""The curves that a snake starts from."""

from typing import Any

import numpy as np

from lesionfast.core.errors import ParameterError, TooFewPixelsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import as_mask
from lesionfast.core.types import Shape
from lesionfast.methods.shared.marks import is_polygon
from lesionfast.methods.snake.energy import LEAST_AREA
from lesionfast.ops.spline import Spline

#: A start that the caller gives is rough, and one that a threshold finds has detail.
POINTS_FOR_GIVEN_START = 8
POINTS_FOR_FOUND_START = 16
#: A fit that encloses less of its region's area than this has collapsed.
_LEAST_FITTED_SHARE = 0.25


def starting_curve(init: Any, shape: Shape, control_points: int | None) -> Spline:
    """A simple curve within the image, from what a caller gave. A spline keeps its own points."""
    count = control_points or POINTS_FOR_GIVEN_START
    if isinstance(init, Spline):
        curve = init
    elif is_polygon(init, shape):
        curve = Spline.from_polygon(init, control_points=count)
    else:
        curve = simple_curve(Outline.from_mask(as_mask(init, "init", shape)), count)
    if curve.crosses_itself():
        raise ParameterError("the start crosses itself")
    if curve.area < 1:
        raise ParameterError("the start is empty: it encloses no area")
    if not curve.outline(shape).area:
        raise ParameterError(f"the start lies outside the image, whose shape is {shape}")
    return curve


def simple_curve(region: Outline, control_points: int) -> Spline:
    """The fit to a region's largest piece or, if that crosses itself, a circle of its area."""
    piece = region.heaviest_piece()
    if not piece.area:
        raise TooFewPixelsError("the start is empty")
    if piece.area < LEAST_AREA:
        raise TooFewPixelsError(
            f"the start is too small: {piece.area} pixels of the {LEAST_AREA:g} needed"
        )
    contour = piece.contour()
    curve = Spline.from_polygon(contour, control_points=control_points)
    if curve.crosses_itself() or curve.area < _LEAST_FITTED_SHARE * piece.area:
        radius = np.sqrt(piece.area / np.pi)
        return Spline.ellipse(contour.mean(axis=0), radius, control_points=control_points)
    return curve
