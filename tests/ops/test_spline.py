import json

import numpy as np
import pytest
import skimage
import splinebox

from lesionfast import ParameterError, Spline
from lesionfast.reference import spline as slow
from tests.helpers import jaccard


def wobbly(random, wobble=6):
    count = int(random.integers(3, 14))
    points = Spline.ellipse((30, 35), (18, 25), control_points=count).control_points
    return Spline(points + random.normal(0, wobble, points.shape))


def test_the_curve_is_splinebox_s(random):
    curve = wobbly(random)
    other = splinebox.Spline(
        len(curve), splinebox.Exponential(len(curve)), True, curve.control_points.copy()
    )
    places = ((np.arange(8 * len(curve)) + 0.5) / 8 - 0.5) % len(curve)
    np.testing.assert_allclose(curve.sample(8), other(places), atol=1e-9)


@pytest.mark.parametrize("count", [3, 4, 6, 50])
def test_ellipses_are_exact(count):
    ellipse = Spline.ellipse((5, -7), (3, 11), control_points=count)
    np.testing.assert_allclose(np.hypot(*((ellipse.sample() - (5, -7)) / (3, 11)).T), 1)
    turned = Spline.ellipse((5, -7), (3, 11), angle=0.6, control_points=count)
    assert (turned.area, *turned.centroid) == pytest.approx((33 * np.pi, 5, -7), rel=1e-10)


def test_area_and_centroid_are_a_fine_polygon_s(random):
    curve = wobbly(random, 2)
    points = curve.sample(4000)
    ahead = np.roll(points, -1, axis=0)
    swept = points[:, 1] * ahead[:, 0] - points[:, 0] * ahead[:, 1]
    expected = abs(swept.sum()) / 2, *(swept @ (points + ahead) / (3 * swept.sum()))
    assert (curve.area, *curve.centroid) == pytest.approx(expected, rel=1e-6)


def test_rasterising_and_crossing(random):
    for _ in range(5):
        curve = wobbly(random, 12)
        expected = skimage.measure.grid_points_in_poly((50, 60), curve.sample(300))
        assert (curve.to_mask((50, 60)) != expected).sum() <= 2
        assert curve.crosses_itself() == slow.crosses(curve.control_points)


def test_a_figure_of_eight_crosses_itself():
    assert Spline([(0, 0), (9, 9), (0, 9), (9, 0)]).crosses_itself()
    assert not Spline([(0, 0), (0, 9), (9, 9), (9, 0)]).crosses_itself()


def test_fitting_a_mask(sample):
    fitted = Spline.from_mask(sample.mask, control_points=16)
    assert jaccard(fitted.to_mask(sample.mask.shape), sample.mask) > 0.96


def test_saving_and_loading(random, tmp_path):
    curve = wobbly(random)
    curve.save(tmp_path / "curve.json")
    assert np.array_equal(Spline.load(tmp_path / "curve.json").control_points, curve.control_points)


STORED = {"type": "lesionfast.Spline", "format": 1, "control_points": [[0, 0], [0, 9], [9, 0]]}


def test_format_1_opens():
    assert Spline.from_json(json.dumps(STORED)).centroid == pytest.approx((3, 3))


@pytest.mark.parametrize(
    "change", [{"type": "x"}, {"control_points": [[0, 0]]}, {"control_points": "x"}]
)
def test_other_files_are_refused(change):
    for text in (json.dumps(STORED | change), "[", "[]"):
        with pytest.raises(ParameterError, match="not a stored spline"):
            Spline.from_json(text)


def test_a_newer_file_is_refused():
    with pytest.raises(ParameterError, match="written by a newer lesionfast"):
        Spline.from_json(json.dumps(STORED | {"format": 2}))
