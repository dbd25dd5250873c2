"""HEIC photographs, as phones take them."""

import io

import numpy as np

from lesionfast.core.extras import require
from lesionfast.core.photo import check_size
from lesionfast.files.pixels import Picture


def decode(data: bytes) -> Picture:
    """The primary image, upright: HEIF's turns belong to decoding, and its EXIF tag is a copy."""
    container = require("pi_heif", "heic").open_heif(io.BytesIO(data))
    image = container[container.primary_index]
    width, height = image.size
    check_size(height, width)
    return Picture(np.array(image))
