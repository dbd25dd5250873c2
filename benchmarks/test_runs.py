"""The batch loop's own costs, square crops, and exports."""

import contextlib
import io
import itertools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import lesionfast
from benchmarks.test_interfaces import linked, photos_of, with_pillow
from lesionfast.batch.content import content_of

FIRST_RELEASE = "343ea12"
TIMED_RUN = """
import sys, time, lesionfast
photos, out = sys.argv[1:]
lesionfast.segment_files(f"{photos}/0.jpg", f"{out}/warm")
began = time.process_time()
count = lesionfast.segment_files(photos, f"{out}/timed", workers=1).segmented
print(count / (time.process_time() - began))
"""


@contextlib.contextmanager
def one_core():
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cpus)


def small_files(data, folder, count):
    jpegs = []
    for path in sorted((data / "validation/images").iterdir())[::3]:
        Image.open(path).resize((128, 128)).save(file := io.BytesIO(), "JPEG", quality=90)
        jpegs.append(file.getvalue())
    folder.mkdir()
    for number, jpeg in zip(range(count), itertools.cycle(jpegs)):
        (folder / f"{number}.jpg").write_bytes(jpeg)
    return folder


def files_per_second(tree, photos, out):
    """Of the code in a folder, in a process of its own, start-up aside."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), str(tree / "kernels")])}
    command = [sys.executable, "-c", TIMED_RUN, photos, out]
    with one_core():
        rate = float(subprocess.check_output(command, cwd=tree, env=environment))
    shutil.rmtree(out)
    return rate


def test_small_files(figure, data, tmp_path):
    """SMALL_FILES=100000 gives the rate for a whole data set."""
    count = int(os.environ.get("SMALL_FILES", "4000"))
    photos = small_files(data, tmp_path / "in", count)
    trees = [Path(__file__).parents[1]]
    old = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=trees[0], capture_output=True)
    if old.returncode == 0:
        (tmp_path / "old.tar").write_bytes(old.stdout)
        shutil.unpack_archive(tmp_path / "old.tar", tmp_path / "old")
        trees.append(tmp_path / "old")
    rounds = [[files_per_second(tree, photos, tmp_path / "out") for tree in trees] for _ in "12"]
    rate, *earlier = np.max(rounds, axis=0)
    ratios = "".join(f", {rate / each:.1f} times release {FIRST_RELEASE}'s" for each in earlier)
    figure(f"{count:,} JPEGs of 128x128 to masks, on one core", f"{rate:,.0f} a second{ratios}")

    lesionfast.segment_files(photos, tmp_path / "out", workers=1)
    began = time.process_time()
    assert lesionfast.segment_files(photos, tmp_path / "out").already_done == count
    figure("The same command again", f"{count / (time.process_time() - began):,.0f} a second")


def test_hashing(figure, data, tmp_path):
    photos = linked(tmp_path / "in", photos_of(data, 3), 140)
    lesionfast.segment_files(next(photos.iterdir()), tmp_path / "warm")
    began = time.process_time()
    lesionfast.segment_files(photos, tmp_path / "out", workers=1)
    whole, hashing = time.process_time() - began, 0
    for path in photos.iterdir():
        jpeg, began = path.read_bytes(), time.process_time()
        content_of(jpeg)
        hashing += time.process_time() - began
    figure("Hashing's share of the time for JPEGs from 3 MP", f"{hashing / whole:.1%}")


@pytest.mark.parametrize("contender", ["lesionfast", "decoding at an eighth alone"])
def test_square_crops(race, data, tmp_path, contender):
    """280 JPEGs of 3 to 12 MP to masks, and to crops of 224x224 with theirs."""
    photos = linked(tmp_path / "in", photos_of(data, 3), 280)
    jpegs = [path.read_bytes() for path in photos_of(data, 3)]
    folders = (tmp_path / f"out-{number}" for number in itertools.count())

    def ours():
        return lesionfast.segment_files(photos, next(folders), workers=1, crop_size=224).segmented

    def decoding():
        return len([with_pillow(jpeg).size for jpeg in jpegs * (280 // len(jpegs))])

    is_ours = contender == "lesionfast"
    with one_core():
        assert race(ours if is_ours else decoding, rounds=3, warmup_rounds=int(is_ours)) == 280


def yolo_with_opencv(masks, labels):
    labels.mkdir()
    for path in masks.iterdir():
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        lines = []
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            tolerance = max(0.003 * cv2.contourArea(contour) ** 0.5, 0.6)
            shares = (cv2.approxPolyDP(contour, tolerance, True) / mask.shape[::-1]).ravel()
            lines.append("0" + " %.6f" * len(shares) % tuple(shares.tolist()) + "\n")
        (labels / f"{path.stem}.txt").write_text("".join(lines))
    return len(list(labels.iterdir()))


@pytest.mark.parametrize("contender", ["lesionfast", "OpenCV"])
def test_export(race, data, tmp_path, contender):
    """150 masks of 1024x768 to YOLO's polygons."""
    lesionfast.segment_files(data / "validation/images", run := tmp_path / "run")
    folders = (tmp_path / f"out-{number}" for number in itertools.count())
    exports = {
        "lesionfast": lambda: lesionfast.export(run, next(folders), "yolo", workers=1).images,
        "OpenCV": lambda: yolo_with_opencv(run / "masks", next(folders)),
    }
    assert race(exports[contender], rounds=3) == 150
