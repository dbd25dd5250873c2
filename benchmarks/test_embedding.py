"""Whole processes, and frames from a camera, with the frozen wheel and without."""

import os
import shutil
import statistics
import subprocess
import sys
import timeit
import venv
from importlib import metadata
from pathlib import Path

import pytest

from benchmarks.peers import yardstick
from lesionfast.deploy.wheel import freeze
from lesionfast.methods.catalogue import METHOD_NAMES

ONE_FILE = "import sys, lesionfast; lesionfast.segment(sys.argv[1], sys.argv[3]).save(sys.argv[2])"
PEAK = "; print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
TRIVIAL = "import numba\n@numba.njit(cache=True)\ndef twice(x): return 2 * x\ntwice(1)"
FRAMES = """
import pathlib, sys, time, numpy as np, lesionfast, PIL.Image
frames = [np.asarray(PIL.Image.open(path))[..., ::-1].copy() for path in sys.argv[3:]]
segmenter, times = lesionfast.FrameSegmenter(sys.argv[1], order="bgr"), np.ones(int(sys.argv[2]))
resident = lambda: 4 * int(pathlib.Path("/proc/self/statm").read_text().split()[1])
[segmenter.mask(frame).size for frame in 3 * frames]
before = resident()
for index in range(times.size):
    began = time.perf_counter()
    segmenter.mask(frames[index % len(frames)])
    times[index] = time.perf_counter() - began
grown = resident() - before
print(*np.percentile(1000 * times, [50, 99]), grown)
"""


def environment(folder, *requirements):
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *requirements], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return freeze(tmp_path_factory.mktemp("dist"), "native")


@pytest.fixture(scope="module")
def pythons(tmp_path_factory, wheel):
    folder, numpy = tmp_path_factory.mktemp("frozen"), f"numpy=={metadata.version('numpy')}"
    return {
        "frozen": environment(folder / "frozen", wheel, numpy),
        "yardstick": environment(folder / "yardstick", "opencv-python-headless", numpy),
        "ordinary": sys.executable,
    }


def output(python, *arguments, **variables):
    command, variables = (
        [python, "-P", *map(str, arguments)],
        os.environ | {"PYTHONPATH": ""} | variables,
    )
    return subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def photo(data, tmp_path):
    (tmp_path / "in").mkdir()
    return shutil.copy(sorted((data / "validation/images").iterdir())[1], tmp_path / "in")


@pytest.mark.parametrize(
    "contender",
    ["lesionfast", "the command `segment`", "the same call, not frozen", "yardstick script"],
)
def test_a_frozen_process(race, pythons, photo, tmp_path, contender):
    """A whole process with the frozen wheel, from one 1024x768 JPEG to its mask."""
    one_file = "-c", ONE_FILE, photo, tmp_path / "mask.png", "auto"
    commands = {
        "lesionfast": (pythons["frozen"], *one_file),
        "the command `segment`": (
            pythons["frozen"],
            "-m",
            "lesionfast",
            "segment",
            photo,
            "-o",
            tmp_path,
            "--overwrite",
        ),
        "the same call, not frozen": (pythons["ordinary"], *one_file),
        "yardstick script": (pythons["yardstick"], yardstick.__file__, tmp_path / "in", tmp_path),
    }
    race(output, *commands[contender], rounds=21)
    assert any(tmp_path.rglob("*.png"))


@pytest.mark.parametrize("contender", ["lesionfast", "a trivial cached kernel"])
def test_the_first_run_of_an_ordinary_install(race, photo, tmp_path, contender):
    """The first run of an ordinary install, which compiles."""
    (tmp_path / "trivial.py").write_text(TRIVIAL)
    kernels = Path(__file__).parents[1] / "kernels"

    def cold():
        for folder in ("kernels", "out"):
            shutil.rmtree(tmp_path / folder, ignore_errors=True)
        shutil.copytree(kernels, tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
        places = {"PYTHONPATH": tmp_path / "kernels", "XDG_CACHE_HOME": tmp_path / "none"}
        output(
            sys.executable, "-m", "lesionfast", "segment", photo, "-o", tmp_path / "out", **places
        )

    if contender == "lesionfast":
        race(cold, rounds=3, warmup_rounds=0)
    else:
        race(output, sys.executable, tmp_path / "trivial.py")
    assert any(tmp_path.rglob("__pycache__/lesionfast-*")) == (contender == "lesionfast")


def test_the_wheel_s_size(figure, wheel):
    figure("The frozen wheel", f"{wheel.stat().st_size / 1e6:.1f} MB")
    assert wheel.stat().st_size < 5e6


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_start_memory_and_frames(figure, pythons, data, photo, tmp_path, method):
    mask, paths = tmp_path / "mask.png", sorted((data / "validation/images").iterdir())[::17]
    command = pythons["frozen"], "-c", ONE_FILE, photo, mask, method
    start = statistics.median(timeit.repeat(lambda: output(*command), number=1, repeat=7))
    small, large = (
        int(output(pythons["frozen"], "-c", ONE_FILE + PEAK, path, mask, method)) / 1024
        for path in (photo, min((data / "large/images").iterdir()))
    )
    count = 27 if method.endswith("-paper") else 270
    frame = float(output(pythons["frozen"], "-c", FRAMES, method, count, *paths).split()[0])
    figure(
        f"Frozen `{method}`: a whole process; its peak memory, and at 12 MP; a 1024x768 frame",
        f"{1000 * start:.0f} ms; {small:.0f} and {large:.0f} MB; {frame:.2f} ms",
    )
    assert method != "auto" or (small <= 40 and large <= 80)


@pytest.mark.long
def test_100_000_frames(pythons, data):
    paths = sorted((data / "validation/images").iterdir())[::17]
    median, slowest, grown = map(
        float, output(pythons["frozen"], "-c", FRAMES, "auto", 100_000, *paths).split()
    )
    print(f"\nmedian {median:.2f} ms, 99th percentile {slowest:.2f} ms, grown by {grown:.0f} kB")
    assert grown < 1000  # Ten bytes a frame.
