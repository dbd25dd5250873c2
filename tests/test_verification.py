import numpy as np
import pytest

import lesionfast
from lesionfast.core.outline import Outline
from lesionfast.methods.base import Detection
from lesionfast.samples import SAMPLES, draw_lesion
from lesionfast.verification.checks import Verification
from lesionfast_kernels.compiler import Kernel
from tests.helpers import random_shape
from tests.planting import find_plants, outcome

ROWS, COLUMNS = np.indices((90, 120))
DRAWN = {
    "rectangle": (abs(ROWS - 44.5) < 15) & (abs(COLUMNS - 59.5) < 20),
    "disc": np.hypot(ROWS - 45, COLUMNS - 60) < 20,
    "two equal squares": (abs(ROWS - 44.5) < 10) & (abs(abs(COLUMNS - 59.5) - 25) < 10),
    "half": COLUMNS < 60,
    "nothing": ROWS < 0,
}


def disagreements(verification):
    return [check for check in verification.checks if not check.agrees]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_stage_agrees_on_drawn_lesions(name, method):
    verification = lesionfast.verify(draw_lesion(3, (96, 128), **SAMPLES[name]).image, method)
    assert not disagreements(verification)
    assert verification.jaccard > 0.95


@pytest.mark.parametrize("random", range(4), indirect=True)
def test_every_stage_agrees_on_noise_with_transparency(random, method):
    image = random.integers(0, 256, (*random_shape(random), 4), np.uint8)
    image[: len(image) // 3, :, 3] = 0
    assert not disagreements(lesionfast.verify(image, method))


def test_the_command_on_a_real_image(run, data):
    done = run("verify", sorted((data / "hard/images").iterdir())[0])
    assert done.exit_code == 0
    assert "sweep" in done.stdout


@pytest.mark.parametrize("shape", DRAWN)
def test_plain_drawn_shapes_agree(shape, method):
    image = np.where(DRAWN[shape], 60, 200).astype(np.uint8)
    assert not disagreements(lesionfast.verify(image, method))


def test_a_jpeg_has_lines_of_its_own(run, photos):
    done = run("verify", photos / "ISIC_0000000.jpg", "--method", "threshold-paper")
    assert done.exit_code == 0
    assert "JPEG at an eighth" in done.stdout


@pytest.mark.parametrize(
    ("step", "nothing", "method"),
    [
        (
            "lesionfast.Auto.find",
            lambda _, photo, hints: Detection(Outline.empty(photo.shape)),
            "auto",
        ),
        ("lesionfast.Finishing.apply", lambda *inputs: Outline.empty(inputs[-1]), "threshold"),
    ],
)
def test_a_step_that_finds_nothing_fails_on_one_image(
    run, photos, monkeypatch, step, nothing, method
):
    monkeypatch.setattr(step, nothing)
    done = run("verify", photos / "ISIC_0000000.jpg", "--method", method)
    assert done.exit_code == 1
    assert "final mask is off by" in done.stderr


def test_nothing_checked_is_a_failure(run, tmp_path):
    assert not Verification([], jaccard=1).agrees
    (tmp_path / "empty.png").touch()
    assert run("verify", tmp_path / "empty.png").exit_code == 1


def test_an_error_in_any_kernel_of_a_method_is_caught():
    """tests/long does this for every method, and for every function as well."""
    image = draw_lesion(3, (48, 64)).image
    method = "threshold-paper"
    assert lesionfast.verify(image, method).agrees
    kernels = [plant for plant in find_plants(image, method) if isinstance(plant.step, Kernel)]
    outcomes = [outcome(plant, image, method) for plant in kernels]
    assert "missed" not in outcomes
    assert "caught" in outcomes


def test_a_tie_is_traced_to_the_stage_whose_rounding_tips_it():
    """On flat colour the network's roundings add up, and move a part of the border."""
    image = np.where(DRAWN["rectangle"], 60, 200).astype(np.uint8)
    verification = lesionfast.verify(image, "auto")
    assert verification.agrees
    assert verification.jaccard < 1
    assert verification.tie.stage == "network"


def test_rounding_does_not_place_the_training_squares_of_a_centred_start():
    image = draw_lesion(3, (96, 128)).image
    circle = lesionfast.Spline.ellipse((47.5, 63.5), 24, control_points=6).control_points
    weights = [
        lesionfast.segment(
            image, "snake-paper", init=lesionfast.Spline(circle + noise), stages=True
        ).stages["weights"]
        for noise in (-1e-11, 1e-11)
    ]
    np.testing.assert_array_equal(*weights)
