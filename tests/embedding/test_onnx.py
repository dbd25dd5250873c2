from dataclasses import replace

import numpy as np
import pytest

import lesionfast
from lesionfast.network.weights import load_weights
from lesionfast.samples import draw_lesion
from tests.helpers import jaccard

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture
def exported(run, tmp_path):
    def export(*words):
        assert run("onnx", "-o", tmp_path / "auto.onnx", *words).exit_code == 0
        session = onnxruntime.InferenceSession(tmp_path / "auto.onnx")
        return lambda image: session.run(["probability", "confidence"], {"image": image})

    return export


def assert_like_ours(model, image, method):
    probability, confidence = model(image)
    result = lesionfast.segment(image, method, stages=True)
    assert jaccard(probability > 0.5, result.stages["probability"] > 0.5) > 0.97
    assert confidence == pytest.approx(result.confidence, abs=0.02)


def test_the_model_gives_our_map_and_confidence_at_any_size(exported):
    model = exported()
    for seed, shape in enumerate([(96, 128), (301, 203), (200, 200), (50, 77), (120, 333)]):
        assert_like_ours(model, draw_lesion(seed, shape, centre=(0.45, 0.55)).image, "auto")


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (40, 30)])
def test_one_colour_has_no_lesion(exported, shape):
    probability, confidence = exported()(np.full((*shape, 3), 140, np.uint8))
    assert (probability.max(), confidence) == (0, 0)


def test_a_user_s_weights_and_their_flips(exported, tmp_path):
    shipped = load_weights()
    looser = shipped.arrays | {"head.conv.bias": shipped.arrays["head.conv.bias"] + 4}
    replace(shipped, arrays=looser, flips=4).save(tmp_path / "weights.npz")
    image = draw_lesion(1, (160, 120), centre=(0.4, 0.6)).image
    model = exported("--weights", tmp_path)
    assert_like_ours(model, image, lesionfast.Auto(weights=tmp_path))
    np.testing.assert_allclose(model(image[::-1].copy())[0][::-1], model(image)[0], atol=0.02)
    assert (model(image)[0] > 0.5).sum() > 1.05 * (exported()(image)[0] > 0.5).sum()


def test_missing_weights_and_another_kind_of_file_are_refused(run, tmp_path):
    done = run("onnx", "-o", tmp_path / "auto.onnx", "--weights", tmp_path / "none.npz")
    assert (done.exit_code, "none.npz" in done.stderr) == (2, True)
    assert run("onnx", "-o", tmp_path / "weights.npz").exit_code == 2
    assert not any(tmp_path.iterdir())


@pytest.mark.long
def test_the_manual_s_masks_are_ours_on_real_images(exported, data):
    from PIL import Image

    model = exported()
    scores = []
    for path in sorted((data / "validation/images").iterdir()):
        photo = Image.open(path)
        probability, _ = model(np.asarray(photo))
        mask = np.asarray(Image.fromarray(probability).resize(photo.size, Image.BILINEAR)) > 0.5
        scores.append(
            lesionfast.score(mask, lesionfast.segment(photo).mask, distances=False).jaccard
        )
    print(f"mean Jaccard {np.mean(scores):.3f}")
    assert np.mean(scores) >= 0.97
