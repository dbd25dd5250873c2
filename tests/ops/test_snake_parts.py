import numpy as np
import pytest
from scipy import ndimage

from lesionfast import Features, Spline, circular_harmonics, gabor_bank
from lesionfast.methods.snake.discriminant import fisher_weights
from lesionfast.methods.snake.energy import Energy
from lesionfast.reference import discriminant, texture
from lesionfast.reference import snake as slow
from tests.helpers import random_shape


@pytest.mark.parametrize("bank", ["wavelets", "gabor"])
def test_banks_equal_full_size_ffts(random, bank):
    image = random.random((*random_shape(random, 70), random.choice([1, 3])), np.float32)
    scales, count, first = (int(each) for each in random.integers([1, 1, 0], [6, 7, 3]))
    if bank == "gabor":
        features, first = gabor_bank(image, scales=scales, orientations=count), 1
    else:
        features = circular_harmonics(image, scales=scales, harmonics=count, first_scale=first)
    groups = texture.moduli(np.moveaxis(image, -1, 0), bank, range(first, first + scales), count)
    pixels = np.indices(image.shape[:2]).reshape(2, -1)
    expected = texture.sample(groups, pixels)
    np.testing.assert_allclose(features.at(*pixels), expected, atol=1e-4)
    np.testing.assert_allclose(
        features.to_array().reshape(-1, len(features)).T, expected, atol=1e-4
    )


def test_gabor_filters_have_unit_gain_at_their_centres():
    wave = np.tile(np.cos(2 * np.pi * 0.1875 * np.arange(128)), (64, 1))
    responses = gabor_bank(wave).to_array()[32, 64]
    assert (responses.argmax(), responses.max()) == (5, pytest.approx(0.5, abs=1e-3))


def test_lda_equals_scikit_learn_despite_constant_and_duplicate_channels(random):
    core, background = random.normal(size=(2, 5, 200))
    core[0] += 2
    for samples in (core, background):
        samples[3], samples[4] = 0.1, samples[0]
    weights = fisher_weights(core, background, 1e-3)
    np.testing.assert_allclose(
        weights, discriminant.fisher_weights(core, background, 1e-3), atol=1e-9
    )
    assert (weights[3], weights[4]) == (0, pytest.approx(weights[0]))


@pytest.mark.parametrize("stiffness", [0, 4])
def test_energy_and_gradient(random, stiffness):
    """The curve is seldom star-shaped, runs either way round, and its shell leaves the image."""
    images = ndimage.gaussian_filter(
        np.pad(random.normal(size=(2, 60, 70)), ((0,), (12,), (12,))), (0, 4, 4)
    )
    images = (images / abs(images).max()).astype(np.float32)
    circle = Spline.ellipse((40, 45), 32, control_points=9).control_points
    points = (40, 45) + (circle - (40, 45)) * random.uniform(0.1, 1.3, (9, 1))
    points = points[:: random.choice([1, -1])] + random.normal(0, 3, (9, 2))
    value, gradient = Energy.of(images, 2, images.shape[1:], stiffness, stiffness / 8)(
        Spline(points), 2000
    )
    twin = slow.line_energy(images, 9, 2000, stiffness, stiffness / 8)
    assert value == pytest.approx(twin(points)[0])
    differences = slow.finite_differences(twin, points)
    np.testing.assert_allclose(gradient, differences, atol=0.005 * abs(differences).max())


def test_the_energy_of_a_disc_is_its_contrast():
    disc = Spline.ellipse((100, 100), 60)
    image = Features.from_array(3 * disc.to_mask((200, 200))).project([1])
    value, _ = Energy.of([image], 1, image.shape)(disc)
    assert value == pytest.approx(-3, rel=0.02)
    assert value == pytest.approx(slow.pixel_energy(image, disc.control_points), rel=0.005)
