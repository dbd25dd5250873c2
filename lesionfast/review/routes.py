"""What the page asks about the queue and its images, and the decisions that it sends."""

import functools
from pathlib import PurePosixPath
from typing import Any

import flask

from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.methods.catalogue import METHOD_NAMES
from lesionfast.review import wire
from lesionfast.review.pictures import encode_thumbnail, photograph_of
from lesionfast.review.queue import Filters
from lesionfast.review.session import ReviewSession

#: Python would otherwise ask the system, and some Windows registries call scripts plain text.
_MIME_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_THUMBNAILS_KEPT = 1000

routes = flask.Blueprint("queue", __name__)


def current_session() -> ReviewSession:
    """The run that this server shows."""
    session: ReviewSession = flask.current_app.config["REVIEW_SESSION"]
    return session


def sent() -> dict[str, Any]:
    """The request's JSON."""
    return wire.read_object(flask.request.json)


@routes.get("/")
@routes.get("/static/<path:name>")
def static_file(name: str = "index.html") -> flask.Response:
    mimetype = _MIME_TYPES.get(PurePosixPath(name).suffix) or flask.abort(404)
    return flask.send_from_directory("static", name, mimetype=mimetype)


@routes.get("/choices")
def choices() -> dict[str, Any]:
    with current_session().reading() as queue:
        return {"flags": queue.flags(), "methods": METHOD_NAMES}


@routes.get("/queue")
def matches() -> dict[str, Any]:
    filters = Filters(*(flask.request.args.get(name, "") for name in Filters._fields))
    with current_session().reading() as queue:
        entries = queue.matching(filters)
        counts = dict(queue.counts)
    open_places = (place for place, entry in enumerate(entries) if entry.status == "open")
    return {"ids": [entry.id for entry in entries], "first": next(open_places, 0), "counts": counts}


@routes.get("/entries")
def entries() -> list[Any]:
    with current_session().reading() as queue:
        numbers = flask.request.args.getlist("id", int)
        return [_entry(number) for number in numbers if number in queue.entries]


@routes.get("/images/<int:number>")
def details(number: int) -> dict[str, Any]:
    session = current_session()
    # The version is taken first, so that a change while the mask is read leads to a conflict.
    entry = _entry(number)
    try:
        record = session.usable(number)
        history = session.history(record)
    except ImageError as error:
        return {"entry": entry, "problem": str(error)}
    drawing = {
        "shape": record.shape,
        "orientation": record.orientation or 1,
        "history": [wire.write_drawing(each) for each in history],
    }
    notice = None
    with session.reading():
        if not session.revisions(record) and session.reviews.has_correction_at(record.source):
            notice = "The photograph has changed. Its old correction is kept, but not used."
    return {"entry": entry, "drawing": drawing, "notice": notice}


@routes.get("/images/<int:number>/thumbnail")
def thumbnail(number: int) -> flask.Response:
    return flask.Response(thumbnail_of(current_session(), number), mimetype="image/jpeg")


@routes.get("/images/<int:number>/picture")
@routes.get("/images/<int:number>/picture/<int(min=1):side>")
def picture(number: int, side: int | None = None) -> flask.Response:
    photograph = photograph_of(current_session().usable(number))
    return flask.Response(photograph.picture(side), mimetype="image/jpeg")


@routes.post("/decisions")
def decide() -> dict[str, Any]:
    session = current_session()
    listed = sent().get("decisions")
    if not isinstance(listed, list):
        raise ParameterError("decisions must be a list")
    decisions = []
    for each in map(wire.read_object, listed):
        record = session.record(wire.read_whole(each.get("id"), "id", 0, 2**53))
        decisions.append(wire.read_decision(each, record.shape))
    # The versions in the reply must be those of these decisions, and not of another tab's.
    with session.reading():
        outcomes = [
            {"entry": _entry(decision.id), **outcome._asdict()}
            for decision, outcome in zip(decisions, session.decide(decisions), strict=True)
        ]
    notices = session.take_notices()
    with session.reading() as queue:
        return {"outcomes": outcomes, "counts": dict(queue.counts), "notice": " ".join(notices[:2])}


def thumbnail_of(session: ReviewSession, number: int) -> bytes:
    """An image's small overlay, as a JPEG."""
    return _thumbnail(session, number, session.version(session.usable(number)))


@functools.lru_cache(maxsize=_THUMBNAILS_KEPT)
def _thumbnail(session: ReviewSession, number: int, _version: str) -> bytes:
    record = session.record(number)
    return encode_thumbnail(record, session.stored_mask(record))


def _entry(number: int) -> dict[str, Any]:
    session = current_session()
    with session.reading() as queue:
        version = session.version(session.record(number))
        entry = queue.entries[number]
        return {
            "id": number,
            "image": entry.image,
            "label": queue.label(entry.image),
            "confidence": entry.confidence,
            "flags": entry.flags.split(),
            "status": entry.status,
            "version": version,
        }
