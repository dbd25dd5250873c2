import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import lesionfast
from lesionfast.core.photo import Photo
from lesionfast.network.confidence import sigmoid
from lesionfast.network.unet import INPUT_SHAPE, normalise
from lesionfast.network.weights import load_weights
from lesionfast.samples import SAMPLES, draw_lesion
from lesionfast.verification.auto import ROUNDING
from tests.helpers import jaccard

torch = pytest.importorskip("torch")
training = pytest.importorskip("lesionfast.training")
UNet = pytest.importorskip("lesionfast.tensors.model").UNet


def test_our_probabilities_are_pytorch_s():
    weights = load_weights()
    photos = (
        Photo.from_array(draw_lesion(0, (150, 200), **traits).image) for traits in SAMPLES.values()
    )
    inputs = np.stack([normalise(photo.resized(INPUT_SHAPE)[0]) for photo in photos])
    planes = torch.tensor(np.pad(inputs, [(0, 0), (0, 1), (0, 0), (0, 0)]))
    with torch.no_grad():
        expected = UNet(weights.layers, weights.arrays).eval()(planes).lesion.sigmoid().numpy()
    ours = sigmoid(weights.network.logits(inputs))
    assert abs(ours - expected).mean() < ROUNDING / 10
    assert jaccard(ours > 0.5, expected > 0.5) > 0.99


def test_fine_tuning_learns_another_way_to_draw(run, tmp_path):
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    for seed in range(12):
        image = draw_lesion(seed, (96, 128), radius=0.3).image
        Image.fromarray(image).save(tmp_path / f"images/{seed}.png")
        Image.fromarray(draw_lesion(seed, (96, 128), radius=0.2).mask).save(
            tmp_path / f"masks/{seed}_lesion.png"
        )
    settings = "--set", "epochs=12", "--set", "batch_size=4", "--set", "augment=false"
    done = run(
        "train", tmp_path / "images", tmp_path / "masks", "-o", tmp_path / "model", *settings
    )
    assert (done.exit_code, "epoch 12/12" in done.stdout) == (0, True)
    image, truth = (
        draw_lesion(99, (96, 128), radius=0.3).image,
        draw_lesion(99, (96, 128), radius=0.2).mask,
    )
    tuned = lesionfast.segment(image, lesionfast.Auto(weights=tmp_path / "model"))
    assert jaccard(tuned.mask, truth) > jaccard(lesionfast.segment(image).mask, truth) + 0.15


def draw_pairs(folder, count, redraw):
    """Pairs whose masks are the shipped weights' own, changed by `redraw`."""
    for seed in range(count):
        image = draw_lesion(seed, (144, 192), radius=0.2 + 0.01 * seed).image
        Image.fromarray(image).save(folder / f"{seed}.png")
        Image.fromarray(redraw(lesionfast.segment(image).mask)).save(folder / f"{seed}_mask.png")


def test_a_training_that_does_harm_returns_the_starting_weights(tmp_path):
    draw_pairs(tmp_path, 4, lambda mask: mask)
    choices = []
    recipe = training.Recipe(epochs=2, learning_rate=0.1, augment=False)
    file = training.train(tmp_path, tmp_path, tmp_path / "model", recipe, on_choice=choices.append)
    assert choices[0].change == "nothing"
    assert choices[0].jaccards["tuning"] < choices[0].jaccards["nothing"] - 0.1
    assert load_weights(file).digest == load_weights().digest


@pytest.mark.parametrize("redraw", [ndimage.binary_dilation, ndimage.binary_erosion])
def test_a_margin_is_found_where_tuning_does_not_help(tmp_path, redraw):
    draw_pairs(tmp_path, 6, redraw)
    recipe = training.Recipe(epochs=1, learning_rate=1e-7, augment=False)
    file = training.train(tmp_path, tmp_path, tmp_path / "model", recipe)
    assert json.loads((tmp_path / "model/summary.json").read_text())["choice"]["change"] == "margin"
    image = draw_lesion(99, (144, 192)).image
    before = lesionfast.segment(image).mask
    after = lesionfast.segment(image, lesionfast.Auto(weights=file)).mask
    assert jaccard(after, redraw(before)) > jaccard(before, redraw(before)) + 0.02


def test_a_resumed_training_equals_an_unbroken_one(photos, tmp_path):
    def train(name, epochs=3, **options):
        recipe = training.Recipe(epochs=epochs)
        return training.train(
            photos, tmp_path / "truth", tmp_path / name, recipe, start=None, **options
        )

    def interrupt(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", on_epoch=interrupt)
    epochs = []
    resumed, unbroken = (
        load_weights(train("broken", on_epoch=epochs.append)),
        load_weights(train("whole")),
    )
    assert [epoch.number for epoch in epochs] == [2, 3]
    assert all(
        np.array_equal(resumed.arrays[name], array) for name, array in unbroken.arrays.items()
    )
    with pytest.raises(lesionfast.FolderError, match="differs in epochs"):
        train("whole", epochs=4)


def test_pairs_are_checked_before_the_first_step(run, photos, tmp_path):
    Image.new("L", (5, 5)).save(tmp_path / "truth/ISIC_0000001_segmentation.png")
    (photos / "ISIC_0000002.jpg").write_bytes(b"")
    done = run("train", photos, tmp_path / "truth", "-o", tmp_path / "model")
    assert done.exit_code == 2
    assert all(cause in done.stderr for cause in ("5x5", "is empty"))
    assert not (tmp_path / "model").exists()


def test_the_held_out_scores_are_those_of_evaluate(run, photos, tmp_path):
    (tmp_path / "truth/ISIC_0000000_segmentation.png").unlink()
    done = run("train", tmp_path, tmp_path, "-o", tmp_path / "model", "--set", "epochs=2")
    assert done.exit_code == 0
    assert "Using 2 photographs with masks; 1 have none" in done.stdout
    assert "too few to tell" in done.stdout
    holdout = json.loads((tmp_path / "model/summary.json").read_text())["holdout"]
    image = (tmp_path / "model/holdout.csv").read_text().splitlines()[1].split(",")[0]
    methods = {"start_jaccard": "auto", "jaccard": lesionfast.Auto(weights=tmp_path / "model")}
    for name, method in methods.items():
        lesionfast.segment_files(tmp_path / image, tmp_path / name, method)
        expected = lesionfast.evaluate(tmp_path / name, tmp_path / "truth").summary()["jaccard"]
        assert holdout[name] == pytest.approx(expected)
        assert f"{expected:.3f}" in done.stdout


@pytest.mark.parametrize(
    ("gain", "verdict"), [(0.05, "better"), (0.04, "unclear"), (-0.05, "worse")]
)
def test_a_gain_counts_beyond_its_interval(gain, verdict):
    trained = 0.5 + gain + np.tile([-0.1, 0.1], 10)  # The margin is 2.093 * 0.1 / sqrt(19) = 0.048.
    assert training.HoldoutScores(list("x" * 20), [0.5] * 20, list(trained)).verdict == verdict


def test_a_holdout_of_fifty_calibrates_and_a_smaller_one_does_not(tmp_path):
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    for seed in range(56):
        for name, pixels in zip(("images", "masks"), draw_lesion(seed, (48, 64)), strict=True):
            Image.fromarray(pixels).save(tmp_path / f"{name}/{seed}.png")
    for holdout, is_kept in ((0.9, False), (0.8, True)):
        recipe = training.Recipe(epochs=1, holdout=holdout)
        file = training.train(
            tmp_path / "images", tmp_path / "masks", tmp_path / str(holdout), recipe
        )
        assert np.array_equal(load_weights(file).calibration, load_weights().calibration) == is_kept


def test_a_clipped_activation_gets_no_gradient():
    weights = load_weights()
    model = UNet(weights.layers, weights.arrays).eval()
    # Far beyond any image, so that each unit of the first layer is either off or clipped.
    planes = torch.full((1, 4, *INPUT_SHAPE), 1e9, requires_grad=True)
    model(planes).lesion.sum().backward()
    assert not planes.grad.any()
