"""Decoding photographs."""

import contextlib
import io
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, UnidentifiedImageError

from lesionfast.blocks.photo import MAX_PIXELS, Photo, check_size
from lesionfast.blocks.types import Rgb
from lesionfast.errors import ImageError

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview
Source = Encoded | Image.Image | ArrayLike

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"})


def open_photo(source: Source, channel_axis: int | None = -1) -> Photo:
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        return _from_pillow(decode(source))
    if isinstance(source, Image.Image):
        with _explained(getattr(source, "filename", None) or "the image"):
            _load(source)
        return _from_pillow(source)
    return Photo.from_array(source, channel_axis)


def decode(source: Encoded) -> Image.Image:
    """The whole first frame of a file, or an ImageError that names the file and the cause."""
    file = source if isinstance(source, str | os.PathLike) else io.BytesIO(source)
    name = "the bytes" if isinstance(file, io.BytesIO) else os.fspath(file)
    with _explained(name), Image.open(file, formats=_FORMATS) as image:
        _load(image)
        return image


def _load(image: Image.Image) -> None:
    check_size(image.height, image.width)
    image.load()


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not a JPEG, PNG, TIFF, BMP or WebP image") from error
    except Image.DecompressionBombError as error:
        limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
        raise ImageError(f"{name}: the image is too large: {limit}") from error
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _from_pillow(image: Image.Image) -> Photo:
    orientation = _orientation(image)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these to white.
        pixels = np.asarray(image)
        if pixels.dtype.kind == "i" and 0 <= pixels.min() <= pixels.max() < 1 << 16:
            pixels = pixels.astype(np.uint16)
        return replace(Photo.from_array(pixels), orientation=orientation)
    valid = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        valid = np.asarray(image.getchannel("A"))

    def read_rows(start: int, stop: int) -> Rgb:
        band = image.crop((0, start, image.width, stop))
        return np.asarray(band if band.mode == "RGB" else band.convert("RGB"))

    return Photo((image.height, image.width), read_rows, None, orientation).restricted(valid)


def _orientation(image: Image.Image) -> int:
    """The EXIF tag alone. Pillow's `getexif` also reads XMP, which viewers ignore."""
    exif = Image.Exif()
    with contextlib.suppress(Exception):  # Viewers show a photo with damaged tags as it is stored.
        exif.load(image.info.get("exif", b""))
        if (orientation := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1


def orientation_tag(orientation: int) -> bytes:
    """An EXIF block with nothing but the orientation; empty for an upright image."""
    if orientation == 1:
        return b""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()
