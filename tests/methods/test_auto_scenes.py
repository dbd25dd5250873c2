"""`auto` on photographs as people have them: prompts, several and small lesions, and margins."""

import numpy as np
import pytest
from scipy import ndimage

import lesionfast
from lesionfast import ParameterError
from lesionfast.samples import draw_lesion
from tests.helpers import encoded, jaccard, with_margins

SHAPE = (300, 400)


@pytest.fixture(scope="module")
def two():
    """An image, and the masks of its larger and its smaller lesion."""
    large = draw_lesion(0, SHAPE, centre=(0.45, 0.3), radius=0.17)
    small = draw_lesion(1, SHAPE, centre=(0.6, 0.75), radius=0.11)
    return np.minimum(large.image, small.image), large.mask, small.mask


def box_of(mask, slack=0):
    pixels = np.argwhere(mask)
    return (*(pixels.min(axis=0) - slack), *(pixels.max(axis=0) + 1 + slack))


def test_a_click_or_a_box_says_which_lesion_is_meant(two):
    image, *masks = two
    for mask in masks:
        point = np.argwhere(mask).mean(axis=0)
        for prompt in ({"point": point}, {"box": box_of(mask, 3)}):
            result = lesionfast.segment(image, **prompt)
            assert jaccard(result.mask, mask) > 0.7
            assert np.array_equal(lesionfast.FrameSegmenter().mask(image, **prompt), result.mask)


def test_a_mask_stays_within_its_box(sample):
    top, left, bottom, right = box = box_of(sample.mask, -5)
    mask = lesionfast.segment(sample.image, box=box).mask
    assert mask[top:bottom, left:right].sum() == mask.sum() > 0.6 * sample.mask.sum()


def test_a_box_may_reach_beyond_the_image(sample):
    beyond = lesionfast.segment(sample.image, box=(-9, -9, 1e4, 1e4)).mask
    within = lesionfast.segment(sample.image, box=(0, 0, *sample.mask.shape)).mask
    assert beyond[sample.mask].all()
    np.testing.assert_array_equal(beyond, within)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({"point": (350, 10)}, "outside the image of 300 rows and 400 columns"),
        ({"point": (-1, 10)}, "outside"),
        ({"point": (1, 2, 3)}, r"must be \(row, column\)"),
        ({"point": (np.nan, 2)}, "must be"),
        ({"point": "middle"}, "must be"),
        ({"box": (50, 50, 50, 90)}, "is empty"),
        ({"box": (90, 90, 50, 50)}, "is empty"),
        ({"box": (300, 0, 400, 50)}, "outside"),
        ({"box": [(1, 2), (3,)]}, "must be"),
    ],
)
def test_bad_prompts_are_refused(two, prompt, message):
    with pytest.raises(ParameterError, match=message):
        lesionfast.segment(two[0], **prompt)
    with pytest.raises(ParameterError, match=message):
        lesionfast.FrameSegmenter().contour(two[0], **prompt)


def test_segment_all_gives_each_lesion_with_its_own_confidence(two):
    image, *masks = two
    results = lesionfast.segment_all(image)
    assert len(results) == 2
    assert results[0].confidence >= results[1].confidence > 0.6
    for mask in masks:
        assert max(jaccard(result.mask, mask) for result in results) > 0.7
    main = lesionfast.segment(image).mask
    assert any(np.array_equal(result.mask, main) for result in results)


def test_segment_all_of_nothing_and_of_another_method(sample):
    assert lesionfast.segment_all(np.full((50, 60, 3), 180, np.uint8)) == []
    with pytest.raises(ParameterError, match="only auto"):
        lesionfast.segment_all(sample.image, "threshold")


@pytest.mark.parametrize("colour", [255, 128, 0, (30, 90, 200)])
@pytest.mark.parametrize("widths", [(0, 0, 150, 150), (300, 300, 0, 0), (70, 113, 31, 200)])
def test_flat_margins_are_no_part_of_the_photograph(colour, widths):
    image = draw_lesion(2, SHAPE).image
    expected = with_margins(lesionfast.segment(image).mask, widths, False)
    padded = with_margins(image, widths, colour)
    for form in (padded, encoded(padded, "JPEG", quality=80)):
        assert jaccard(lesionfast.segment(form).mask, expected) > 0.95


def test_bars_within_a_border():
    image = draw_lesion(2, SHAPE).image
    padded = with_margins(with_margins(image, (60, 60, 0, 0), 0), (40,) * 4, 255)
    window = lesionfast.segment(padded, stages=True).stages["window"]
    assert window == pytest.approx((100, 40, 400, 440), abs=3)


def test_a_lesion_at_a_margin_touches_the_edge():
    image = draw_lesion(0, SHAPE, centre=(0.95, 0.5), radius=0.3).image
    flags = lesionfast.segment(with_margins(image, (50,) * 4, 255)).flags
    assert flags.count("touches_edge") == 1


@pytest.mark.parametrize("radius", [6, 20, 45, 80, 130])
@pytest.mark.parametrize("norm", [2, np.inf])
def test_even_skin_is_no_margin(radius, norm):
    places = np.moveaxis(np.indices(SHAPE), 0, -1) - (150, 190)
    mask = np.linalg.norm(places, norm, axis=-1) < radius
    image = np.where(mask[..., None], (90, 55, 40), (225, 185, 160)).astype(np.uint8)
    result = lesionfast.segment(image, lesionfast.Auto(zoom=False), stages=True)
    assert result.stages["window"] == (0, 0, *SHAPE)


def test_a_tiny_mole_on_mottled_skin_is_found_by_every_path():
    torch = pytest.importorskip("torch")
    found = []
    for seed in range(5, 11):  # The network alone misses the last.
        image, mask = tiny_mole_on_mottled_skin(seed)
        ours = lesionfast.segment(image).mask
        found.append(jaccard(ours, mask) > 0.5)
        batch = lesionfast.segment_tensors(torch.tensor(image).permute(2, 0, 1)[None])
        assert (batch.masks[0].numpy() != ours).sum() <= 0.3 * ours.sum()
        assert any(np.array_equal(each.mask, ours) for each in lesionfast.segment_all(image))
    assert all(found)
    assert lesionfast.verify(image).agrees


def tiny_mole_on_mottled_skin(seed):
    random = np.random.default_rng(seed)
    shape = (600, 800)
    mottling = ndimage.zoom(random.normal(1, 0.05, (24, 32)), 25, order=1)
    places = np.moveaxis(np.indices(shape), 0, -1) - random.uniform(0.15, 0.85, 2) * shape
    mask = np.linalg.norm(places, axis=-1) < 6
    skin = mottling[..., None] * (205, 165, 145)
    return np.where(mask[..., None], (110, 75, 60), skin).astype(np.uint8), mask
