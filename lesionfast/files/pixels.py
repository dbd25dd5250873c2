"""The pixels of a decoded Pillow image, as a photograph."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lesionfast.core.photo import GREY, RGB, Photo, Rows
from lesionfast.files.orientation import read_orientation


def photo_of(image: Image.Image) -> Photo:
    """A loaded image of any mode. Its fully transparent pixels are not valid."""
    orientation = read_orientation(image.info.get("exif", b""))
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these to white.
        pixels = np.asarray(image)
        if pixels.dtype.kind == "i" and 0 <= pixels.min() <= pixels.max() < 1 << 16:
            pixels = pixels.astype(np.uint16)
        return replace(Photo.from_array(pixels), orientation=orientation)
    valid = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        valid = np.asarray(image.getchannel("A"))
    rows = rows_of(image)
    photo = Photo((image.height, image.width), lambda most: rows, None, orientation)
    return photo.restricted(valid)


def rows_of(image: Image.Image, cell: int = 1) -> Rows:
    """The rows of a loaded 8-bit image, each of whose pixels stands for `cell` of the file's."""

    def read(start: int, stop: int) -> NDArray[np.uint8]:
        band = image if stop - start == image.height else image.crop((0, start, image.width, stop))
        return np.atleast_3d(np.asarray(band if band.mode in ("L", "RGB") else band.convert("RGB")))

    return Rows(read, GREY if image.mode == "L" else RGB, cell)
