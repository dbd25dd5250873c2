import numpy as np
import pytest
from scipy import ndimage, spatial

import lesionfast
from lesionfast.reference import hair as slow
from lesionfast.reference.superpixel import equalize
from lesionfast.samples import draw_lesion
from tests.helpers import random_field, random_shape


@pytest.mark.parametrize("side", [256, 512, 1400])
@pytest.mark.parametrize("degrees", [0, 11, 22.5, 34, 45, 63, 90, 101, 135, 169])
def test_hair_goes_at_any_angle_and_size(side, degrees):
    rows, columns = np.indices((side, side)) - side / 2
    angle = np.radians(degrees)
    hair = abs(rows * np.cos(angle) - columns * np.sin(angle)) < side / 512 + 0.01
    image = np.where(hair, 60, 200).astype(np.uint8)
    shaved, found = lesionfast.remove_hair(image)
    assert found[hair].mean() > 0.98
    assert (shaved < 190).sum() < 0.02 * hair.sum()


@pytest.mark.parametrize("cell", [8, 12, 18])
def test_a_pigment_network_stays(cell):
    random = np.random.default_rng(cell)
    centres = np.indices((512 // cell + 1,) * 2).reshape(2, -1).T * np.array([cell, cell], float)
    centres += random.uniform(-0.5, 0.5, centres.shape) * cell
    distances, _ = spatial.KDTree(centres).query(np.moveaxis(np.indices((512, 512)), 0, -1), 2)
    network = np.diff(distances)[..., 0] < 2
    image = ndimage.gaussian_filter(np.where(network, 70.0, 160), 0.6).astype(np.uint8)
    assert lesionfast.remove_hair(image).mask[network].mean() < 0.05


@pytest.mark.parametrize("fill", ["interpolate", "nearest"])
def test_hair_removal_equals_its_twin(random, fill):
    image = draw_lesion(random.integers(99), random_shape(random, 150), hairs=5).image
    planes, scale = np.moveaxis(image, -1, 0), random.uniform(0.5, 2)
    hair = slow.keep_strands(slow.find_dark_lines(planes, 24, scale), scale)
    expected = slow.smooth_over(slow.fill_across(planes, hair, scale, fill), hair, scale)
    shaved, found = lesionfast.remove_hair(planes, scale=scale, fill=fill, channel_axis=0)
    assert np.array_equal(found, hair)
    assert np.array_equal(shaved, expected)


def test_texture_equalisation_equals_its_twin(random):
    shape, side = random_shape(random, 90), int(random.integers(2, 8))
    rgba = np.dstack([255 * random_field(random, shape) for _ in range(4)]).astype(np.uint8) | 1
    output = lesionfast.equalize_texture(rgba, block_size=side)
    assert np.array_equal(
        output[..., :3].T, equalize(rgba[..., :3].transpose(2, 0, 1), None, side).swapaxes(1, 2)
    )
    assert np.array_equal(output[..., 3], rgba[..., 3])
