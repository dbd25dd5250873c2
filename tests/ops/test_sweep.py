import numpy as np
import pytest

from lesionfast.methods.threshold.method import even_weights
from lesionfast.methods.threshold.sweep import border_gradient, sweep_thresholds
from lesionfast.ops import histogram
from lesionfast.reference import threshold as slow
from tests.helpers import random_field, random_mask, random_shape


@pytest.mark.parametrize("kind", ["off the edge", "even", "weighted", "masked"])
def test_the_sweep_equals_labelling_each_threshold(random, kind):
    for _ in range(4):
        shape, levels = random_shape(random, 50), random.choice([2, 5, 30])
        lowest = int(random.choice([0, 100, 255 - levels]))
        grey = (lowest + levels * random_field(random, shape)).round().astype(np.uint8)
        weights = even_weights(shape, edge=int(kind != "off the edge"))
        if kind == "weighted":
            weights = tuple(random.integers(1, 256, side) for side in shape)
        valid = random.random(shape) > (0.03 if kind == "masked" else -1)
        thresholds = np.arange(lowest, lowest + levels)
        sweep = sweep_thresholds(
            grey, lowest, thresholds[-1], weights, None if valid.all() else valid
        )
        gradients, areas = slow.sweep(grey, thresholds, weights, valid)
        assert np.array_equal(sweep.areas, areas)
        np.testing.assert_allclose(sweep.gradients, gradients, atol=1e-4)
        for level in thresholds[::4]:
            expected = slow.filtered((grey <= level) & valid, np.outer(*weights))
            assert np.array_equal(sweep.region(level).to_mask(), expected)


def test_a_square_worked_by_hand():
    grey = np.pad(np.full((4, 4), 20, np.uint8), 2, constant_values=100)
    sweep = sweep_thresholds(grey, 19, 20, even_weights(grey.shape, edge=0))
    assert sweep.areas.tolist() == [0, 16]
    # Eight side pixels see half the step of 80. Four corners see 3/8 of it along each axis.
    assert sweep.gradients[1] == pytest.approx((8 * 40 + 4 * 30 * np.sqrt(2)) / 12)


def test_a_checkerboard_has_the_longest_border():
    grey = (np.indices((41, 60)).sum(axis=0) % 2 * 200).astype(np.uint8)
    sweep = sweep_thresholds(grey, 0, 1, even_weights(grey.shape, edge=1))
    assert np.array_equal(sweep.region(0).to_mask(), slow.fill_holes(grey == 0))


def test_the_border_gradient_of_any_mask(random):
    shape = random_shape(random)
    grey, mask = random.integers(0, 256, shape, np.uint8), random_mask(random, shape)
    off_edge = np.outer(*even_weights(shape, edge=0)) > 0
    expected = slow.border_gradient(slow.image_gradient(grey), mask, off_edge)
    assert border_gradient(grey, mask) == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_histograms_and_their_splits(random):
    grey = random.choice(random.permutation(256)[: random.choice([2, 3, 200])], (31, 17))
    grey, valid = grey.astype(np.uint8), random.random(grey.shape) > 0.1
    window = tuple(random.random(side, np.float32) for side in grey.shape)
    weighed = histogram.weigh_values(grey + np.float32(0.3), valid, window)
    np.testing.assert_allclose(weighed, slow.histogram(grey, np.outer(*window) * valid), 1e-6)
    counts = histogram.count_levels(grey, valid)
    assert np.array_equal(counts, slow.histogram(grey, valid))
    peaks = histogram.two_peaks(counts, 3)
    assert peaks == slow.two_peaks(counts, 3)
    assert histogram.two_means(counts, peaks) == slow.two_means(counts, peaks)
