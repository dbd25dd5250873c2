"""Mask files."""

import os
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image

from lesionfast.core.outline import Outline
from lesionfast.core.types import Mask
from lesionfast.files import storage
from lesionfast.files.failures import explained
from lesionfast.files.images import identify
from lesionfast.files.png import encode_mask as encode_mask

_MOST_LABELS = 16


class StoredMask(NamedTuple):
    mask: Mask
    #: False if the file holds shades between black and white, as resized masks do.
    binary: bool


def read_mask(source: str | os.PathLike[str]) -> StoredMask:
    with explained(name := os.fspath(source)):
        data = storage.read(name)
    return decode_mask(data, name)


def read_outline(source: str | os.PathLike[str]) -> Outline:
    return Outline.from_mask(read_mask(source).mask)


def decode_mask(data: bytes, name: str) -> StoredMask:
    """Lesion is above 128, as for ISIC's scorer; among a few small labels, all but zero."""
    with explained(name):
        image = identify(data)
        if (image.format, image.mode) == ("PNG", "1") and not image.info.get("interlace"):
            return StoredMask(_unpack(data, *image.size), True)
        image.load()
    if image.mode == "1":
        return StoredMask(np.asarray(image).view(np.uint8) > 0, True)
    if image.has_transparency_data:  # A layer painted over nothing, in black or in any colour.
        grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")), -1, 0)
        levels = np.where(alpha > 0, grey, 0)
        levels = levels if levels.any() or alpha.all() else alpha
    else:
        levels = np.asarray(image if image.mode[0] in "IF" else image.convert("L"))
    brightest = levels.max()
    lesion = levels == brightest
    if np.count_nonzero(lesion) == np.count_nonzero(levels) or not brightest:
        return StoredMask(lesion & (brightest != 0), True)
    middle = 0.5 if image.mode == "F" and brightest <= 1 else 128 if brightest < 256 else 1 << 15
    are_labels = image.mode != "F" and brightest <= _MOST_LABELS and not levels.all()
    return StoredMask(levels > (0 if are_labels else middle), False)


def _unpack(png: bytes, width: int, height: int) -> Mask:
    """Inflate a one-bit PNG as if each byte were a pixel: Pillow is slow to spread the bits."""
    place, stream = 8, []
    while place + 8 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, place)
        if kind == b"IDAT":
            stream.append(png[place + 8 : place + 8 + size])
        place += size + 12
    bits = Image.frombytes("L", ((width + 7) // 8, height), b"".join(stream), "zip", "L")
    return np.unpackbits(np.asarray(bits), axis=1, count=width).view(bool)
