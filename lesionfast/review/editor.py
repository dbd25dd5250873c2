"""What the page asks about one photograph: its pictures, curves to start from, and snaps."""

import functools
import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape
from lesionfast.core.types import Mask, Shape
from lesionfast.files.images import open_photo
from lesionfast.methods.base import Hints
from lesionfast.methods.snake.energy import LEAST_AREA
from lesionfast.methods.snake.landscape import Landscape
from lesionfast.methods.snake.method import Snake
from lesionfast.methods.snake.starts import simple_curve
from lesionfast.ops.spline import Spline

MAX_POINTS = 64
PREVIEW_SIDE = 1200
_WORKING_SIDE = 512
#: Without it, the curve would reach a pinned point by a thin spike.
_SMOOTHNESS = 0.03
_GOOD_FIT = 0.965


@dataclass(frozen=True)
class Sketch:
    """What the page has drawn, in the photograph's rows and columns."""

    curve: Spline
    pinned: list[int]
    bank: Any
    #: Circles on the lesion and on the skin; or none, for the usual rings.
    regions: list[Spline]

    @classmethod
    def from_json(cls, sent: dict[str, Any]) -> Self:
        curve, pinned, regions = (
            Spline(sent.get("points", ())),
            sent.get("pinned", []),
            sent.get("regions") or [],
        )
        check_range("the number of points", len(curve), 3, MAX_POINTS)
        if not (isinstance(pinned, list) and isinstance(regions, list) and len(regions) in (0, 2)):
            raise ParameterError("pinned must be a list, and regions a pair")
        for index in pinned:
            check_range("a pinned point", index, 0, len(curve) - 1, whole=True)
        return cls(
            curve, pinned, Snake(bank=sent.get("bank", "auto")).bank, list(map(circle, regions))
        )


def circle(sent: Any) -> Spline:
    if not (isinstance(sent, list) and len(sent) == 3):
        raise ParameterError("a circle is a row, a column and a radius")
    for number in sent:
        check_range("a circle's place and radius", number, -1e5, 1e5)
    return Spline.ellipse(sent[:2], sent[2], control_points=8)


def curve_round(outline: Outline) -> Spline:
    """With as few points as follow the outline well; a centred circle if there is none."""
    if outline.heaviest_piece().area < LEAST_AREA:
        return Snake().centred_circle(outline.shape)
    for count in (8, 12, 16, 24):
        drawn = (curve := simple_curve(outline, count)).outline(outline.shape)
        if (both := drawn.overlap(outline)) >= _GOOD_FIT * (drawn.area + outline.area - both):
            break
    return curve


class Editor:
    """Keeps a photograph's features, so that a snap only trains and descends."""

    def __init__(self, source: str) -> None:
        photo = open_photo(source)
        planes, valid = photo.resized(bounded_shape(photo.shape, _WORKING_SIDE))
        self._small, self._shape = Photo.from_array(planes, 0).restricted(valid), photo.shape
        self._prepared: dict[str, Landscape] = {}

    def snap(self, sketch: Sketch) -> Spline:
        fit = self._landscape(sketch).optimize(pinned=sketch.pinned)
        if len(fit.path) == 1:
            return sketch.curve
        points = fit.curve.rescaled(self._small.shape, self._shape).control_points.copy()
        points[sketch.pinned] = sketch.curve.control_points[sketch.pinned]  # Unrounded.
        return Spline(points)

    def projection(self, sketch: Sketch) -> bytes:
        """What the snake sees, as a PNG: white is like the lesion, and black like the skin."""
        levels = (255 * self._landscape(sketch).projected.clip(0, 1)).astype(np.uint8)
        Image.fromarray(levels).save(file := io.BytesIO(), "PNG", compress_level=1)
        return file.getvalue()

    def _landscape(self, sketch: Sketch) -> Landscape:
        start, regions = self._scaled(sketch.curve), None
        if sketch.regions:
            regions = self._mask(sketch.regions[0]), self._mask(sketch.regions[1])
        if prepared := self._prepared.get(sketch.bank):
            return prepared.retrained(start, regions=regions)
        landscape = Snake(bank=sketch.bank, smoothness=_SMOOTHNESS).landscape(
            self._small, Hints(start, regions=regions)
        )
        return self._prepared.setdefault(sketch.bank, landscape)

    def _scaled(self, curve: Spline) -> Spline:
        return curve.rescaled(self._shape, self._small.shape)

    def _mask(self, curve: Spline) -> Mask:
        return self._scaled(curve).to_mask(self._small.shape)


@functools.lru_cache(maxsize=4)
def editor_for(source: str, _stamp: object) -> Editor:
    return Editor(source)


def picture(source: str, side: int | None) -> bytes:
    """A JPEG in stored order with no tags, so that the page turns it together with the outline."""
    photo = open_photo(source)
    shape: Shape = bounded_shape(photo.shape, side)
    photo = photo if shape == photo.shape else Photo.from_array(photo.resized(shape)[0], 0)
    Image.fromarray(photo.rows(0, shape[0])).save(
        file := io.BytesIO(), "JPEG", quality=92, subsampling=0
    )
    return file.getvalue()
