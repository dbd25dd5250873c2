"""A result as pictures and as a file."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

import lesionfast
from tests.helpers import encoded

CYAN = (0, 229, 255)


def drawn(picture):
    return (np.asarray(picture) == CYAN).all(axis=-1)


def test_an_overlay_has_the_border_on_the_photograph(sample):
    result = lesionfast.segment(sample.image)
    picture = result.overlay(sample.image)
    border = result.mask & ~ndimage.binary_erosion(result.mask)
    assert np.array_equal(drawn(picture), border)
    assert np.array_equal(np.asarray(picture)[~border], sample.image[~border])
    with pytest.raises(lesionfast.ImageError, match="shape"):
        result.overlay(sample.image[1:])


@pytest.mark.parametrize("method", ["auto", "threshold"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_notebook_shows_an_upright_thumbnail(sample, method, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    file = encoded(sample.image, "PNG", exif=exif)
    result = pickle.loads(pickle.dumps(lesionfast.segment(file, method)))
    shown = Image.open(io.BytesIO(result._repr_png_()))
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).resize(shown.size)
    assert max(shown.size) == 384
    assert drawn(shown).any()
    assert np.abs(np.asarray(shown, int) - expected)[~drawn(shown)].mean() < 3
    assert f"area={result.area}" in result._repr_html_()


def test_an_empty_result_shows_its_photograph(method):
    picture = lesionfast.segment(np.full((40, 30), 99, np.uint8), method).overlay(size=80)
    assert np.array_equal(picture, np.full((80, 60, 3), 99))


def test_a_mask_is_saved_to_an_open_file(sample):
    result = lesionfast.segment(sample.image)
    result.save(file := io.BytesIO())
    assert np.array_equal(Image.open(file), result.mask)
    with pytest.raises(lesionfast.ParameterError, match="binary file"):
        result.save(io.StringIO())
