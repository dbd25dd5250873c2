import numpy as np
import pytest
import skimage
from scipy import ndimage

import lesionfast
from lesionfast.methods.superpixel.regions import median_colours
from lesionfast.ops.morphology import dilate, disk, erode
from lesionfast.reference import superpixel as slow
from tests.helpers import random_field, random_shape


def spiral(side):
    """A corridor of ones, one pixel wide, that winds from the corner to the middle."""
    image = np.zeros((side, side), np.float32)
    for ring in range(0, side // 2, 2):
        far = side - 1 - ring
        image[ring, max(ring - 2, 0) : far] = image[ring:far, far] = 1
        image[far, ring : far + 1] = image[ring + 2 : far, ring] = 1
    return image


HARD_RELIEFS = {
    "spiral": spiral(101),
    "descending spiral": spiral(101) * np.linspace(2, 1, 101**2).reshape(101, 101),
    "checkerboard": np.indices((60, 61)).sum(axis=0) % 2,
    "wide plateau": np.pad(np.ones((90, 90)), ((0, 1), (0, 0))),
    "flat": np.zeros((30, 40)),
}


def random_relief(random):
    levels = random.choice([1, 4, 100])
    dtype = random.choice(["uint8", "int16", "int64", "float32", "float64"])
    return (random_field(random, random_shape(random, 60)) * levels).round(1).astype(dtype)


def test_disks_have_the_published_sizes():
    point = np.pad([[True]], 6)
    assert [dilate(point, disk(radius)).sum() for radius in range(6)] == [1, 5, 13, 25, 37, 69]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_erosion_and_dilation(random, dtype):
    image = (255 * random.random(random_shape(random, 90))).astype(dtype)
    for radius in (1, 2, 3, int(random.integers(4, 16))):
        assert np.array_equal(erode(image, disk(radius)), slow.erode(image / 1, radius))
        assert np.array_equal(dilate(image, disk(radius)), -slow.erode(image / -1, radius))


@pytest.mark.parametrize("radius", [2, 9])
def test_a_large_image_is_eroded_without_seams(random, radius):
    image = random.random((300, 1100), np.float32)
    expected = ndimage.minimum_filter(image, footprint=slow.disk(radius), mode="nearest")
    assert np.array_equal(erode(image, disk(radius)), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_reconstruction_orders_signs_zeros_and_extremes(random, dtype):
    limits = np.finfo(dtype)
    levels = np.array([limits.min, -2, -limits.tiny, -0.0, 0, limits.tiny, 1, limits.max], dtype)
    seed, mask = np.sort(random.choice(levels, (2, *random_shape(random, 60))), axis=0)
    assert np.array_equal(lesionfast.reconstruction(seed, mask), slow.reconstruction(seed, mask))
    eroded = lesionfast.reconstruction(-seed, -mask, method="erosion")
    assert np.array_equal(eroded, -slow.reconstruction(seed, mask))


@pytest.mark.parametrize(("method", "limit"), [("dilation", np.minimum), ("erosion", np.maximum)])
def test_reconstruction_equals_scikit_image(random, method, limit):
    for _ in range(5):
        mask = random_relief(random)
        seed = limit(mask, ndimage.median_filter(random.permuted(mask), 3))
        output = lesionfast.reconstruction(seed[::-1], mask[::-1], method=method)[::-1]
        assert output.dtype == mask.dtype
        assert np.array_equal(output, slow.reconstruction(seed, mask, method))


@pytest.mark.parametrize("name", HARD_RELIEFS)
def test_queues_hold_on_hard_reliefs(name):
    mask = HARD_RELIEFS[name]
    seed = np.zeros_like(mask)
    seed[0, :2] = mask[0, :2]
    assert np.array_equal(lesionfast.reconstruction(seed, mask), slow.reconstruction(seed, mask))
    for relief in (mask, -mask, 1 - mask - 2 * seed):
        assert np.array_equal(lesionfast.watershed(relief), slow.watershed(relief))


def test_watershed_follows_its_tie_rule(random):
    for _ in range(5):
        relief = random_relief(random)
        assert np.array_equal(lesionfast.watershed(relief), slow.watershed(relief))


@pytest.mark.parametrize("count", [3, 200])
def test_medians_of_few_and_of_many_basins(random, count):
    labels = random.integers(0, count + 1, (40, 50), np.int32)
    planes = random.integers(0, 256, (3, 40, 50), np.uint8)
    expected = slow.median_colours(labels, planes, count)
    np.testing.assert_equal(median_colours(labels, planes, count), expected)


def test_a_plateau_is_shared_by_distance():
    assert lesionfast.watershed([[0, 5, 5, 5, 5, 5, 1]]).tolist() == [[1, 1, 1, 1, 2, 2, 2]]


def test_without_ties_the_regions_are_scikit_image_s(random):
    relief = ndimage.gaussian_filter(random.random((50, 60)), 1.5)
    expected = skimage.segmentation.watershed(relief, connectivity=2)
    labels = lesionfast.watershed(relief)
    assert len(set(zip(labels.flat, expected.flat, strict=True))) == labels.max() == expected.max()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
def test_local_variance(random, dtype):
    image = (200 + 50 * random_field(random, random_shape(random, 80))).astype(dtype)
    for size in (3, 5, 21):
        expected = slow.local_variance(image.astype(float), size)
        np.testing.assert_allclose(
            lesionfast.local_variance(image, size=size), expected, 1e-4, 1e-5
        )


def test_local_variance_worked_by_hand():
    stepped = np.hstack([np.zeros((3, 3)), 1e8 + np.arange(9.0).reshape(3, 3)])
    assert lesionfast.local_variance(stepped)[1, 4] == pytest.approx(7.5)
    assert lesionfast.local_variance(1e9 + np.arange(9.0).reshape(3, 3))[1, 1] == pytest.approx(7.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ones: lesionfast.reconstruction(2 * ones, ones), "seed must not be above"),
        (lambda ones: lesionfast.reconstruction(ones, ones[1:]), "shape"),
        (lambda ones: lesionfast.reconstruction(ones, ones, method="x"), "method"),
        (lambda ones: lesionfast.watershed(ones * np.nan), "NaN"),
        (lambda ones: lesionfast.watershed(ones[0]), "2-D"),
        (lambda ones: lesionfast.local_variance(ones, size=4), "size must be odd"),
        (lambda ones: lesionfast.remove_hair(ones, scale=0), "scale must be"),
        (lambda ones: lesionfast.equalize_texture(ones, block_size=1), "block_size must be"),
        (lambda ones: lesionfast.fuzzy_cmeans(ones, weights=[1, 1]), "weights has shape"),
        (lambda ones: lesionfast.fuzzy_cmeans(weights=[0, 0]), "not all zero"),
        (lambda ones: lesionfast.fuzzy_cmeans(ones, fuzziness=1), "fuzziness must be"),
    ],
)
def test_wrong_arguments_are_named(call, message):
    with pytest.raises(lesionfast.LesionfastError, match=message):
        call(np.ones((4, 5)))
