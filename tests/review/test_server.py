import http.client
import json
import os
import stat
from pathlib import Path
from urllib.parse import urlsplit

import click
import pytest
from PIL import Image

from lesionfast.batch.folder import RunFolder
from lesionfast.review.address import address_of
from lesionfast.review.queue import id_of
from lesionfast.review.server import MAX_REQUEST_BYTES, serving
from tests.helpers import reviewing

NUMBER = id_of("a.jpg")
IMAGE = f"images/{NUMBER}"
SQUARE = [[80, 90], [80, 170], [160, 170], [160, 90]]


def ask(address, path, body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    headers["Content-Type"] = "application/json"
    method = "POST" if body else "GET"
    connection.request(method, parts.path + path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_photographs_are_segmented_first_and_only_the_page_is_answered(photos, tmp_path):
    with reviewing(photos, cwd=tmp_path) as (_, address):
        assert address.startswith("http://127.0.0.1:")
        root = address.rsplit("/", 2)[0]
        too_long = {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
        answers = [
            (403, ask(root + "/", "")),
            (403, ask(root + "/guess/", "static/main.js")),
            (403, ask(address, "queue", Host="example.org")),
            (403, ask(address, "decisions", {"decisions": []}, Origin="http://localhost:1")),
            (404, ask(address, "images/3/picture")),
            (404, ask(address, "static/../server.py")),
            (413, ask(address, "decisions", {"decisions": []}, **too_long)),
        ]
        assert [status for _, (status, _) in answers] == [expected for expected, _ in answers]
        assert len(json.loads(ask(address, "queue")[1])["ids"]) == 3
    assert (tmp_path / "photos-review/manifest.csv").exists()


def test_bad_requests_get_an_error_and_store_nothing(out, serve):
    address = serve(out)
    version = json.loads(ask(address, IMAGE)[1])["entry"]["version"]
    accept = {"id": NUMBER, "version": version, "kind": "accept"}
    odd = [None, "x", [[1], 2], [1e99, 0, 0], {}, [1]]
    requests = [
        (f"{IMAGE}/fill", {"points": [[0, 0], [80, 80], [0, 80], [80, 0]]}),
        (f"{IMAGE}/snap", {"points": SQUARE, "pinned": [9]}),
        (f"{IMAGE}/snap", {"points": SQUARE, "bank": "other"}),
        (f"{IMAGE}/curve", {"mask": []}),
        *((f"{IMAGE}/add", {"mask": [], key: each}) for key in ("point", "box") for each in odd),
        *((f"{IMAGE}/curve", {"mask": [], "circle": each}) for each in odd),
        *((f"{IMAGE}/adjust", {"mask": [], "direction": 1, "series": each}) for each in odd),
        *(
            ("decisions", {"decisions": [accept | {key: each}]})
            for key in ("id", "kind", "mask", "revisions")
            for each in odd
        ),
    ]
    for path, body in requests:
        assert ask(address, path, body)[0] == 422, (path, body)
    _, reply = ask(address, "decisions", {"decisions": [accept | {"version": "old"}]})
    assert "changed in another tab" in json.loads(reply)["outcomes"][0]["error"]
    assert not (out / "corrections").exists()


def test_a_photograph_that_changed_or_moved_is_named(out, serve):
    address, photo = serve(out), out.parent / "in/a.jpg"
    os.utime(photo, (1, 1))
    assert "drawing" in json.loads(ask(address, IMAGE)[1])
    Image.open(photo).rotate(180).save(photo)
    assert "has changed" in json.loads(ask(address, IMAGE)[1])["problem"]
    photo.unlink()
    assert "has moved" in json.loads(ask(address, IMAGE)[1])["problem"]


@pytest.mark.skipif(os.name != "posix", reason="it reads permissions")
def test_each_run_and_user_has_a_token_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(click, "get_app_dir", lambda name: tmp_path / name)
    first = address_of("one")
    assert address_of("./one") == first
    assert address_of("other").token != first.token
    key = Path(tmp_path, "lesionfast/review-key")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    key.unlink()
    assert address_of("one").token != first.token


def test_a_second_server_on_a_run_takes_another_port(out):
    with serving(RunFolder(str(out))) as (first, _), serving(RunFolder(str(out))) as (second, _):
        assert urlsplit(first).port != urlsplit(second).port
