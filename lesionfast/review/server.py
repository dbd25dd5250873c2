"""The review page's server. It answers only this machine, and only whoever has its token."""

import contextlib
import logging
import math
import mimetypes
import secrets
from collections.abc import Iterator
from typing import Any

import flask
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.records import Record
from lesionfast.batch.reviews import Verdict
from lesionfast.core.errors import LesionfastError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.files.images import open_photo
from lesionfast.files.masks import read_outline
from lesionfast.files.overlays import encode_overlay
from lesionfast.methods.catalogue import METHOD_NAMES
from lesionfast.ops.spline import basis_matrix
from lesionfast.review import editor
from lesionfast.review.editor import Editor, Sketch
from lesionfast.review.session import (
    ConflictError,
    Correction,
    ReviewSession,
    UnknownImageError,
    obstacle_to_review,
)
from lesionfast.segmentation import segment

MAX_REQUEST_BYTES = 1 << 16
_CURVE_SAMPLES = 384
_THUMBNAIL_SIDE = 128
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # Photographs of patients stay out of the browser's disk cache.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
#: Python asks the Windows registry for these, where a script is often plain text and so never runs.
_MIME_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_STATUSES: dict[type, int] = {UnknownImageError: 404, ConflictError: 409}
_VERDICTS: dict[str, Verdict | None] = {"reject": "rejected", "revert": None}

routes = flask.Blueprint("review", __name__, static_folder="static")


@contextlib.contextmanager
def serving(folder: RunFolder, port: int) -> Iterator[tuple[str, Any]]:
    """The page's address, and a server to `run`. The token is the first part of every path."""
    token, app = secrets.token_urlsafe(24), flask.Flask(__name__, static_folder=None)
    app.register_blueprint(routes, url_prefix="/<token>")
    for extension, mime_type in _MIME_TYPES.items():
        mimetypes.add_type(mime_type, extension)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Thumbnails do queue.
    with contextlib.closing(ReviewSession(folder)) as session:
        app.config.update(REVIEW_SESSION=session, TOKEN=token)
        server: Any = create_server(
            app, host="127.0.0.1", port=port, threads=6, max_request_body_size=MAX_REQUEST_BYTES
        )
        with contextlib.closing(server):
            yield f"http://127.0.0.1:{server.effective_port}/{token}/", server


@routes.before_app_request
def _guard() -> None:
    request = flask.request
    given = request.path.split("/")[1].encode(errors="replace")
    (request.view_args or {}).pop("token", None)
    if not (
        secrets.compare_digest(given, flask.current_app.config["TOKEN"].encode())
        and request.host.partition(":")[0] in ("127.0.0.1", "localhost")
        and request.origin in (None, f"http://{request.host}")
    ):
        flask.abort(403, "Open the address that lesionfast review printed.")


@routes.after_app_request
def _protect(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


@routes.app_errorhandler(HTTPException)
@routes.app_errorhandler(LesionfastError)
@routes.app_errorhandler(OSError)
def _explain(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    return {"error": str(error)}, _STATUSES.get(type(error), 422)


def _session() -> ReviewSession:
    session: ReviewSession = flask.current_app.config["REVIEW_SESSION"]
    return session


def _usable(number: int) -> Record:
    if obstacle := obstacle_to_review(record := _session().record(number)):
        raise ParameterError(obstacle)
    return record


def _editor(number: int) -> Editor:
    return editor.editor_for((record := _usable(number)).source, str(record.stamp))


def _outline(record: Record) -> Outline:
    return read_outline(_session().folder / str(record.mask))


def _sent() -> dict[str, Any]:
    return sent if isinstance(sent := flask.request.json, dict) else flask.abort(400)


@routes.get("/")
def page() -> flask.Response:
    return routes.send_static_file("index.html")


@routes.get("/queue")
def queue() -> dict[str, Any]:
    filters = (flask.request.args.get(name, "") for name in ("status", "flag"))
    return _session().queue(*filters) | {"methods": METHOD_NAMES}


@routes.get("/entries")
def entries() -> list[Any]:
    return [_session().entry(number)._asdict() for number in flask.request.args.getlist("id", int)]


@routes.get(f"/basis/<int(min=3, max={editor.MAX_POINTS}):count>")
def basis(count: int) -> list[Any]:
    return list(basis_matrix(count, math.ceil(_CURVE_SAMPLES / count)).round(9).tolist())


@routes.post("/circle")
def circle() -> list[Any]:
    return list(editor.circle(_sent().get("circle")).control_points.tolist())


@routes.get("/images/<int:number>")
def details(number: int) -> dict[str, Any]:
    session, record = _session(), _session().record(number)
    about = {
        "id": number,
        "entry": session.entry(number)._asdict(),
        "counts": session.counts(),
        "version": session.version(record),
        "notice": (obstacle := obstacle_to_review(record)),
        "drawing": None,
    }
    if obstacle:
        return about
    outline, revisions = _outline(record), session.revisions(record)
    if not revisions and session.reviews.has_correction_at(record.source):
        about["notice"] = "The photograph has changed. Its old correction is kept, but not used."
    curves = [
        {"points": each.control_points, "pinned": each.pinned}
        for each in revisions
        if each.control_points
    ]
    if not (revisions and revisions[-1].control_points):
        curves.append({"points": editor.curve_round(outline).control_points.tolist(), "pinned": []})
    drawing = {"shape": outline.shape, "orientation": record.orientation}
    return about | {"drawing": drawing | {"contour": outline.contour().tolist(), "curves": curves}}


@routes.get("/images/<int:number>/thumbnail")
def thumbnail(number: int) -> flask.Response:
    photo = open_photo((record := _usable(number)).source)
    return flask.Response(
        encode_overlay(photo, _outline(record), _THUMBNAIL_SIDE), mimetype="image/jpeg"
    )


@routes.get("/images/<int:number>/<any(preview, full):size>")
def picture(number: int, size: str) -> flask.Response:
    side = editor.PREVIEW_SIDE if size == "preview" else None
    return flask.Response(editor.picture(_usable(number).source, side), mimetype="image/jpeg")


@routes.post("/images/<int:number>/start")
def start(number: int) -> list[Any]:
    outline = segment(_usable(number).source, _sent().get("method")).outline
    if not outline.area:
        raise ParameterError("That method finds nothing here")
    return list(editor.curve_round(outline).control_points.tolist())


@routes.post("/images/<int:number>/snap")
def snap(number: int) -> list[Any]:
    return list(_editor(number).snap(Sketch.from_json(_sent())).control_points.tolist())


@routes.post("/images/<int:number>/projection")
def projection(number: int) -> flask.Response:
    return flask.Response(
        _editor(number).projection(Sketch.from_json(_sent())), mimetype="image/png"
    )


@routes.post("/images/<int:number>/<any(accept, reject, correct, clear, revert):decision>")
def decide(number: int, decision: str) -> dict[str, Any]:
    correction = Correction(None, []) if decision == "clear" else None
    if decision == "correct":
        correction = Correction((sketch := Sketch.from_json(_sent())).curve, sketch.pinned)
    verdict = _VERDICTS.get(decision, "accepted")
    _session().decide(number, str(_sent().get("version")), verdict, correction)
    return details(number)
