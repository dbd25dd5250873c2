import json
import tracemalloc

import numpy as np
import pytest

import lesionfast
from lesionfast import Auto, WeightsError
from lesionfast.network.weights import SHIPPED
from lesionfast.samples import draw_lesion
from tests.helpers import jaccard, python


def test_init_says_which_lesion_is_meant():
    large, small = (
        draw_lesion(seed, (300, 400), centre=(0.5, column), radius=radius)
        for seed, column, radius in ((0, 0.3, 0.17), (1, 0.72, 0.13))
    )
    image = np.minimum(large.image, small.image)
    assert "several_lesions" in lesionfast.segment(image).flags
    for lesion in (large, small):
        for init in (
            lesion.mask,
            lesionfast.Spline.ellipse(np.argwhere(lesion.mask).mean(axis=0), 2),
        ):
            assert jaccard(lesionfast.segment(image, init=init).mask, lesion.mask) > 0.7
    with pytest.raises(lesionfast.ParameterError, match="init is empty"):
        lesionfast.segment(image, init=large.mask & False)


@pytest.mark.parametrize("seed", range(4))
def test_bare_skin_gives_nothing_or_little_confidence(seed):
    image = draw_lesion(seed, (300, 400), pigment=0, shading=0.15, hairs=3 * seed).image
    assert lesionfast.segment(image).confidence < 0.5


def test_a_wrong_mask_gets_less_confidence(sample):
    tight, loose = (
        lesionfast.Threshold(finishing=lesionfast.Finishing(margin=m)) for m in (0.04, 0.5)
    )
    assert (
        lesionfast.segment(sample.image, loose).confidence
        < lesionfast.segment(sample.image, tight).confidence - 0.15
    )


def test_it_needs_no_framework_and_little_memory():
    code = """
import sys, numpy, lesionfast
lesionfast.segment(numpy.eye(50))
print(sorted({"torch", "sklearn", "skimage"} & set(sys.modules)))"""
    assert python(code) == "[]"
    image = draw_lesion(0, (150, 200)).image.repeat(20, axis=0).repeat(20, axis=1)
    lesionfast.segment(image[::20, ::20])
    tracemalloc.start()
    assert lesionfast.segment(image).area
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 << 20


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"description": np.array(json.dumps({"format": 3, "recipe": {}}))}, "newer lesionfast"),
        ({"values": np.zeros(5, np.float32)}, "does not fit the network"),
        ({"calibration": np.full((2, 7), np.nan, np.float32)}, "without NaN"),
        ({"description": np.array([{}], object)}, "damaged"),
    ],
)
def test_unfit_weights_are_refused(sample, tmp_path, change, message):
    with np.load(SHIPPED) as shipped:
        np.savez(tmp_path / "weights.npz", **dict(shipped) | change)
    with pytest.raises(WeightsError, match=message):
        lesionfast.segment(sample.image, Auto(weights=tmp_path))


def test_damaged_weights_are_refused_before_a_run(run, photos, tmp_path):
    whole = SHIPPED.read_bytes()
    for damaged in (b"", whole[:-99], whole[:500_000] + b"junk" + whole[500_004:]):
        (tmp_path / "own.npz").write_bytes(damaged)
        done = run(
            "segment", photos, "-o", tmp_path / "out", "--set", f"weights={tmp_path}/own.npz"
        )
        assert (done.exit_code, "own.npz is damaged" in done.stderr) == (2, True)


def test_the_decoder_serves_as_the_snake_s_bank(sample):
    result = lesionfast.segment(
        sample.image, lesionfast.Snake(bank="unet"), init=sample.mask, stages=True
    )
    assert len(result.stages["weights"]) == 3 + 96
    assert jaccard(result.mask, sample.mask) > 0.75
