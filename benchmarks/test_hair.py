import numpy as np
import pytest
from PIL import Image

import lesionfast
from benchmarks.peers import superpixel
from benchmarks.sweep.inputs import SIZES, photograph
from lesionfast.samples import draw_hairs

REMOVERS = {
    "lesionfast": lambda rgb: lesionfast.remove_hair(rgb).image,
    "OpenCV's black-hat and inpainting": superpixel.remove_hair,
}
#: The places among the hard images of some that have no hair of their own.
HAIRLESS = 10, 15, 21, 24, 34, 44
HAIRIEST = 13, 18, 27, 1, 35, 26
#: How many hairs are drawn, their width in pixels, and their opacity.
HAIRS = (20, 1, 0.6), (20, 2, 0.5), (100, 2, 0.7), (60, 4, 0.7), (30, 5, 0.4), (20, 8, 0.8)


def hard_images(data):
    return [np.asarray(Image.open(path)) for path in sorted((data / "hard/images").iterdir())]


def under_hair(skin, count, width, opacity):
    hair = draw_hairs(np.random.default_rng(count), skin.shape[:2], count, width)
    return (skin * (1 - opacity * hair[..., None])).astype(np.uint8)


@pytest.mark.parametrize("contender", REMOVERS)
@pytest.mark.parametrize("size", ["0.3 MP", "3 MP"])
def test_a_photograph(race, data, size, contender):
    """`remove_hair` on a photograph of {size}."""
    image = photograph(SIZES[size])
    assert race(REMOVERS[contender], image, rounds=15).shape == image.shape


@pytest.mark.parametrize("contender", ["lesionfast", "the same skin under 300 hairs"])
@pytest.mark.parametrize("index", HAIRLESS)
def test_thick_hair(race, data, index, contender):
    """`remove_hair` on clear skin, 800x500."""
    skin = hard_images(data)[index]
    image = skin if contender == "lesionfast" else under_hair(skin, 300, 2, 0.8)
    _, hair = race(lesionfast.remove_hair, image, rounds=15)
    assert (hair.mean() > 0.2) == (image is not skin)


@pytest.mark.parametrize("contender", ["lesionfast", "the hairiest of the hard images"])
@pytest.mark.parametrize("place", range(len(HAIRIEST)))
def test_real_hair(race, data, place, contender):
    """`remove_hair` on photographs without hair, 800x500."""
    is_clear = contender == "lesionfast"
    image = hard_images(data)[(HAIRLESS if is_clear else HAIRIEST)[place]]
    _, hair = race(lesionfast.remove_hair, image, rounds=15)
    assert (hair.mean() < 0.1) == is_clear


def test_what_is_left(data, figure):
    removers = REMOVERS | {
        "DullRazor": lambda rgb: lesionfast.remove_hair(rgb, method="dullrazor").image
    }
    images = hard_images(data)
    pairs = [
        (images[index], under_hair(images[index], *hair)) for index in HAIRLESS for hair in HAIRS
    ]
    left = {}
    for name, remove in removers.items():
        shares = [error(remove(hairy), skin) / error(hairy, skin) for skin, hairy in pairs]
        left[name] = np.mean(shares)
        figure(f"The error that is left of drawn hair on real skin, by {name}", f"{left[name]:.0%}")
    assert min(left, key=left.get) == "lesionfast"


def error(image, truth):
    return np.sqrt(np.square(image - truth.astype(np.float32)).mean())
