"""Our JPEG reader beside libjpeg-turbo's wrappers, and files to masks beside decoding alone.

For a build for AVX2 alone, run it with NUMBA_CPU_NAME=x86-64-v3 and an empty NUMBA_CPU_FEATURES.
"""

import io
import itertools
import os
import shutil

import cv2
import numpy as np
import pytest
import simplejpeg
from PIL import Image

import lesionfast
from benchmarks.test_interfaces import linked, photos_of, with_pillow
from lesionfast.files.images import open_photo
from tests.jpegs import saved

#: More files than we keep Huffman tables for, so that each optimised one pays for its own.
VARIANTS = 12


def at_an_eighth(jpeg):
    photo = open_photo(jpeg)
    return photo.source(8, photo.window).read(0, photo.shape[0])


DECODERS = {
    "lesionfast": at_an_eighth,
    "Pillow": with_pillow,
    "simplejpeg": lambda jpeg: simplejpeg.decode_jpeg(
        jpeg, fastdct=True, fastupsample=True, min_factor=8, min_height=1, min_width=1
    ),
    "OpenCV": lambda jpeg: cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_8),
}


def between(data, least, most):
    larger = photos_of(data, most)
    return [path for path in photos_of(data, least) if path not in larger]


def saved_again(data, **options):
    paths = photos_of(data, 0.3)
    return [
        saved(Image.open(path), quality=90, **options) for path in paths[:: len(paths) // VARIANTS]
    ]


def thirty_megapixels(data):
    tile = np.asarray(Image.open(photos_of(data, 12)[0]))
    margins = (0, 4480 - tile.shape[0]), (0, 6720 - tile.shape[1]), (0, 0)
    return [saved(np.pad(tile, margins, "reflect"), quality=95, subsampling="4:2:2")]


def noise(quality):
    pixels = np.random.default_rng(0).integers(256, size=(1536, 2048, 3), dtype=np.uint8)
    return [saved(pixels, quality=quality)]


FILES = {
    "from 0.3 to 1 MP": lambda data: [path.read_bytes() for path in between(data, 0.3, 1)],
    "from 1 to 3 MP": lambda data: [path.read_bytes() for path in between(data, 1, 3)],
    "from 3 to 12 MP": lambda data: [path.read_bytes() for path in photos_of(data, 3)],
    "of 30 MP": thirty_megapixels,
    "with a restart every row": lambda data: saved_again(data, restart_marker_rows=1),
    "with a restart every MCU": lambda data: saved_again(data, restart_marker_blocks=1),
    "with optimised tables": lambda data: saved_again(data, optimize=True),
    "flat": lambda data: [saved(Image.new("RGB", (2048, 1536), "tan"))],
    "white noise at quality 90": lambda data: noise(90),
    "white noise at quality 100": lambda data: noise(100),
}


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.mark.parametrize("contender", DECODERS)
@pytest.mark.parametrize("files", FILES)
def test_an_eighth(race, data, made, files, contender):
    """Reading JPEGs at an eighth: {files}."""
    if files not in made:
        made[files] = FILES[files](data)
    shapes = race(lambda: [DECODERS[contender](jpeg).shape for jpeg in made[files]])
    assert shapes == [with_pillow(jpeg).shape for jpeg in made[files]]


def in_full(jpeg):
    image = Image.open(io.BytesIO(jpeg))
    image.load()
    return image


@pytest.mark.parametrize("contender", ["lesionfast", "decoding alone"])
@pytest.mark.parametrize("outputs", ["masks", "masks and crops"])
def test_280_files_from_3_megapixels_to(race, data, tmp_path, outputs, contender):
    """280 JPEGs of 3 to 12 MP to {outputs}.

    Masks are beside decoding at an eighth, and crops beside a full decode, from memory.
    """
    photos = linked(tmp_path / "in", photos_of(data, 3), 280)
    jpegs = [path.read_bytes() for path in photos_of(data, 3)]
    has_crops = outputs != "masks"
    folders = (tmp_path / f"out-{number}" for number in itertools.count())

    def ours():
        return lesionfast.segment_files(photos, next(folders), workers=1, crops=has_crops).segmented

    def decoding():
        decode = in_full if has_crops else with_pillow
        return len([decode(jpeg).size for jpeg in jpegs * (280 // len(jpegs))])

    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        is_ours = contender == "lesionfast"
        assert race(ours if is_ours else decoding, rounds=3, warmup_rounds=int(is_ours)) == 280
    finally:
        os.sched_setaffinity(0, cpus)
        shutil.rmtree(tmp_path)
