"""The kernels that prepare a window, against their slow twins."""

import numpy as np
import pytest

from lesionfast.core.outline import Outline
from lesionfast.methods.shared.focus import Focus
from lesionfast.methods.shared.grid import Grid
from lesionfast.methods.shared.pigment import fit_skin, pigment_contrast
from lesionfast.methods.shared.preparation import remove_lines
from lesionfast.methods.snake.fine_texture import fine_texture
from lesionfast.reference import focus, preparation, texture, threshold
from tests.helpers import random_mask, random_shape


@pytest.fixture
def planes(random):
    return random.integers(0, 256, (3, *random_shape(random)), np.uint8)


def test_closing_over_lines(random, planes):
    radius = int(random.integers(6))
    assert np.array_equal(remove_lines(planes, radius), preparation.remove_lines(planes, radius))


def test_the_skin_and_the_contrast_against_it(random, planes):
    valid = random.random(planes.shape[1:]) > random.choice([0, 0.3, 0.98])
    valid[0, 0] = True
    skin = fit_skin(planes, valid)
    np.testing.assert_allclose(skin, preparation.fit_skin(planes, valid), atol=1e-8)
    inputs = planes, valid, skin, Grid.of(valid.shape, (3, 5, 40, 30), (50, 60)), 1.2, 1.4
    expected = preparation.pigment_contrast(*inputs)
    np.testing.assert_allclose(pigment_contrast(*inputs), expected, atol=1e-5)


def test_the_heaviest_piece_and_its_ellipse(random):
    mask = random_mask(random, random_shape(random))
    mask[-1, 0] = True
    weights = tuple(random.integers(1, 256, side) for side in mask.shape)
    piece = Outline.from_mask(mask).heaviest_piece(weights).filled()
    expected = threshold.filtered(mask, np.outer(*weights))
    assert np.array_equal(piece.to_mask(), expected)
    np.testing.assert_allclose(Focus.of(piece), focus.ellipse_of(expected), atol=1e-9)


def test_fine_texture(planes):
    image = planes[0] / np.float32(255)
    ((step, moduli),) = fine_texture(image).groups
    ((expected_step, expected),) = texture.fine_moduli(image)
    assert step == expected_step
    np.testing.assert_allclose(moduli, expected, atol=1e-6)
    assert not fine_texture(np.full_like(image, 4.7)).to_array().any()
