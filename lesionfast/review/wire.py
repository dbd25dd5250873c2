"""The JSON between the page and the server. `static/types.d.ts` has the page's side of it."""

import typing
from typing import Any

import numpy as np

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import MAX_SIDE
from lesionfast.core.types import Box, Doubles, Points, Shape
from lesionfast.methods.snake.method import Snake
from lesionfast.ops.spline import Spline, as_points
from lesionfast.review.algebra import from_runs, without
from lesionfast.review.curves import MOST_POINTS, Sketch, handles_of
from lesionfast.review.pieces import Pixel
from lesionfast.review.session import Decision, Drawing, Kind

_CIRCLE_POINTS = 8
#: No pointer gets farther from a photograph.
_FARTHEST = 10 * MAX_SIDE


def read_object(sent: Any) -> dict[str, Any]:
    """A JSON object."""
    if not isinstance(sent, dict):
        raise ParameterError("an object was expected")
    return sent


def read_whole(sent: Any, name: str, least: int, most: int) -> int:
    """A whole number within bounds."""
    check_range(name, sent, least, most, whole=True)
    return int(sent)


def read_mask(sent: Any, shape: Shape) -> Outline:
    """From the row, start and stop of each run, in one list."""
    return from_runs(_numbers(sent, "mask", (-1, 3)).astype(np.int64), shape)


def read_pixel(sent: Any, shape: Shape) -> Pixel:
    """The photograph's pixel that is nearest to a point."""
    row, column = _numbers(sent, "point", (2,)).round().clip(0, np.subtract(shape, 1))
    return int(row), int(column)


def read_box(sent: Any, shape: Shape) -> Box:
    """The half-open box from one corner's pixel to the other's."""
    first, last = np.sort(_numbers(sent, "box", (2, 2)), axis=0)
    top, left = read_pixel(first, shape)
    bottom, right = read_pixel(last, shape)
    return top, left, bottom + 1, right + 1


def read_circle(sent: Any) -> Spline:
    """From a row, a column and a radius."""
    *centre, radius = _numbers(sent, "circle", (3,))
    return Spline.ellipse(centre, radius, control_points=_CIRCLE_POINTS)


def read_sketch(sent: dict[str, Any]) -> Sketch:
    """The snake's handles, pins, features and regions."""
    handles = as_points(sent.get("points", ()), "points")
    check_range("the number of points", len(handles), 3, MOST_POINTS)
    pins = _numbers(sent.get("pinned", []), "pinned", (-1,)).astype(int).tolist()
    circles = _numbers(sent["regions"], "regions", (2, 3)) if sent.get("regions") else ()
    return Sketch(
        handles,
        [read_whole(pin, "a pinned point", 0, len(handles) - 1) for pin in pins],
        Snake(bank=sent.get("bank", "auto")).bank,
        tuple(map(read_circle, circles)),
    )


def read_decision(sent: dict[str, Any], shape: Shape) -> Decision:
    """A decision on an image of some shape."""
    if sent.get("kind") not in typing.get_args(Kind):
        raise ParameterError(f"kind must be one of {', '.join(typing.get_args(Kind))}")
    drawing = Drawing(read_mask(sent["mask"], shape)) if "mask" in sent else None
    if drawing and "curve" in sent:
        sketch = read_sketch(read_object(sent["curve"]))
        drawing = Drawing(drawing.mask, sketch.curve, sketch.pinned)
    revisions = read_whole(sent.get("revisions", 0), "revisions", 0, 2**31)
    return Decision(sent["id"], str(sent.get("version")), sent["kind"], drawing, revisions)


def write_mask(mask: Outline) -> list[int]:
    """The inverse of `read_mask`."""
    return list(mask.runs.ravel().tolist())


def write_curve(handles: Points, others: Outline, pinned: Any = ()) -> dict[str, Any]:
    """A curve, with the mask that it would be added to."""
    return {"points": handles.tolist(), "pinned": list(pinned), "others": write_mask(others)}


def write_drawing(drawing: Drawing) -> dict[str, Any]:
    """One step of an image's history."""
    mask, curve, pinned = drawing
    if curve is None:
        return {"mask": write_mask(mask), "curve": None}
    others = without(mask, curve.outline(mask.shape))
    return {"mask": write_mask(mask), "curve": write_curve(handles_of(curve), others, pinned)}


def _numbers(sent: Any, name: str, shape: tuple[int, ...]) -> Doubles:
    try:
        numbers = np.array(sent, np.float64).reshape(shape)
    except (ValueError, TypeError, OverflowError) as error:
        raise ParameterError(f"{name} does not hold the numbers that it should") from error
    if not (np.abs(numbers) <= _FARTHEST).all():
        raise ParameterError(f"{name} lies far outside the image")
    return numbers
