"""A real scheduler, workers and S3 server, all on loopback."""

import contextlib
import logging
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest

from lesionfast import FolderError, segment_files
from tests.containers import WRITERS, write_container
from tests.helpers import manifest, many_photos, masks_in, start, wait_for


class Cluster:
    def __init__(self, stack):
        self._stack = stack
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{port}"
        self._start("scheduler", "--port", str(port))
        self.client = stack.enter_context(distributed.Client(self.address, timeout=120))

    def add_worker(self, *words, **options):
        """The new worker's process and address."""
        before = set(self.client.nthreads())
        process = self._start(
            "worker", self.address, "--nthreads", "1", "--no-nanny", *words, **options
        )
        wait_for(lambda: set(self.client.nthreads()) - before)
        return process, (set(self.client.nthreads()) - before).pop()

    def _start(self, *words, **options):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *words, *local]
        process = self._stack.enter_context(subprocess.Popen(command, **options))
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def cluster(bucket):
    with contextlib.ExitStack() as stack:
        yield Cluster(stack)


@pytest.mark.long
def test_unfit_workers_are_named_and_do_no_work(bucket, cluster, tmp_path, caplog):
    photos = many_photos(tmp_path / "in", 6)
    bucket.put(f"{photos}/", "skin/in/", recursive=True)

    def run(source="s3://skin/in", output="out"):
        return segment_files(source, tmp_path / output, executor=cluster.client)

    with caplog.at_level(logging.WARNING, "lesionfast"), ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        try:
            wait_for(lambda: f"Waiting for a worker to join {cluster.address}" in caplog.text)
            preload = "import lesionfast; lesionfast.__version__ = '0.0.1'"
            _, old = cluster.add_worker("--preload", preload)
            wait_for(lambda: f"{old} gets no work: it has version 0.0.1" in caplog.text, 30)
            with pytest.raises(FolderError, match="no worker of the cluster can do this run"):
                run(output="refused")
            without_keys = {name: text for name, text in os.environ.items() if "_KEY" not in name}
            _, blind = cluster.add_worker(env=without_keys)
            wait_for(lambda: f"{blind} gets no work: it cannot see the files" in caplog.text, 30)
            assert not masks_in(tmp_path / "out")
        finally:
            _, fit = cluster.add_worker()
        assert running.result(120).segmented == 6
    done = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert {address for address, tasks in done.items() if tasks} == {fit}

    files = {path.name: path.read_bytes() for path in photos.iterdir()}
    for kind in WRITERS:
        run(write_container(tmp_path / f"set.{kind}", files), kind)
        assert masks_in(tmp_path / kind) == masks_in(tmp_path / "out")


def test_a_worker_killed_mid_run_changes_no_mask(bucket, cluster, tmp_path):
    address, photos = cluster.address, many_photos(tmp_path / "in", 80)
    segment_files(photos, tmp_path / "local")  # The workers then find the kernels compiled.
    workers = [cluster.add_worker()[0] for _ in range(2)]
    bucket.put(f"{photos}/", "skin/in/", recursive=True)
    process = start(
        "segment", "s3://skin/in", "-o", "s3://skin/out", "--scheduler", address, "--coco"
    )
    wait_for(lambda: len(bucket.find("skin/out/masks")) >= 5 or process.poll() is not None)
    assert len(bucket.find("skin/out/masks")) < 80
    workers[0].kill()
    assert process.wait(120) == 0
    bucket.get("skin/out/", f"{tmp_path}/remote/", recursive=True)
    assert masks_in(tmp_path / "remote") == masks_in(tmp_path / "local")
    assert list(manifest(tmp_path / "remote")) == list(manifest(tmp_path / "local"))
    assert segment_files("s3://skin/in/*.jpg", "s3://skin/out").already_done == 80
