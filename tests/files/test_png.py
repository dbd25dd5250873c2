import io
import zlib

import numpy as np
import pytest
from PIL import Image

from lesionfast.core.outline import Outline
from lesionfast.files.png import encode_mask
from tests.helpers import random_mask


@pytest.mark.parametrize("width", [1, 7, 8, 9, 33, 2064, 2100])
def test_a_mask_reads_back(random, width):
    shape = int(random.integers(1, 30)), width
    for mask in (random_mask(random, shape), random.random(shape) < random.choice([0, 0.002, 1])):
        image = Image.open(io.BytesIO(encode_mask(Outline.from_mask(mask))))
        assert image.mode == "1"
        assert np.array_equal(image, mask)


def test_every_length_of_copy_and_the_checksum():
    mask = np.arange(2200) < 8 * np.arange(275)[:, None]
    png = encode_mask(Outline.from_mask(mask))
    rows = zlib.decompress(png[png.index(b"IDAT") + 4 : -16])
    assert rows == np.pad(np.packbits(mask, axis=1), ((0, 0), (1, 0))).tobytes()
