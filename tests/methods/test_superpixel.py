import numpy as np
import pytest

import lesionfast
from lesionfast import Superpixel
from tests.helpers import jaccard


def test_stage_outputs(sample):
    result = lesionfast.segment(sample.image, "superpixel-paper", stages=True)
    labels, memberships = result.stages["superpixels"], result.stages["memberships"]
    assert result.stages["hair_free"].shape == sample.image.shape
    assert (result.stages["relief"].min(), result.stages["relief"].max()) == (0, 1)
    assert memberships.shape == (labels.max(), 2)
    assert jaccard(memberships[labels - 1, 0] > 0.5, result.mask) > 0.9


def test_one_superpixel_falls_back_to_otsu(sample):
    method = Superpixel.paper().with_settings({"min_radius": 150, "max_num_iter": 1})
    result = lesionfast.segment(sample.image, method, stages=True)
    assert result.stages["superpixels"].max() == 1
    assert result.flags == ("otsu_fallback",)
    assert jaccard(result.mask, sample.mask) > 0.8


@pytest.mark.parametrize(
    "settings",
    [
        {"min_radius": 2, "hair_fill": "nearest"},
        {"blur_size": 7, "blur_sigma": 2.5, "window": 5},
        {"clusters": 4, "lesion_clusters": 2, "fuzziness": 1.5},
    ],
)
def test_other_settings_agree_with_the_twins(sample, settings):
    assert lesionfast.verify(sample.image, Superpixel.paper().with_settings(settings)).agrees


@pytest.mark.parametrize(
    "settings", [{"window": 4}, {"blur_size": 0}, {"min_radius": -1}, {"lesion_clusters": 9}]
)
def test_parameters_out_of_range_are_refused_by_name(settings):
    with pytest.raises(lesionfast.ParameterError, match=next(iter(settings))):
        Superpixel(**settings)


def test_two_flat_colours_are_split_at_their_border():
    image = np.full((80, 100, 3), 210, np.uint8)
    image[20:60, 30:70] = 120, 80, 60
    assert jaccard(lesionfast.segment(image, "superpixel-paper").mask, image[..., 0] < 200) > 0.9
