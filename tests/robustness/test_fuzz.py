"""Whatever is done to a file or a setting, our readers give a result or one of our errors."""

import contextlib
import json
import shutil

import numpy as np
import pytest

import lesionfast
from lesionfast import LesionfastError, Spline
from lesionfast.batch.folder import RunFolder
from lesionfast.cli.options import configure
from lesionfast.files.masks import decode_mask
from lesionfast.review.queue import Filters
from lesionfast.review.session import ReviewSession
from tests.formats.test_formats import SAMPLES, restored

ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    float("nan"),
    "",
    "../x",
    "\0",
    [],
    [[]],
    [1, 2],
    {},
    {"a": 1},
]


def damaged(data, random):
    """Cut short, with a stretch missing, or with a few bytes changed."""
    data, (start, stop) = bytearray(data), np.sort(random.integers(len(data), size=2))
    match random.integers(3):
        case 0:
            del data[stop:]
        case 1:
            del data[start:stop]
        case _:
            for place in random.integers(len(data), size=random.integers(1, 4)):
                data[place] = random.integers(256)
    return bytes(data)


def variants(value):
    """JSON with one value at a time replaced or left out."""
    yield from ODD
    if isinstance(value, dict):
        for key in value:
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: each} for each in variants(value[key]))
        yield value | {"unknown": 1}
    elif isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in variants(value[0]))


def texts(data):
    random = np.random.default_rng(0)
    yield from (json.dumps(each).encode() for each in variants(json.loads(data)))
    yield from (damaged(data, random) for _ in range(40))


def refusals(read, inputs):
    """The share that is refused. Any other exception fails the test."""
    outcomes = []
    for each in inputs:
        outcomes.append(True)
        with contextlib.suppress(LesionfastError):
            read(each)
            outcomes[-1] = False
    return np.mean(outcomes)


def test_outlines():
    stored = (SAMPLES / "spline.json").read_bytes()
    assert refusals(lambda text: Spline.from_json(text).to_mask((20, 20)), texts(stored)) > 0.7


def test_masks():
    stored, random = next(SAMPLES.glob("run/masks/*")).read_bytes(), np.random.default_rng(0)
    assert (
        refusals(lambda data: decode_mask(data, ""), (damaged(stored, random) for _ in range(300)))
        > 0.5
    )


def test_weights(sample, tmp_path):
    def read(numbered):
        (path := tmp_path / f"{numbered[0]}.npz").write_bytes(numbered[1])
        lesionfast.segment(sample.image, lesionfast.Auto(weights=path))

    stored, random = (SAMPLES / "weights.npz").read_bytes(), np.random.default_rng(0)
    assert refusals(read, enumerate(damaged(stored, random) for _ in range(150))) > 0.8


@pytest.mark.parametrize(
    "name", [".lesionfast/run.json", ".lesionfast/journals/1-of-1.log", "corrections/b.png.json"]
)
def test_a_run_s_files(tmp_path, name):
    photos, clean = restored(tmp_path)
    lesionfast.segment_files(photos, clean, "threshold")
    stored = (clean / name).read_bytes()
    before, last = stored.rsplit(b" {", 1) if name.endswith("log") else (b"", stored[1:])
    (bystander := tmp_path / "x").write_text("mine")

    def read(text):
        shutil.rmtree(out := tmp_path / "copy", ignore_errors=True)
        shutil.copytree(clean, out)
        (out / name).write_bytes(before + b" " + text)
        lesionfast.evaluate(out, clean / "masks", borders=False, workers=1)
        with ReviewSession(RunFolder(str(out))).reading() as queue:
            queue.matching(Filters())
        lesionfast.segment_files(photos, out, "threshold", coco=True, workers=1)
        lesionfast.segment_files(photos, out, overwrite=True, workers=1)

    escape = json.dumps(json.loads(b"{" + last) | {"outputs": {"../x": 4}}).encode()
    assert refusals(read, [*list(texts(b"{" + last))[::3], escape]) < 1
    assert bystander.exists()


def test_settings(method):
    words = [
        "",
        " ",
        "nan",
        "inf",
        "-0",
        "1e999",
        "9" * 5000,
        "0x1",
        "1_0",
        "٣",
        "none",
        "TRUE",
        "[1]",
        "=",
        "\0",
        "a" * 5000,
    ]
    names = [*configure(method, []).settings(), "", ".", "finishing", "finishing.", "__class__"]
    settings = (f"{name}={word}" for name in names for word in words)
    assert refusals(lambda text: configure(method, [text]).identity(), settings) > 0.6
