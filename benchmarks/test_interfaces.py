"""From JPEGs to mask files: the file call, and the whole command on pinned cores."""

import io
import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import lesionfast
from benchmarks.peers import yardstick
from lesionfast.files.png import encode_mask


def photos_of(data, least_megapixels):
    paths = [*(data / "originals/images").iterdir(), *(data / "large/images").iterdir()]
    return sorted(
        path for path in paths if np.prod(Image.open(path).size) >= least_megapixels * 1e6
    )


def with_pillow(jpeg):
    image = Image.open(io.BytesIO(jpeg))
    image.draft(None, (image.width // 8, image.height // 8))
    return np.asarray(image)


@pytest.mark.parametrize("contender", ["lesionfast", "yardstick script"])
def test_file_call(race, data, tmp_path, contender):
    """One 1024x768 JPEG to its mask file, from Python."""
    photo, mask = sorted((data / "validation/images").iterdir())[1], tmp_path / "mask.png"

    def ours(photo, mask):
        mask.write_bytes(encode_mask(lesionfast.segment(photo).outline))

    race(ours if contender == "lesionfast" else yardstick.yardstick_script, photo, mask, rounds=21)
    assert mask.exists()


def command(photos, out, cores, *words, anew=True):
    if anew:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
    words, cpus = (
        words or ("-m", "lesionfast", "segment", photos, "-o", out),
        sorted(os.sched_getaffinity(0)),
    )
    subprocess.run(
        [sys.executable, *words],
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cpus[:cores]),
    )


def linked(folder, paths, count):
    folder.mkdir()
    for index, path in zip(range(count), itertools.cycle(paths)):
        (folder / f"{index}.jpg").symlink_to(path.resolve())
    return folder


@pytest.mark.parametrize("contender", ["lesionfast", "yardstick script"])
def test_command_on_400_files_from_3_megapixels(race, data, tmp_path, contender):
    """The whole command on 400 JPEGs of 3 to 12 MP."""
    photos, out = linked(tmp_path / "in", photos_of(data, 3), 400), tmp_path / "out"
    words = (yardstick.__file__, photos, out) if contender != "lesionfast" else ()
    race(command, photos, out, 1, *words, rounds=1, warmup_rounds=0)
    assert len(list(out.rglob("*.png"))) == 400


@pytest.mark.parametrize("contender", ["lesionfast", "on one core", "a second time"])
def test_command_on_2000_such_files_and_two_cores(race, data, tmp_path_factory, contender):
    """The whole command on 2,000 such files, on two cores."""
    folder = tmp_path_factory.getbasetemp() / "2000"
    photos, out = (
        folder if folder.exists() else linked(folder, photos_of(data, 3), 2000),
        folder.with_name("2000-out"),
    )
    cores, anew = 1 if contender == "on one core" else 2, contender != "a second time"
    race(lambda: command(photos, out, cores, anew=anew), rounds=1, warmup_rounds=0)
    assert len(list(out.rglob("*.png"))) == 2000
