"""Storage that fails, is slow, or holds things that are no files."""

import errno
import functools
import http.server
import os
import threading

import pytest

from lesionfast import LesionfastError, segment_files
from lesionfast.files import storage
from lesionfast.samples import draw_lesion
from tests.containers import WRITERS, write_container
from tests.helpers import encoded, manifest, masks_in


def test_a_failure_is_not_a_missing_file(gate, bucket):
    bucket.pipe("skin/in/a.jpg", b"data")
    assert storage.stamp("s3://skin/in/b.jpg") is None
    assert list(storage.walk("s3://skin/elsewhere")) == []
    gate.failing = "skin"
    for ask in (storage.stamp, storage.read, storage.is_folder, storage.remove, storage.matches):
        with pytest.raises(storage.StorageError, match=r"s3://skin/in/a\.jpg: the storage failed"):
            ask("s3://skin/in/a.jpg")
    with pytest.raises(storage.StorageError):
        list(storage.walk("s3://skin/in"))
    with pytest.raises(storage.StorageError):
        storage.stamp("s3://skin/a.zip::a.jpg")


def test_a_photograph_out_of_reach_fails_alone_and_is_done_later(gate, bucket, photos, tmp_path):
    bucket.put(f"{photos}/", "skin/in/", recursive=True)
    gate.failing = "ISIC_0000001"
    assert segment_files("s3://skin/in", tmp_path / "out").failed == 1
    assert "the storage failed" in manifest(tmp_path / "out")["ISIC_0000001.jpg"]["error"]
    gate.failing = None
    summary = segment_files("s3://skin/in", tmp_path / "out")
    assert (summary.segmented, summary.already_done) == (1, 2)


def test_missing_credentials_are_named(gate, run, photos, tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    for source, output in (("s3://skin/in", tmp_path / "out"), (photos, "s3://skin/out")):
        done = run("segment", source, "-o", output)
        assert (done.exit_code, "credentials" in done.stderr) == (2, True)


def test_a_web_server_that_fails_has_not_lost_the_file():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(int(self.path.strip("/")))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        assert storage.stamp(f"{address}/404") is None
        with pytest.raises(storage.StorageError, match="503"):
            storage.stamp(f"{address}/503")
        server.shutdown()


def test_a_failing_disk_has_not_lost_the_file(monkeypatch):
    def stale(name):
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))

    with pytest.raises(storage.StorageError), monkeypatch.context() as patch:  # noqa: PT012
        patch.setattr(os, "stat", stale)
        storage.stamp("/mount/a.jpg")


@functools.cache
def photographs(kind):
    images = (draw_lesion(seed, (200, 300)).image for seed in range(8))
    return {f"{seed}.{kind}": encoded(image, kind, quality=95) for seed, image in enumerate(images)}


@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_a_zip_on_s3_is_fetched_once(gate, bucket, kind, tmp_path):
    archive = write_container(tmp_path / "set.zip", photographs(kind))
    bucket.put(str(archive), "skin/set.zip")
    gate.bytes_sent = 0
    assert segment_files("s3://skin/set.zip", tmp_path / "out", workers=3).segmented == 8
    assert 1 <= gate.bytes_sent / archive.stat().st_size < 1.1


def test_every_container_is_read_from_s3(bucket, tmp_path):
    files = {name.replace("jpeg", "jpg"): data for name, data in photographs("jpeg").items()}
    for kind in WRITERS:
        bucket.put(str(write_container(tmp_path / f"set.{kind}", files)), f"skin/set.{kind}")
        assert segment_files(f"s3://skin/set.{kind}", tmp_path / kind).segmented == 8
        assert masks_in(tmp_path / kind) == masks_in(tmp_path / "zip")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs named pipes")
@pytest.mark.parametrize(
    "name", ["pipe", "pipe.png", "pipe.txt", *(f"a.{kind}" for kind in WRITERS)]
)
def test_a_named_pipe_is_never_waited_for(name, photos, tmp_path):
    os.mkfifo(photos / name)
    assert segment_files(photos, tmp_path / "out").segmented == 3
    try:
        segment_files(photos / name, tmp_path / "named")
        cause = manifest(tmp_path / "named")[name]["error"]
    except (LesionfastError, OSError) as error:
        cause = str(error)
    assert "not a regular file" in cause
