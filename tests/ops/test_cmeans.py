import numpy as np
import pytest
import skfuzzy

from lesionfast import fuzzy_cmeans
from lesionfast.reference import superpixel as slow


@pytest.mark.parametrize("clusters", [2, 3, 5])
def test_weights_equal_repeated_rows_in_scikit_fuzzy(random, clusters):
    points = random.normal(size=(600, 3)) + 9 * (np.arange(600) % clusters)[:, None]
    weights, m = random.integers(0, 5, 600), random.choice([1.5, 2, 3])
    options = {"weights": weights, "clusters": clusters, "fuzziness": m}
    converged = fuzzy_cmeans(points, **options, tolerance=1e-11, max_num_iter=999)
    start = converged.memberships.repeat(weights, axis=0).round().T + 0.05
    centres, *_ = skfuzzy.cmeans(
        points.repeat(weights, axis=0).T, clusters, m, 1e-11, 999, init=start
    )
    np.testing.assert_allclose(converged.centres, centres, atol=1e-7)
    twin = slow.fuzzy_cmeans(points, weights, clusters, m)
    for ours, expected in zip(fuzzy_cmeans(points, **options), twin, strict=False):
        np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_a_histogram_clusters_like_its_pixels(sample):
    grey = sample.image[..., 1].ravel()
    from_counts = fuzzy_cmeans(weights=np.bincount(grey, minlength=256))
    np.testing.assert_allclose(from_counts.centres, fuzzy_cmeans(grey).centres, atol=1e-2)
    assert not from_counts.collapsed


def test_a_point_on_a_centre_belongs_to_it_wholly():
    assert fuzzy_cmeans([7, 0, 7]).memberships.tolist() == [[0, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize("points", [[3], [0.1] * 7, [1, 1, 2]])
def test_too_few_distinct_points_collapse_without_nan(points):
    clustering = fuzzy_cmeans(points, clusters=3)
    assert clustering.collapsed
    np.testing.assert_allclose(clustering.memberships.sum(axis=1), 1)


def test_numpy_s_global_random_state_is_left_alone():
    before = np.random.get_bit_generator().state["state"]
    fuzzy_cmeans(np.arange(9))
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], before)
