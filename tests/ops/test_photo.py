from dataclasses import replace

import numpy as np

from lesionfast.core.photo import Photo, Rows
from lesionfast.reference.photographs import resize_valid
from lesionfast.reference.threshold import luminance
from tests.helpers import random_mask, random_shape


def test_luminance_is_exact_for_every_colour():
    rgb = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    assert np.array_equal(Photo.from_array(rgb).luminance(), luminance(rgb))


def test_resizing_is_the_exact_mean(random):
    shape, target = random_shape(random, 700), random_shape(random)
    rgb = random.integers(0, 256, (*shape, 3), np.uint8)
    for valid in (np.ones(shape, bool), random_mask(random, shape)):
        resized = Photo.from_array(rgb).restricted(valid).resized(target)
        assert all(map(np.array_equal, resized, resize_valid(rgb, valid, target)))


def test_windows_of_reduced_images_are_exact_means(random):
    cell, target = int(random.choice([1, 2, 8])), random_shape(random, 8)
    small = random.integers(0, 256, (50, 60, 3), np.uint8)
    rgb = small.repeat(cell, axis=0).repeat(cell, axis=1)
    photo = replace(
        Photo.from_array(rgb), source=lambda *_: Rows(lambda a, b: small[a:b], cell=cell)
    )
    top, left, bottom, right = (
        int(each)
        for each in random.integers([0, 0, 30, 30], [20, 20, 50, 60]) * cell + [1, 3, -1, 0]
    )
    window = rgb[top:bottom, left:right]
    expected, _ = resize_valid(window, np.ones(window.shape[:2], bool), target)
    assert np.array_equal(photo.cropped((top, left, bottom, right)).resized(target)[0], expected)


def test_more_rows_than_16_bits_can_sum():
    rgb = np.full((1501, 3, 3), 255, np.uint8)
    rgb[:750, :, 0] = 0
    assert Photo.from_array(rgb).resized((1, 1))[0].ravel().tolist() == [128, 255, 255]
