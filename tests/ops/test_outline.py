import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

from lesionfast.core.outline import Outline
from lesionfast.reference.photographs import stretch
from lesionfast.reference.threshold import filtered
from tests.helpers import random_field, random_mask, random_shape


def test_runs_hold_the_mask(random):
    mask = random_mask(random, random_shape(random, 200))
    outline = Outline.from_mask(mask)
    assert np.array_equal(outline.to_mask(), mask)
    assert outline.area == mask.sum()
    assert outline.perimeter == pytest.approx(measure.perimeter_crofton(mask))
    assert outline.overlap(Outline.from_mask(mask[::-1])) == (mask & mask[::-1]).sum()
    assert np.array_equal(outline.sampled(np.multiply(mask.shape, 2))[::2, 1::2], mask)
    assert outline.bbox == measure.regionprops(mask.astype(int))[0].bbox


def test_filling_and_the_heaviest_piece(random):
    for _ in range(20):
        mask = random_mask(random, random_shape(random))
        weights = tuple(random.integers(1, 256, side) for side in mask.shape)
        outline = Outline.from_mask(mask)
        assert np.array_equal(outline.filled().to_mask(), ndimage.binary_fill_holes(mask))
        lesion = outline.heaviest_piece(weights).filled().to_mask()
        assert np.array_equal(lesion, filtered(mask, np.outer(*weights)))


def test_the_contour_is_that_of_marching_squares(random):
    mask = random_mask(random, random_shape(random))
    blob = np.pad(filtered(mask, np.ones(mask.shape)), 1)
    (expected,) = measure.find_contours(blob, 0.5, fully_connected="high")
    contour = Outline.from_mask(mask).contour()
    assert sorted(contour.tolist()) == sorted((expected[1:] - 1).tolist())
    assert np.hypot(*(contour - np.roll(contour, 1, axis=0)).T).max() <= 1


def test_a_field_is_stretched_between_pixel_centres(random):
    for _ in range(20):
        field = (random_field(random, random_shape(random)) - 0.4).astype(np.float32)
        shape = random_shape(random, 150)
        outline = Outline.from_field(field, shape)
        assert np.array_equal(outline.to_mask(), stretch(field, shape) > 0)
        assert np.array_equal(outline.runs, Outline.from_mask(outline.to_mask()).runs)


def test_a_single_pixel_has_a_box_and_a_contour():
    outline = Outline.from_mask(np.pad([[True]], ((2, 1), (3, 1))))
    assert outline.bbox == (2, 3, 3, 4)
    assert outline.contour().tolist() == [[1.5, 3], [2, 3.5], [2.5, 3], [2, 2.5]]


def test_the_largest_piece_of_a_field_in_a_window(random):
    for _ in range(10):
        field = (random_field(random, random_shape(random)) - 0.5).astype(np.float32)
        window, bounds = (
            tuple(random.integers([0, 0, 31, 31], [30, 30, 60, 70]).tolist()) for _ in range(2)
        )
        top, left, bottom, right = window
        mask = np.zeros((60, 70), bool)
        mask[top:bottom, left:right] = stretch(field, (bottom - top, right - left)) > 0
        within = np.zeros_like(mask)
        within[bounds[0] : bounds[2], bounds[1] : bounds[3]] = True
        expected = Outline.from_mask(filtered(mask & within, np.ones(mask.shape)))
        outline = Outline.largest_in_field(field, mask.shape, window, bounds)
        assert np.array_equal(outline.runs, expected.runs)
        assert (outline.area, outline.bbox) == (expected.area, expected.bbox)
