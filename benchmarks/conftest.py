"""Each case runs lesionfast beside its peers, on one thread. The summary gives median ratios."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import inspect
from collections import defaultdict
from pathlib import Path

import cv2
import diplib
import numba
import numpy as np
import pytest
import SimpleITK
from PIL import Image

from benchmarks import results

cv2.setNumThreads(1)
diplib.SetNumberOfThreads(1)
SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)

_RESULTS = defaultdict(results.new)


def _paths(folder):
    root = os.environ.get("LESIONFAST_DATA")
    return sorted(Path(root, folder, "images").iterdir()) if root else []


def _megapixels(path):
    with Image.open(path) as image:
        return image.width * image.height / 1e6


def pytest_generate_tests(metafunc):
    """`original` is nine real images from 0.4 to 3 MP, and `standard` nine at 1024x768."""
    if "original" in metafunc.fixturenames:
        paths = sorted((p for p in _paths("originals") if _megapixels(p) < 3.2), key=_megapixels)
        spread = [paths[step * (len(paths) - 1) // 8] for step in range(9)] if paths else []
        metafunc.parametrize("original", spread, ids=lambda path: path.stem, indirect=True)
    if "standard" in metafunc.fixturenames:
        paths = _paths("validation")[::17]
        metafunc.parametrize("standard", paths, ids=lambda path: path.stem, indirect=True)


@pytest.fixture
def data():
    if not os.environ.get("LESIONFAST_DATA"):
        pytest.skip("LESIONFAST_DATA does not name a folder of real images")
    return Path(os.environ["LESIONFAST_DATA"])


@pytest.fixture
def original(request):
    return np.asarray(Image.open(request.param))


@pytest.fixture
def standard(request):
    return np.asarray(Image.open(request.param))


@pytest.fixture
def race(benchmark, request):
    """Time one contender. The test's `contender` parameter names it; the others name the input.

    The first line of the test's docstring is its row on the page, with any `{parameter}` filled in.
    """
    assert not numba.config.BOUNDSCHECK, "run the benchmarks apart from the tests"
    parameters = dict(request.node.callspec.params)
    contender = parameters.pop("contender")
    words = inspect.getdoc(request.function) or request.node.originalname
    work = words.splitlines()[0].removesuffix(".").format(**parameters)
    subject = " ".join(str(getattr(value, "stem", value)) for value in parameters.values())

    def time(function, *arguments, rounds=7, warmup_rounds=1):
        benchmark.group = f"{work}: {subject}"
        result = benchmark.pedantic(function, arguments, rounds=rounds, warmup_rounds=warmup_rounds)
        if benchmark.stats:
            contenders = _RESULTS[request.path.stem]["races"].setdefault(work, {})
            contenders.setdefault(contender, {})[subject] = benchmark.stats.stats.median
        return result

    return time


@pytest.fixture
def figure(request):
    """Put a figure that is no race on the page: ``figure("Memory for 30 MP", "18 MB")``."""
    return _RESULTS[request.path.stem]["figures"].__setitem__


def pytest_terminal_summary(terminalreporter):
    for name, measured in _RESULTS.items():
        terminalreporter.line(f"\n{results.tables(measured)}")
        results.save(name, measured)
