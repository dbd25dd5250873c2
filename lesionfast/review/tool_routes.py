"""The editor's tools. Each request brings the mask along, so a restart of the server loses none."""

from typing import Any

import flask

from lesionfast.core.errors import ParameterError
from lesionfast.core.outline import Outline
from lesionfast.methods.catalogue import resolve
from lesionfast.ops.spline import Spline
from lesionfast.review import curves, pieces, wire
from lesionfast.review.algebra import without
from lesionfast.review.pictures import OpenPhotograph, encode_projection, photograph_of
from lesionfast.review.routes import current_session, sent
from lesionfast.segmentation import segment_photo

routes = flask.Blueprint("tools", __name__)


@routes.post("/images/<int:number>/add")
def add(number: int) -> list[int]:
    photo = _photograph(number).photo
    mask = _sent_mask(number)
    if "box" in sent():
        added = pieces.add_in(photo, mask, wire.read_box(sent()["box"], mask.shape))
    else:
        added = pieces.add_at(photo, mask, wire.read_pixel(sent().get("point"), mask.shape))
    return wire.write_mask(added)


@routes.post("/images/<int:number>/remove")
def remove(number: int) -> list[int]:
    mask = _sent_mask(number)
    if "box" in sent():
        rest = pieces.remove_in(mask, wire.read_box(sent()["box"], mask.shape))
    else:
        rest = pieces.remove_at(mask, wire.read_pixel(sent().get("point"), mask.shape))
    return wire.write_mask(rest)


@routes.post("/images/<int:number>/adjust")
def adjust(number: int) -> dict[str, Any]:
    """A series of steps on one piece starts from its first mask each time, and so loses nothing."""
    mask = _sent_mask(number)
    piece = _chosen_piece(mask, sent())
    direction = wire.read_whole(sent().get("direction"), "direction", -1, 1)
    series = wire.read_object(sent().get("series"))
    steps = wire.read_whole(series.get("steps"), "steps", -pieces.MOST_STEPS, pieces.MOST_STEPS)
    base = wire.read_mask(series.get("base"), mask.shape)
    base_piece = _chosen_piece(base, series)
    continues = piece.overlap(base_piece) > 0
    if continues:
        adjusted = pieces.adjust(base, base_piece, steps + direction)
    else:
        adjusted = pieces.adjust(mask, piece, direction)
    return {"mask": wire.write_mask(adjusted), "continues": continues}


@routes.post("/images/<int:number>/curve")
def curve(number: int) -> dict[str, Any]:
    """A circle, another method's outline or a piece, as a curve for the piece under it."""
    mask = _sent_mask(number)
    if "circle" in sent() or "method" in sent():
        made = wire.read_circle(sent()["circle"]) if "circle" in sent() else _method_curve(number)
        piece = pieces.piece_under(mask, wire.read_pixel(made.centroid, mask.shape))
    else:
        piece = _chosen_piece(mask, sent())
        made = curves.curve_round(piece)
    handles = curves.within(curves.handles_of(made), mask.shape)
    return wire.write_curve(handles, without(mask, piece))


@routes.get(f"/basis/<int(min=3, max={curves.MOST_POINTS}):count>")
def basis(count: int) -> list[Any]:
    return list(curves.line_matrix(count).round(7).tolist())


@routes.post("/images/<int:number>/snap")
def snap(number: int) -> flask.Response:
    handles = _photograph(number).snake.snap(wire.read_sketch(sent()))
    return flask.jsonify(None if handles is None else handles.tolist())


@routes.post("/images/<int:number>/projection")
def projection(number: int) -> flask.Response:
    levels = _photograph(number).snake.projection(wire.read_sketch(sent()))
    return flask.Response(encode_projection(levels), mimetype="image/png")


@routes.post("/images/<int:number>/fill")
def fill(number: int) -> list[int]:
    inside = wire.read_sketch(sent()).curve.outline(current_session().usable(number).shape)
    if not inside.area:
        raise ParameterError("The curve holds no pixel. Drag its points apart.")
    return wire.write_mask(inside)


def _photograph(number: int) -> OpenPhotograph:
    return photograph_of(current_session().usable(number))


def _method_curve(number: int) -> Spline:
    found = segment_photo(_photograph(number).photo, resolve(sent()["method"])).outline
    if not found.area:
        raise ParameterError("That method finds nothing here.")
    return curves.curve_round(found.heaviest_piece())


def _sent_mask(number: int) -> Outline:
    return wire.read_mask(sent().get("mask"), current_session().usable(number).shape)


def _chosen_piece(mask: Outline, choice: dict[str, Any]) -> Outline:
    point = choice.get("point")
    return pieces.nearest_piece(mask, None if point is None else wire.read_pixel(point, mask.shape))
