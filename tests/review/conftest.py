import contextlib
import functools
import threading

import pytest

from lesionfast import segment_files
from lesionfast.batch.folder import RunFolder
from lesionfast.review.queue import id_of
from lesionfast.review.server import create_app
from lesionfast.review.session import ReviewSession
from lesionfast.samples import draw_lesion
from tests.helpers import encoded
from tests.review.driving import Tab


@functools.cache
def _jpeg(seed):
    return encoded(draw_lesion(seed, (240, 320), centre=(0.5, 0.4), radius=0.2).image, "JPEG")


@pytest.fixture
def make_run(tmp_path):
    """From names to a run of photographs of 240 rows and 320 columns, with a lesion at 120, 128."""

    def make(*names):
        for index, name in enumerate(names):
            (photo := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            photo.write_bytes(_jpeg(index % 4))
        segment_files(tmp_path / "in", tmp_path / "out", workers=1)
        return tmp_path / "out"

    return make


@pytest.fixture
def out(make_run):
    return make_run("a.jpg", "b.jpg", "c.jpg", "d.jpg")


@pytest.fixture
def serve():
    """From a run to its page's address. The server is a thread, for a quick start."""
    from werkzeug.serving import make_server

    with contextlib.ExitStack() as stack:

        def start(out):
            app = create_app(ReviewSession(RunFolder(str(out))), "token")
            server = make_server("127.0.0.1", 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}/token/"

        yield start


@pytest.fixture(params=[1, pytest.param(2, marks=pytest.mark.long)], ids="ratio{}".format)
def visit(browser, request):
    """From an address to a tab, in the order of names. A script that throws fails the test."""
    thrown = []
    window = {"width": 1100, "height": 700}
    with browser.new_context(viewport=window, device_scale_factor=request.param) as context:
        context.on("weberror", lambda error: thrown.append(error.error))
        yield lambda address, filters="order=name": Tab(context.new_page(), f"{address}#{filters}")
    assert not thrown


@pytest.fixture
def tab(visit, serve, out):
    return visit(serve(out), f"order=name&image={id_of('a.jpg')}")
