import numpy as np
import pytest

import lesionfast
from tests.helpers import jaccard


def test_the_choice_obeys_equations_3_to_5(sample):
    result = lesionfast.segment(sample.image, "threshold-paper", stages=True)
    stages = result.stages
    gradient, area = (
        dict(zip(stages["thresholds"], stages[curve], strict=True))
        for curve in ("gradients", "areas")
    )
    chosen, ht, km = (stages[f"{prefix}threshold"] for prefix in ("", "ht_", "km_"))
    assert (min(area), max(area)) == stages["peaks"]
    assert gradient[ht] >= gradient[chosen] >= gradient[km]
    assert min(area[ht], area[km]) <= result.area <= max(area[ht], area[km])
    assert gradient[chosen] * area[chosen] >= max(gradient[t] * area[t] for t in (ht, km))
    assert (stages["ht_mask"].sum(), stages["km_mask"].sum()) == (area[ht], area[km])


def test_the_paper_drops_edge_regions_and_specks_and_fills_holes():
    image = np.full((100, 100), 200, np.uint8)
    image[:, :30] = image[40:60, 50:70] = 90
    image[48:52, 58:62], image[80:82, 80:82] = 200, 0
    result = lesionfast.segment(image, "threshold-paper")
    assert (result.bbox, result.area, result.flags) == ((40, 50, 60, 70), 400, ())


def test_the_paper_falls_back_when_everything_touches_the_edge():
    image = np.full((50, 50), 200, np.uint8)
    image[10:30, :20] = 60
    result = lesionfast.segment(image, "threshold-paper")
    assert result.bbox == (10, 0, 30, 20)
    assert {"edge_fallback", "touches_edge"} <= set(result.flags)


def test_a_dark_lesion_joined_to_the_frame_is_kept():
    rows, columns = np.indices((300, 400))
    lesion = np.hypot(rows - 150, columns - 235) < 95
    dark = lesion | (np.hypot(rows - 150, columns - 200) > 180)
    dark[140:160, 320:] = True
    image = np.where(dark[..., None], [45, 30, 25], [225, 185, 160]).astype(np.uint8)
    assert jaccard(lesionfast.segment(image, "threshold").mask, lesion) > 0.75


@pytest.mark.parametrize("hint", ["init", "features"])
def test_arguments_that_it_cannot_use_are_refused(sample, hint):
    with pytest.raises(lesionfast.ParameterError, match=f"cannot use {hint}="):
        lesionfast.segment(sample.image, "threshold", **{hint: sample.mask})
