"""Ctrl-C, and the habits of Windows, as far as another system can stand in."""

import mimetypes
import os
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import click
import pytest
from werkzeug.test import Client

from lesionfast import segment_files
from lesionfast.batch.folder import RunFolder
from lesionfast.cli import main
from lesionfast.review.server import serving
from tests.helpers import manifest, many_photos, start, wait_for

on_posix = pytest.mark.skipif(os.name != "posix", reason="it sends signals")


def as_from_a_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.setsid()


@on_posix
@pytest.mark.parametrize("presses", [1, 2])
@pytest.mark.parametrize("delay", [0, 0.15])
def test_ctrl_c_while_workers_start_prints_no_traceback(tmp_path, delay, presses):
    photos, out = many_photos(tmp_path / "in", 1500, (32, 48)), tmp_path / "out"
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": as_from_a_terminal}
    process = start("segment", photos, "-o", out, "-j", 2, **options)
    wait_for(out.exists)
    time.sleep(delay)
    for _ in range(presses):
        os.killpg(process.pid, signal.SIGINT)
        time.sleep(0.02)
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode != 0


LOST = """
class Lost:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
def program():
    Lost()
    for _ in range(1000):
        time.sleep(0.01)"""
DISGUISED = """
def program():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("the C extensions failed") from None"""


@on_posix
@pytest.mark.parametrize("program", [LOST, DISGUISED], ids=["lost", "disguised"])
def test_ctrl_c_inside_a_library_ends_the_program_quietly(program):
    code = f"""import signal, time
from lesionfast.core.interrupts import run_interruptibly{program}
run_interruptibly(program)"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, preexec_fn=as_from_a_terminal
    )
    assert (done.returncode, done.stderr.strip()) == (1, "Aborted!")


def test_a_quoted_glob_leaves_masks_out_on_windows_too(photos, tmp_path, monkeypatch):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr(click.core, "os", Windows())
    monkeypatch.setattr(sys, "argv", ["", "segment", f"{tmp_path}/*/*", "-o", f"{tmp_path}/out"])
    main(prog_name="lesionfast", standalone_mode=False)
    assert len(manifest(tmp_path / "out")) == 3


def test_the_review_pages_scripts_run_whatever_the_registry_says(photos, tmp_path):
    segment_files(photos, tmp_path / "out")
    mimetypes.add_type("text/plain", ".js")
    with serving(RunFolder((tmp_path / "out").as_posix()), 0) as (address, server):
        browser = Client(server.application)
        path = f"{urlsplit(address).path}static/main.js"
        with browser.get(path, environ_base={"REMOTE_ADDR": "127.0.0.1"}) as script:
            assert script.mimetype == "text/javascript"
