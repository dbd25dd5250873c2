import numpy as np

from lesionfast.blocks.photo import Photo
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
