"""The published methods work on a window round the lesion, which a click or a box can place."""

import numpy as np
import pytest

import lesionfast
from lesionfast.samples import draw_lesion
from tests.helpers import jaccard

PLAIN = ["threshold", "superpixel", "snake"]
PAPER = [f"{name}-paper" for name in PLAIN]
SHAPE = (300, 400)


@pytest.fixture(scope="module")
def pair():
    """A large lesion near the centre, which every method would choose, and a small one aside."""
    large = draw_lesion(0, SHAPE, centre=(0.5, 0.4), radius=0.2)
    small = draw_lesion(1, SHAPE, centre=(0.3, 0.83), radius=0.08)
    return np.minimum(large.image, small.image), large.mask, small.mask


def box_round(mask, margin):
    pixels = np.argwhere(mask)
    return (*pixels.min(axis=0) - margin, *pixels.max(axis=0) + 1 + margin)


@pytest.mark.parametrize("method", PLAIN)
def test_a_small_lesion_is_seen_magnified(method):
    image, truth = draw_lesion(2, (750, 1000), centre=(0.4, 0.6), radius=0.03)
    result = lesionfast.segment(image, method, stages=True)
    top, left, bottom, right = result.stages["window"]
    assert truth[top:bottom, left:right].sum() == truth.sum()
    assert (bottom - top) * (right - left) < truth.size / 10
    assert max(result.stages["region"].shape) == 96
    assert jaccard(result.mask, truth) > 0.6  # The outline is loose round so soft a border.


@pytest.mark.parametrize("method", PLAIN + PAPER)
def test_a_click_or_a_box_chooses_the_lesion(pair, method):
    image, large, small = pair
    assert jaccard(lesionfast.segment(image, method).mask, small) < 0.1
    for truth in (large, small):
        point = np.argwhere(truth).mean(axis=0)
        assert jaccard(lesionfast.segment(image, method, point=point).mask, truth) > 0.7
        assert jaccard(lesionfast.segment(image, method, box=box_round(truth, 3)).mask, truth) > 0.7


@pytest.mark.parametrize("method", PLAIN + PAPER)
def test_a_click_chooses_among_the_lesions_in_a_box(pair, method):
    image, large, small = pair
    point = np.argwhere(small).mean(axis=0)
    both, other = (
        lesionfast.segment(image, method, point=point, box=box_round(boxed, 3)).mask
        for boxed in (large | small, large)
    )
    assert jaccard(both, small) > 0.7
    assert jaccard(other, large) > 0.7


@pytest.mark.parametrize("method", PLAIN + PAPER)
def test_the_mask_stays_within_the_box(pair, method):
    image, large, _ = pair
    top, left, bottom, right = box = box_round(large, -15)
    mask = lesionfast.segment(image, method, box=box).mask
    assert mask[top:bottom, left:right].sum() == mask.sum() > 0


@pytest.mark.parametrize("method", PLAIN + PAPER)
@pytest.mark.parametrize(
    "prompt",
    [{"point": (0, 0)}, {"point": (59, 109)}, {"box": (0, 0, 1, 1)}, {"box": (5, 0, 6, 110)}],
)
def test_prompts_at_the_limits_and_on_a_margin(method, prompt):
    image = np.pad(draw_lesion(3, (60, 80)).image, [(0, 0), (30, 0), (0, 0)], constant_values=255)
    assert lesionfast.segment(image, method, **prompt).mask.shape == (60, 110)
    assert not lesionfast.segment(np.full_like(image, 180), method, **prompt).area


@pytest.mark.parametrize("method", PLAIN)
@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("widths", [[(90, 90), (0, 0)], [(0, 0), (200, 40)], [(50, 50), (50, 50)]])
def test_flat_margins_are_no_part_of_the_photograph(method, level, widths):
    image, truth = draw_lesion(4, SHAPE)
    padded = np.pad(image, [*widths, (0, 0)], constant_values=level)
    expected = np.pad(lesionfast.segment(image, method).mask, widths)
    assert jaccard(lesionfast.segment(padded, method).mask, expected) > 0.95
    point = np.argwhere(np.pad(truth, widths)).mean(axis=0)
    assert jaccard(lesionfast.segment(padded, method, point=point).mask, expected) > 0.95


@pytest.mark.parametrize("method", PLAIN)
def test_the_reference_agrees_within_margins_and_on_a_small_window(method):
    image = draw_lesion(5, (120, 160), centre=(0.35, 0.6), radius=0.08).image
    padded = np.pad(image, [(10, 30), (25, 0), (0, 0)], constant_values=255)
    assert lesionfast.verify(padded, method).agrees


def test_a_start_and_a_prompt_exclude_each_other(pair):
    image, large, _ = pair
    with pytest.raises(lesionfast.ParameterError, match="cannot be given with init="):
        lesionfast.segment(image, "snake", init=large, point=(150, 160))


def test_the_gradient_moves_the_level_to_a_sharp_border():
    """The step lies in a soft halo, where k-means cuts and a constant gradient would stay."""
    radii = np.hypot(*(np.indices(SHAPE) - np.array([150, 200])[:, None, None]))
    density = np.interp(radii, [0, 40, 69, 70, 90], [1.2, 1.2, 0.25, 0.03, 0])
    image = (np.array([220, 180, 160]) * np.exp(-density[..., None])).astype(np.uint8)
    stages = lesionfast.segment(image, "threshold", stages=True).stages
    gradient = dict(zip(stages["thresholds"], stages["gradients"], strict=True))
    assert gradient[stages["threshold"]] > gradient[stages["km_threshold"]]


def test_the_second_radius_merges_superpixels(pair):
    methods = [lesionfast.Superpixel(max_num_iter=1), lesionfast.Superpixel()]
    one, two = (lesionfast.segment(pair[0], each, stages=True).stages for each in methods)
    assert two["superpixels"].max() < one["superpixels"].max()


def test_the_snake_finds_a_border_that_shows_only_in_texture():
    """The dark patch gives the start, and the roughness reaches beyond it."""
    radii = np.hypot(*(np.indices((72, 96)) - np.array([35.5, 47.5])[:, None, None]))
    stripes = 25 * np.sin(0.75 * np.pi * np.arange(96)) * (radii < 21)
    shade = np.interp(radii, [0, 30], [0.7, 1])[..., None]
    image = (np.array([210, 170, 150]) * shade + stripes[..., None]).astype(np.uint8)
    without, with_texture = (
        jaccard(lesionfast.segment(image, lesionfast.Snake(bank=bank)).mask, radii < 21)
        for bank in ("none", "auto")
    )
    assert with_texture > without + 0.05


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("widths", [[(90, 90), (0, 0)], [(60, 20), (150, 90)]])
def test_a_prepared_snake_leaves_out_flat_margins(level, widths):
    image, truth = draw_lesion(4, SHAPE)
    padded = np.pad(image, [*widths, (0, 0)], constant_values=level)
    landscape = lesionfast.Snake().prepare(padded)
    mask = landscape.optimize().curve.to_mask(landscape.shape)
    assert jaccard(mask, np.pad(truth, widths)) > 0.8
    assert landscape.valid.mean() == pytest.approx(truth.size / mask.size, abs=0.03)
