import numpy as np
from scipy import ndimage

from lesionfast.ops.filters import blur, distance_to
from tests.helpers import random_shape


def test_blur(random):
    field, sigma = random.random(random_shape(random), np.float32), random.uniform(0, 5)
    expected = ndimage.gaussian_filter(field, sigma, mode="nearest", truncate=3)
    np.testing.assert_allclose(blur(field, sigma), expected, atol=1e-6)


def test_distance(random):
    mask, reach = random.random(random_shape(random)) < 0.02, int(random.integers(1, 30))
    mask[0, -1] = True
    expected = ndimage.distance_transform_edt(~mask).clip(0, reach)
    np.testing.assert_allclose(distance_to(mask, reach), expected, atol=1e-5)
