import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, spatial

import lesionfast
from lesionfast.reference import dull_razor as slow
from lesionfast.reference import strands
from lesionfast.reference.superpixel import equalize
from lesionfast.reference.threshold import luminance
from lesionfast.samples import draw_hairs, draw_lesion
from tests.helpers import encoded, random_field, random_shape

METHODS = pytest.mark.parametrize("method", ["strands", "dullrazor"])


@METHODS
@pytest.mark.parametrize("side", [256, 512, 1400])
@pytest.mark.parametrize("degrees", [0, 11, 22.5, 34, 45, 63, 90, 101, 135, 169])
def test_hair_goes_at_any_angle_and_size(side, degrees, method):
    rows, columns = np.indices((side, side)) - side / 2
    angle = np.radians(degrees)
    hair = abs(rows * np.cos(angle) - columns * np.sin(angle)) < side / 512 + 0.01
    image = np.where(hair, 60, 200).astype(np.uint8)
    shaved, found = lesionfast.remove_hair(image, method=method)
    assert found[hair].mean() > 0.98
    assert (shaved < 190).sum() < 0.02 * hair.sum()


@METHODS
@pytest.mark.parametrize("cell", [8, 12, 18])
def test_a_pigment_network_stays(cell, method):
    random = np.random.default_rng(cell)
    centres = np.indices((512 // cell + 1,) * 2).reshape(2, -1).T * np.array([cell, cell], float)
    centres += random.uniform(-0.5, 0.5, centres.shape) * cell
    distances, _ = spatial.KDTree(centres).query(np.moveaxis(np.indices((512, 512)), 0, -1), 2)
    network = np.diff(distances)[..., 0] < 2
    image = ndimage.gaussian_filter(np.where(network, 70.0, 160), 0.6).astype(np.uint8)
    assert lesionfast.remove_hair(image, method=method).mask[network].mean() < 0.05


@pytest.mark.parametrize("fill", ["interpolate", "nearest"])
def test_dull_razor_equals_its_twin(random, fill):
    image = draw_lesion(random.integers(99), random_shape(random, 150), hairs=5).image
    planes, scale = np.moveaxis(image, -1, 0), random.uniform(0.5, 2)
    hair = slow.keep_strands(slow.find_dark_lines(planes, 24, scale), scale)
    expected = slow.smooth_over(slow.fill_across(planes, hair, scale, fill), hair, scale)
    shaved, found = lesionfast.remove_hair(
        planes, method="dullrazor", scale=scale, fill=fill, channel_axis=0
    )
    assert np.array_equal(found, hair)
    assert np.array_equal(shaved, expected)


@pytest.mark.parametrize("fill", ["interpolate", "nearest"])
def test_strands_equal_their_twin(random, fill):
    shape = random_shape(random, 120)
    image = draw_lesion(random.integers(99), shape, hairs=random.integers(1, 9)).image
    threshold, scale = random.uniform(0, 16), random.uniform(0.5, 2)
    shaved, found = lesionfast.remove_hair(image, threshold=threshold, scale=scale, fill=fill)
    assert np.array_equal(found, strands.find_hair(luminance(image), threshold, scale))
    expected = strands.fill_hair(image, found, fill == "interpolate")
    np.testing.assert_allclose(shaved, expected, atol=0.501)


@pytest.mark.parametrize(("radius", "width"), [(50, 2), (80, 8), (200, 10)])
def test_thick_and_curved_hair_goes(radius, width):
    hair = abs(np.hypot(*np.indices((512, 512)) - 256) - radius) < width / 2
    shaved, _ = lesionfast.remove_hair(np.where(hair, 60, 200).astype(np.uint8))
    assert (shaved < 190).sum() < 0.02 * hair.sum()


def test_tangled_hair_goes_and_the_rest_stays():
    skin = draw_lesion(2).image
    opacity = draw_hairs(np.random.default_rng(0), skin.shape[:2], 50, 3)
    hairy = (skin * (1 - 0.7 * opacity[..., None])).astype(np.uint8)
    shaved, found = lesionfast.remove_hair(hairy)
    assert found[opacity > 0.5].mean() > 0.95
    assert np.array_equal(shaved[~found], hairy[~found])
    assert lesionfast.remove_hair(skin).mask.mean() < 0.001


def test_a_glint_beside_a_hair_does_not_spread():
    image = np.full((200, 200), 150, np.uint8)
    image[100, 20:180] = 40
    image[102, 90] = 255
    assert (lesionfast.remove_hair(image).image > 150).sum() == 1


@METHODS
def test_it_takes_whatever_segment_takes(tmp_path, method):
    image = draw_lesion(1, (90, 120), hairs=5).image
    data = encoded(image, "PNG")
    (tmp_path / "photo.png").write_bytes(data)
    expected = lesionfast.remove_hair(image, method=method)
    assert expected.mask.any()
    for source in (tmp_path / "photo.png", data, io.BytesIO(data), Image.fromarray(image)):
        np.testing.assert_equal(lesionfast.remove_hair(source, method=method), expected)
    with pytest.raises(lesionfast.ImageError, match="missing"):
        lesionfast.remove_hair(tmp_path / "missing.png")


def test_texture_equalisation_equals_its_twin(random):
    shape, side = random_shape(random, 90), int(random.integers(2, 8))
    rgba = np.dstack([255 * random_field(random, shape) for _ in range(4)]).astype(np.uint8) | 1
    output = lesionfast.equalize_texture(rgba, block_size=side)
    assert np.array_equal(
        output[..., :3].T, equalize(rgba[..., :3].transpose(2, 0, 1), None, side).swapaxes(1, 2)
    )
    assert np.array_equal(output[..., 3], rgba[..., 3])
