"""What holds whichever method is chosen."""

import multiprocessing

import numpy as np
import pytest
from PIL import Image

import lesionfast
from lesionfast.methods.catalogue import METHOD_NAMES, resolve
from lesionfast.samples import SAMPLES, draw_lesion
from tests.helpers import jaccard, random_shape

PLAIN = [name for name in METHOD_NAMES if not name.endswith("-paper")]


def test_finds_a_plain_lesion(sample, method):
    result = lesionfast.segment(sample.image, method)
    assert jaccard(result.mask, sample.mask) > 0.75
    assert (result.mask.dtype, result.mask.shape) == (bool, sample.mask.shape)
    assert result.area == result.mask.sum()
    assert not result.flags
    assert abs(result.confidence - jaccard(result.mask, sample.mask)) < 0.25
    assert not result.stages


@pytest.mark.parametrize("method", PLAIN)
@pytest.mark.parametrize("name", SAMPLES)
def test_copes_with_real_photographs_troubles(name, method):
    image, truth = draw_lesion(7, (300, 400), **SAMPLES[name])
    result = lesionfast.segment(image, method)
    assert jaccard(result.mask, truth) > 0.8
    assert ("touches_edge" in result.flags) == (name == "at-the-edge")


@pytest.mark.parametrize("level", [0, 90, 255])
def test_a_blank_image_gives_an_empty_mask_and_flags(method, level):
    result = lesionfast.segment(np.full((40, 60, 3), level, np.uint8), method)
    assert result.flags == ("blank", "nothing_found")
    assert (result.area, result.confidence, result.bbox, result.contour.shape) == (
        0,
        0,
        None,
        (0, 2),
    )
    assert not result.mask.any()


def test_noise_of_any_shape(random, method):
    image = random.integers(0, 256, (*random_shape(random), 3), np.uint8)
    before = image.copy()
    assert lesionfast.segment(image, method, stages=True).mask.shape == image.shape[:2]
    assert np.array_equal(image, before)


def test_invalid_pixels_are_outside_and_change_nothing(sample, method):
    valid = np.ones(sample.mask.shape, bool)
    valid[:, :20] = valid[50:55, 85:90] = False
    mask = lesionfast.segment(sample.image, method, valid=valid).mask
    assert not mask[~valid].any()
    assert jaccard(mask, sample.mask & valid) > 0.7
    transparent = np.dstack([np.where(valid[..., None], sample.image, 77), valid * np.uint8(255)])
    assert np.array_equal(lesionfast.segment(transparent, method).mask, mask)
    assert not lesionfast.segment(sample.image, method, valid=valid & False).area


@pytest.mark.parametrize("method", PLAIN)
@pytest.mark.parametrize("width", [2, 9])
def test_an_invalid_strip_does_not_halve_the_lesion(sample, method, width):
    valid = np.ones(sample.mask.shape, bool)
    valid[:, 85 : 85 + width] = False
    result = lesionfast.segment(sample.image, method, valid=valid)
    assert jaccard(result.mask, sample.mask & valid) > 0.75
    assert not result.flags


@pytest.mark.parametrize("method", [*PLAIN, "threshold-paper"])
@pytest.mark.parametrize("turn", [np.flipud, np.fliplr, lambda array: array.swapaxes(0, 1)])
def test_flips_do_not_shift_the_mask(sample, method, turn):
    mask = lesionfast.segment(sample.image, method).mask
    turned = turn(lesionfast.segment(turn(sample.image), method).mask)
    assert jaccard(mask, turned) > 0.95
    assert np.abs(np.argwhere(mask).mean(axis=0) - np.argwhere(turned).mean(axis=0)).max() < 0.3


@pytest.fixture(scope="module")
def spawned():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_spawns_agree(sample, method, spawned):
    expected, arguments = lesionfast.segment(sample.image, method), (sample.image, resolve(method))
    results = [
        item.result for item in lesionfast.segment_many([sample.image] * 16, method, workers=8)
    ]
    with multiprocessing.get_context("fork").Pool(1) as forked:
        results += [
            pool.apply_async(lesionfast.segment, arguments).get(120) for pool in (forked, spawned)
        ]
    for result in results:
        assert np.array_equal(result.mask, expected.mask)
        assert (result.confidence, result.flags) == (expected.confidence, expected.flags)


@pytest.mark.parametrize("method", PLAIN)
def test_accuracy_on_real_images(data, method):
    scores = []
    for item in lesionfast.segment_many(sorted((data / "train/images").iterdir())[1::25], method):
        truth = Image.open(data / f"train/masks/{item.source.stem}_segmentation.png").convert("L")
        scores.append(jaccard(item.result.mask, np.asarray(truth) > 128))
    assert np.mean(scores) > 0.75
