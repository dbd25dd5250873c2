import numpy as np
import pytest

import lesionfast
from benchmarks.textures import centred_circle, pairs
from lesionfast import Snake, Spline
from tests.helpers import jaccard

CIRCLE = Spline.ellipse((56, 84), 34)


@pytest.mark.parametrize("start", ["inside", "around"])
def test_textures_of_equal_mean_and_variance(start):
    scores = [
        jaccard(lesionfast.segment(image, "snake", init=centred_circle(mask, start)).mask, mask)
        for image, mask in pairs("tuning", 7)
    ]
    assert np.median(scores) > 0.88


@pytest.mark.parametrize("init", [CIRCLE, CIRCLE.sample(), CIRCLE.to_mask((120, 160))])
def test_any_kind_of_start(sample, init):
    result = lesionfast.segment(sample.image, Snake(control_points=6), init=init, stages=True)
    assert jaccard(result.mask, sample.mask) > 0.8
    assert np.array_equal(result.stages["curve"].to_mask(result.shape), result.mask)
    assert result.stages["status"] == "converged"
    steps = np.linalg.norm(np.diff(result.stages["path"], axis=0), axis=-1)
    assert steps.max() <= 0.15 * 34 * 1.01


@pytest.mark.parametrize(
    "settings",
    [{"energy": "per-channel"}, {"weights": "equal"}, {"bank": "gabor"}, {"bank": "none"}],
)
def test_variants_agree_with_the_twins(sample, settings):
    assert lesionfast.verify(sample.image, Snake.paper().with_settings(settings)).agrees


def test_features_and_regions_of_the_caller(sample):
    noise = np.random.default_rng(0).normal(size=(120, 160))
    stack = np.dstack([sample.mask + noise / 2, np.ones_like(noise), sample.mask + noise / 2])
    blank = np.zeros((120, 160), np.uint8)
    for regions in (None, (sample.mask, ~sample.mask)):
        result = lesionfast.segment(blank, "snake", init=CIRCLE, features=stack, regions=regions)
        assert jaccard(result.mask, sample.mask) > 0.88


def test_a_marked_core_is_the_start(sample):
    image = np.hstack([sample.image, sample.image])
    lesion = np.hstack([sample.mask, sample.mask & False])
    for marked in (lesion, np.roll(lesion, 160, axis=1)):
        regions = marked, ~np.hstack([sample.mask, sample.mask])
        assert jaccard(lesionfast.segment(image, "snake", regions=regions).mask, marked) > 0.8


def test_features_of_different_sizes_do_not_add(sample):
    with pytest.raises(lesionfast.ImageError, match="do not cover"):
        lesionfast.gabor_bank(sample.image) + lesionfast.gabor_bank(sample.image[:16])


def test_moving_and_pinning_without_new_features(sample):
    landscape = Snake().prepare(sample.image)
    curve = landscape.optimize().curve
    dragged = curve.moved(2, 1.3 * curve.control_points[2] - 0.3 * np.array(curve.centroid))
    pinned, free = (
        landscape.optimize(dragged, pinned=iter([2])).curve,
        landscape.optimize(dragged).curve,
    )
    assert np.array_equal(pinned.control_points[2], dragged.control_points[2])
    assert landscape.energy(free)[0] <= landscape.energy(pinned)[0] < landscape.energy(dragged)[0]
    assert landscape.retrained(CIRCLE).features is landscape.features


def test_on_noise_the_curve_stays_simple(random):
    image = random.integers(0, 256, (60, 60), np.uint8)
    method = Snake.paper().with_settings({"control_points": int(random.integers(3, 20))})
    landscape = method.prepare(image)
    fit = landscape.optimize()
    assert not any(Spline(points).crosses_itself() for points in fit.path)
    assert fit.curve.area >= 29.9
    assert landscape.energy(fit.curve)[0] < landscape.energy(landscape.start)[0]


def test_running_out_of_steps_is_flagged(sample):
    assert lesionfast.segment(sample.image, Snake(max_num_iter=1)).flags == ("not_converged",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"init": np.zeros((120, 160))}, "start is empty"),
        ({"init": np.ones((12, 16))}, "init has shape"),
        ({"init": Spline.ellipse((500, 500), 20)}, "outside the image"),
        ({"init": Spline([(0, 0), (90, 90), (0, 90), (90, 0)])}, "crosses itself"),
        ({"init": [(0, 0), (np.nan, 5), (9, 9)]}, "NaN"),
        ({"init": Spline.ellipse((50, 50), 1)}, "too few pixels to train on"),
        ({"init": np.ones((120, 160)), "valid": np.eye(120, 160) > 2}, "too few pixels"),
        ({"features": np.ones((12, 16, 2))}, r"features cover \(12, 16\)"),
        ({"features": np.full((120, 160), np.nan)}, "features holds NaN"),
        ({"regions": (np.ones((120, 160)), np.zeros((120, 160)))}, "background region has 0"),
    ],
)
def test_errors_name_their_cause(sample, arguments, message):
    with pytest.raises(lesionfast.LesionfastError, match=message):
        lesionfast.segment(sample.image, "snake", **arguments)
