import numpy as np
import pytest

import lesionfast
from lesionfast.samples import SAMPLES, draw_lesion
from lesionfast_kernels import borders, convolution, histogram, smoothing
from tests.helpers import random_shape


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


@pytest.mark.parametrize(
    ("module", "kernel", "output", "error", "method", "stage"),
    [
        (borders, "measure_regions", -1, 1, "threshold-paper", "sweep"),
        (borders, "measure_regions", -2, 0.001, "threshold", "sweep"),
        (histogram, "luminance", -1, 1, "threshold-paper", "luminance"),
        (convolution, "unshuffle", -1, 30, "auto", "network"),
        (smoothing, "smooth", -1, 0.01, "threshold", "contrast"),
    ],
)
def test_a_planted_error_is_caught(
    run, photos, monkeypatch, module, kernel, output, error, method, stage
):
    sound = getattr(module, kernel)

    def faulty(*arguments):
        sound(*arguments)
        arguments[output].flat[arguments[output].size // 2] += error

    command = "verify", photos / "ISIC_0000000.jpg", "--method", method
    assert run(*command).exit_code == 0
    monkeypatch.setattr(module, kernel, faulty)
    done = run(*command)
    assert done.exit_code == 1
    assert f"{stage} is off by" in done.stderr
