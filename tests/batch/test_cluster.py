"""A real scheduler, workers and S3 server, all on loopback."""

import contextlib
import socket
import subprocess
import sys

import distributed
import fsspec
import pytest
from moto.server import ThreadedMotoServer

from lesionfast import segment_files
from tests.helpers import manifest, many_photos, masks_in, start, wait_for


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    system = fsspec.filesystem("s3", skip_instance_cache=True, use_listings_cache=False)
    system.mkdir("skin")
    yield system
    server.stop()


@pytest.fixture
def cluster(bucket):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:

        def dask(*words):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "dask", *words, *local])
            )
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_worker_killed_mid_run_changes_no_mask(bucket, cluster, tmp_path):
    (address, workers), photos = cluster, many_photos(tmp_path / "in", 80)
    bucket.put(f"{photos}/", "skin/in/", recursive=True)
    process = start(
        "segment", "s3://skin/in", "-o", "s3://skin/out", "--scheduler", address, "--coco"
    )
    wait_for(lambda: len(bucket.find("skin/out/masks")) >= 5 or process.poll() is not None)
    assert len(bucket.find("skin/out/masks")) < 80
    workers[0].kill()
    assert process.wait(120) == 0
    bucket.get("skin/out/", f"{tmp_path}/remote/", recursive=True)
    segment_files(photos, tmp_path / "local")
    assert masks_in(tmp_path / "remote") == masks_in(tmp_path / "local")
    assert list(manifest(tmp_path / "remote")) == list(manifest(tmp_path / "local"))
    assert segment_files("s3://skin/in/*.jpg", "s3://skin/out").already_done == 80
