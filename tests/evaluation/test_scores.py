import math

import numpy as np
import pytest
from scipy import ndimage

from lesionfast import ImageError, score
from tests.helpers import random_mask, random_shape


def test_scores_worked_by_hand():
    mask, truth = np.zeros((2, 10, 10), bool)
    truth[2:6, 2:7], mask[2:6, 4:8] = True, True  # 12 hits, 8 missed, 4 extra and 76 clear
    expected = {
        "jaccard": 12 / 24,
        "thresholded_jaccard": 0,
        "dice": 24 / 36,
        "accuracy": 0.88,
        "sensitivity": 0.6,
        "specificity": 0.95,
        "border_error": 0.6,
        "true_detection_rate": 0.6,
        "false_positive_rate": 0.05,
    }
    scores = vars(score(mask, truth))
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_empty_masks():
    empty, full = np.zeros((3, 4), bool), np.ones((3, 4), bool)
    both, one = score(empty, empty), score(empty, full)
    assert (both.jaccard, both.dice, both.sensitivity, both.hausdorff_95) == (1, 1, 1, 0)
    assert math.isnan(both.border_error)
    assert (one.jaccard, one.specificity, one.hausdorff_95, one.mean_boundary_distance) == (
        0,
        1,
        5,
        5,
    )


def test_distances_equal_a_distance_transform(random):
    shape = random_shape(random, 80)
    masks = random_mask(random, shape), random_mask(random, shape)
    borders = [mask & ~ndimage.binary_erosion(mask) for mask in masks]
    distances = np.concatenate(
        [ndimage.distance_transform_edt(~to)[start] for start, to in (borders, borders[::-1])]
    )
    scores = score(*masks)
    assert scores.hausdorff_95 == pytest.approx(np.percentile(distances, 95))
    assert scores.mean_boundary_distance == pytest.approx(distances.mean())


def test_the_border_gradient_needs_the_image():
    image = np.repeat([[40, 40, 40, 120, 120, 120]], 5, axis=0).astype(np.uint8)
    assert score(image < 80, image < 80, image=image).border_gradient == pytest.approx(40)
    assert math.isnan(score(image < 80, image < 80).border_gradient)


def test_shapes_must_match():
    with pytest.raises(ImageError, match=r"\(3, 4\), not \(4, 3\)"):
        score(np.ones((3, 4)), np.ones((4, 3)))
