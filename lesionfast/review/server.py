"""The review page's server. It answers only this machine, and only whoever has its token."""

import contextlib
import html
import logging
import secrets
from collections.abc import Iterator
from typing import Any

import flask
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from lesionfast.batch.folder import RunFolder
from lesionfast.core.errors import LesionfastError
from lesionfast.review import routes, tool_routes
from lesionfast.review.address import address_of
from lesionfast.review.session import ReviewSession, UnknownImageError

#: Room for a mask of a million runs, where a lesion at 12 MP has three thousand.
MAX_REQUEST_BYTES = 1 << 24
#: A browser opens as many connections.
_THREADS = 6
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # Photographs of patients stay out of the browser's disk cache.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ERROR_PAGE = '<!doctype html><meta charset="utf-8"><title>lesionfast review</title><p>{}</p>'


@contextlib.contextmanager
def serving(folder: RunFolder, port: int | None = None) -> Iterator[tuple[str, Any]]:
    """The page's address, and a server to `run`.

    Without a port, it takes the run's own or, if that is in use, any free one.
    """
    token, own_port = address_of(folder.root)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Thumbnails do queue.
    with contextlib.closing(ReviewSession(folder)) as session:
        app = create_app(session, token)
        try:
            server = _listen(app, own_port if port is None else port)
        except OSError:
            if port is not None:
                raise
            server = _listen(app, 0)
        with contextlib.closing(server):
            yield f"http://127.0.0.1:{server.effective_port}/{token}/", server


def create_app(session: ReviewSession, token: str) -> flask.Flask:
    """The token is the first part of every path."""
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(REVIEW_SESSION=session, TOKEN=token)
    for module in (routes, tool_routes):
        app.register_blueprint(module.routes, url_prefix="/<token>")
    app.before_request(_guard)
    app.after_request(_protect)
    for kind in (HTTPException, LesionfastError, OSError):
        app.register_error_handler(kind, _explain)
    return app


def _listen(app: flask.Flask, port: int) -> Any:
    return create_server(
        app, host="127.0.0.1", port=port, threads=_THREADS, max_request_body_size=MAX_REQUEST_BYTES
    )


def _guard() -> None:
    request = flask.request
    given = request.path.split("/")[1].encode(errors="replace")
    (request.view_args or {}).pop("token", None)
    if not (
        secrets.compare_digest(given, flask.current_app.config["TOKEN"].encode())
        and request.host.partition(":")[0] in ("127.0.0.1", "localhost")
        and request.origin in (None, f"http://{request.host}")
    ):
        flask.abort(
            403, "This address is not the review's. Open the one that lesionfast review printed."
        )


def _protect(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _explain(error: Exception) -> tuple[str | dict[str, str], int]:
    """As JSON for the page's script, and as a page for the address bar."""
    if isinstance(error, HTTPException):
        message = error.description or error.name
        status = error.code or 500
    else:
        message = str(error)
        status = 404 if isinstance(error, UnknownImageError) else 422
    if "text/html" in flask.request.headers.get("Accept", ""):
        return _ERROR_PAGE.format(html.escape(message)), status
    return {"error": message}, status
