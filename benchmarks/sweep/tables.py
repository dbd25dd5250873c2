"""The measurements, as the rows of the performance page's tables."""

import io
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from PIL import Image

import lesionfast
from benchmarks.sweep.cases import CASES
from benchmarks.sweep.inputs import SIZES, kinds, photograph
from lesionfast.methods.catalogue import METHOD_NAMES


def seconds(function, *arguments):
    """The median of a tenth of a second's calls, and of at least one."""
    times, deadline = [], time.perf_counter() + 0.1
    while time.perf_counter() < deadline or not times:
        began = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def least_seconds(function, *arguments):
    """The least of three measurements, since one slow call alone says little."""
    return min(seconds(function, *arguments) for _ in range(3))


def peak_bytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def by_size():
    """Per case and size: our seconds, the fastest peer's and its name, a copy's, and peak bytes."""
    results = {name: {} for name in CASES}
    for size, shape in SIZES.items():
        image = photograph(shape)
        for name, (ours, peers, prepare) in CASES.items():
            arguments = prepare(image)
            if size == "64x64":
                [each(*arguments) for each in (ours, *peers.values())]
            inputs = [each for each in arguments if isinstance(each, np.ndarray)] or [
                image[..., 0].copy()
            ]
            rivals = {} if size == "30 MP" else peers  # Some would take minutes.
            results[name][size] = {
                "bytes": peak_bytes(ours, *arguments),
                "seconds": seconds(ours, *arguments),
                "peer": min(
                    ((seconds(peer, *arguments), title) for title, peer in rivals.items()),
                    default=None,
                ),
                "copy_seconds": sum(seconds(np.copyto, each.copy(), each) for each in inputs),
            }
    return results


def by_kind():
    images = kinds(SIZES["0.3 MP"])
    return {
        name: {
            kind: (ours(*(arguments := prepare(image))), least_seconds(ours, *arguments))[1]
            for kind, image in images.items()
        }
        for name, (ours, _, prepare) in CASES.items()
    }


def by_interface():
    """Per size: seconds of decoding, and of each method's file call and command on one JPEG."""
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        photo, mask = Path(folder, "photo.jpg"), Path(folder, "mask.png")

        def decode(reduction):
            image = Image.open(io.BytesIO(photo.read_bytes()))
            image.draft(None, (image.width // reduction, image.height // reduction))
            image.load()

        def call(method):
            lesionfast.segment(photo, method).save(mask)

        def command(method):
            words = "segment", photo, "-o", Path(folder, "out"), "-m", method, "--overwrite"
            subprocess.run(
                [sys.executable, "-m", "lesionfast", *words], check=True, capture_output=True
            )

        for size, shape in SIZES.items():
            Image.fromarray(photograph(shape)).save(photo, quality=90)
            results[size] = {"decoding": (seconds(decode, 8), seconds(decode, 1))} | {
                method: (least_seconds(call, method), least_seconds(command, method))
                for method in METHOD_NAMES
            }
    return results
