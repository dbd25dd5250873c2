"""The snake as a tool of the editor.

A spline's control points lie beside its curve. The page's handles are the points on the curve
that they weigh most in, so that a handle is where the outline is, and a pin holds the outline.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lesionfast.core.errors import ParameterError, TooFewPixelsError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape
from lesionfast.core.types import Doubles, Grey, Points, Shape
from lesionfast.methods.base import Hints
from lesionfast.methods.snake.energy import LEAST_AREA
from lesionfast.methods.snake.landscape import Landscape
from lesionfast.methods.snake.method import Snake
from lesionfast.methods.snake.starts import simple_curve
from lesionfast.ops.spline import Spline, basis_matrix

MOST_POINTS = 64
_POINT_COUNTS = (8, 12, 16, 24)
#: The Jaccard at which a curve follows a piece well enough to need no more points.
_GOOD_FIT = 0.965
_LINE_SAMPLES = 384
_WORKING_SIDE = 512
#: Without it, the curve would reach a pinned point by a thin spike.
_SMOOTHNESS = 0.03
#: A control point has three quarters of the weight at its handle, so pins settle quickly.
_ROUNDS_WITH_PINS = 3


@dataclass(frozen=True)
class Sketch:
    """What the page has drawn, in the photograph's rows and columns."""

    handles: Points
    pinned: list[int]
    bank: Any = "auto"
    #: Circles on the lesion and on the skin; or none, for the usual rings.
    regions: tuple[Spline, ...] = ()

    @property
    def curve(self) -> Spline:
        """The curve through the handles. One that the snake cannot use is refused."""
        curve = through(self.handles)
        if curve.crosses_itself():
            raise ParameterError("The curve crosses itself. Drag its points apart.")
        return curve


def through(handles: Points) -> Spline:
    """The spline whose curve passes through some points."""
    return Spline(np.linalg.solve(basis_matrix(len(handles), 1), handles))


def handles_of(curve: Spline) -> Points:
    """The inverse of `through`."""
    return curve.sample(1)


def within(handles: Points, shape: Shape) -> Points:
    """Handles moved onto the photograph, where they can be reached."""
    return handles.clip(0, np.subtract(shape, 1))


def line_matrix(count: int) -> Doubles:
    """The matrix from handles to points along their curve, beginning at the first handle."""
    samples = math.ceil(_LINE_SAMPLES / count) | 1  # An odd number has one at each handle.
    from_control_points = np.roll(basis_matrix(count, samples), -(samples // 2), axis=0)
    return np.asarray(from_control_points @ np.linalg.inv(basis_matrix(count, 1)))


def curve_round(piece: Outline) -> Spline:
    """A curve with as few points as follow a piece well."""
    if piece.area < LEAST_AREA:
        raise ParameterError("There is no piece here that is large enough for a curve.")
    for count in _POINT_COUNTS:
        curve = simple_curve(piece, count)
        drawn = curve.outline(piece.shape)
        both = drawn.overlap(piece)
        if both >= _GOOD_FIT * (drawn.area + piece.area - both):
            break
    return curve


class PhotoSnake:
    """The snake on one photograph. It keeps the features, so a snap only trains and descends."""

    def __init__(self, photo: Photo) -> None:
        planes, valid = photo.resized(bounded_shape(photo.shape, _WORKING_SIDE))
        self._small = Photo.from_array(planes, 0).restricted(valid)
        self._shape = photo.shape
        self._by_bank: dict[str, Landscape] = {}

    def snap(self, sketch: Sketch) -> Points | None:
        """The handles after a descent, or None if the curve is at rest."""
        landscape = self._landscape(sketch)
        handles = sketch.handles
        for _ in range(_ROUNDS_WITH_PINS if sketch.pinned else 1):
            fit = landscape.optimize(self._shrunk(through(handles)), pinned=sketch.pinned)
            if len(fit.path) == 1:
                break
            curve = fit.curve.rescaled(self._small.shape, self._shape)
            moved = within(handles_of(curve), self._shape)
            moved[sketch.pinned] = sketch.handles[sketch.pinned]
            if through(moved).crosses_itself():
                break
            handles = moved
        return None if handles is sketch.handles else handles

    def projection(self, sketch: Sketch) -> Grey:
        """What the snake sees: white is like the lesion, and black like the skin."""
        return np.asarray(255 * self._landscape(sketch).projected.clip(0, 1), np.uint8)

    def _landscape(self, sketch: Sketch) -> Landscape:
        """Trained on this sketch alone, whatever other requests are under way."""
        start = self._shrunk(sketch.curve)
        if start.outline(self._small.shape).area < LEAST_AREA:
            raise ParameterError("The curve is too small for the snake. Use a box, or the brush.")
        regions: Any = [self._shrunk(each).to_mask(self._small.shape) for each in sketch.regions]
        regions = regions or None
        try:
            if sketch.bank not in self._by_bank:
                snake = Snake(bank=sketch.bank, smoothness=_SMOOTHNESS)
                hints = Hints(start, regions=regions)
                self._by_bank[sketch.bank] = snake.landscape(self._small, hints)
            return self._by_bank[sketch.bank].retrained(start, regions=regions)
        except TooFewPixelsError as error:
            remedy = "Make the regions larger" if regions else "Place the regions yourself (R)"
            raise ParameterError(
                f"The snake has too little lesion or skin to learn from. {remedy}."
            ) from error

    def _shrunk(self, curve: Spline) -> Spline:
        return curve.rescaled(self._shape, self._small.shape)
