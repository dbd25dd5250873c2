import io
import itertools
import os
import shutil
import subprocess
import sys
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lesionfast
from benchmarks import probes
from benchmarks.peers import network as peers
from benchmarks.test_interfaces import linked, photos_of, with_pillow
from lesionfast.core import machine
from lesionfast.core.photo import Photo
from lesionfast.network.unet import INPUT_SHAPE, PIXELS_PER_CELL, normalise, parameter_shapes
from lesionfast.network.weights import load_weights

BESIDE_THE_YARDSTICK = """
import statistics, sys, timeit, cv2, numpy, PIL.Image, lesionfast
from benchmarks.peers.yardstick import yardstick
cv2.setNumThreads(1)
def ours(rgb):
    result = lesionfast.segment(rgb)
    return result.mask, result.confidence
def seconds(call, rgb):
    return statistics.median(timeit.repeat(lambda: call(rgb), number=1, repeat=21))
images = [numpy.asarray(PIL.Image.open(path)) for path in sys.argv[1:]]
for call in (ours, yardstick):
    print(statistics.median(seconds(call, rgb) for rgb in images))
"""


def mask_and_confidence(rgb):
    result = lesionfast.segment(rgb)
    return result.mask, result.confidence


def network_input(rgb):
    planes = normalise(Photo.from_array(rgb).resized(INPUT_SHAPE)[0])
    return np.concatenate([planes, np.zeros_like(planes[:1])])


def multiply_adds(layers):
    """Those of the network as it is described, without any padding of ours."""
    shapes = parameter_shapes(layers)
    cells = INPUT_SHAPE[0] * INPUT_SHAPE[1]
    total = 0
    for layer in layers:
        cells //= layer.stride**2
        total += cells * np.prod(shapes[f"{layer.name}.conv.weight"])
        cells *= layer.upsampling**2
    return total


@pytest.fixture
def paths(data):
    return sorted((data / "validation/images").iterdir())[::17]


@pytest.fixture
def images(paths):
    return [np.asarray(Image.open(path)) for path in paths]


@pytest.mark.parametrize("contender", ["lesionfast", "OpenVINO", "ONNX Runtime"])
def test_network(race, images, tmp_path, contender):
    """One pass of the network, on 8-bit integers."""
    weights = load_weights()
    inputs = [network_input(rgb) for rgb in images]
    run = weights.network.head
    if contender != "lesionfast":
        peers.write_quantised(weights.layers, weights.arrays, inputs, tmp_path / "model.onnx")
        load = peers.in_openvino if contender == "OpenVINO" else peers.in_onnx_runtime
        run = load(tmp_path / "model.onnx")
    head = race(run, inputs[0], rounds=2001, warmup_rounds=50)
    differing = (head > 0) != (weights.network.head(inputs[0]) > 0)
    assert differing[:PIXELS_PER_CELL].mean() < 0.02


def test_share_of_the_peak(figure, images):
    if "VNNI" not in probes.WAY and "dot" not in probes.WAY:
        pytest.skip("this processor has no dot-product instruction")
    weights = load_weights()
    inputs = network_input(images[0])
    seconds = min(timeit.repeat(lambda: weights.network.head(inputs), number=1, repeat=2000))
    count = multiply_adds(weights.layers)
    share = count / seconds / probes.peak_multiply_adds()
    words = f"The network's {count / 1e6:.0f} million multiply-adds, against a loop of nothing else"
    figure(f"{words} ({probes.WAY})", f"{share:.0%} of the peak")
    assert share < 1


@pytest.mark.parametrize("build", ["this processor", "AVX2 alone"])
def test_beside_the_yardstick(figure, paths, build):
    variables = dict(os.environ)
    if build == "AVX2 alone":
        if "AVX2" not in machine.extensions():
            pytest.skip("this processor lacks AVX2")
        variables |= {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-c", BESIDE_THE_YARDSTICK, *paths]
    printed = subprocess.check_output(command, env=variables, cwd=Path(__file__).parents[1])
    ours, theirs = map(float, printed.split())
    figure(
        f"`auto` on a 1024x768 array, with mask and confidence, built for {build}",
        f"{1000 * ours:.2f} ms, {theirs / ours:.1f} times as fast as the yardstick",
    )


def test_share_that_holds_the_gil(figure, images):
    frames = itertools.cycle(images)
    mask_and_confidence(images[0])
    share = probes.gil_share(lambda: mask_and_confidence(next(frames)))
    figure("The share of such a call that holds the GIL", f"{share:.0%}")
    assert probes.gil_share(lambda: sum(range(1000)), seconds=0.1) > 0.99


@pytest.mark.parametrize("contender", ["lesionfast", "one thread"])
def test_two_threads(race, images, contender):
    """`auto` on 1,800 arrays of 1024x768, in two threads."""
    threads = 2 if contender == "lesionfast" else 1

    def work(repeats):
        return sum(mask_and_confidence(rgb)[1] > 0 for rgb in images * repeats)

    with ThreadPoolExecutor(threads) as pool:
        assert race(lambda: sum(pool.map(work, [100, 100])), rounds=5) == 1800


def like_ham10000(path):
    """600x450, at the quality that comes closest to that data set's 280 kB."""
    image = Image.open(path)
    left, top = (image.width - 1200) // 2, (image.height - 900) // 2
    image = image.resize((600, 450), Image.NEAREST, (left, top, left + 1200, top + 900))
    files = []
    for quality in (98, 99, 100):
        image.save(file := io.BytesIO(), "JPEG", quality=quality, subsampling="4:4:4")
        files.append(file.getvalue())
    return min(files, key=lambda jpeg: abs(len(jpeg) - 280_000))


@pytest.mark.parametrize("contender", ["lesionfast", "decoding at an eighth"])
def test_small_files(race, data, tmp_path, contender):
    """700 JPEGs of 600x450 and about 280 kB to mask files."""
    jpegs = [like_ham10000(path) for path in photos_of(data, 3)[:7]]
    assert 230_000 < np.mean(list(map(len, jpegs))) < 330_000
    paths = [tmp_path / f"{index}.jpg" for index in range(len(jpegs))]
    for path, jpeg in zip(paths, jpegs, strict=True):
        path.write_bytes(jpeg)
    photos = linked(tmp_path / "in", paths, 700)
    folders = (tmp_path / f"out-{number}" for number in itertools.count())

    def ours():
        return lesionfast.segment_files(photos, next(folders), workers=1).segmented

    def decoding():
        return len([with_pillow(jpeg).size for jpeg in jpegs * (700 // len(jpegs))])

    assert race(ours if contender == "lesionfast" else decoding, rounds=3) == 700
    shutil.rmtree(tmp_path)
