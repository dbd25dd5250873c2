"""Decoding photographs."""

import contextlib
import io
import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import GREY, MAX_PIXELS, RGB, Photo, Rows, check_size
from lesionfast.files import dicom, storage

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview
Source = Encoded | Image.Image | ArrayLike

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")


def open_photo(source: Source, channel_axis: int | None = -1) -> Photo:
    if isinstance(source, str | os.PathLike):
        with explained(name := os.fspath(source)):
            data = storage.read(name)
        return open_encoded(data, name)
    if isinstance(source, bytes | bytearray | memoryview):
        return open_encoded(bytes(source), "the bytes")
    if isinstance(source, Image.Image):
        with explained(getattr(source, "filename", None) or "the image"):
            check_size(source.height, source.width)
            source.load()
        return _from_pillow(source)
    return Photo.from_array(source, channel_axis)


def open_encoded(data: bytes, name: str) -> Photo:
    with explained(name):
        if not data:
            raise ImageError("the file is empty")
        if data[128:132] == b"DICM":
            return Photo.from_array(dicom.decode(data))
        image = identify(data)
        if image.format != "JPEG":
            image.load()
            return _from_pillow(image)
    return Photo((image.height, image.width), _Jpeg(data, name, image), None, _orientation(image))


class _Jpeg:
    """Decodes on first use, at a half, a quarter or an eighth of the size where that will do."""

    def __init__(self, data: bytes, name: str, unread: Image.Image) -> None:
        self._data, self._name, self._width = data, name, unread.width
        self._unread: Image.Image | None = unread
        self._decoded: Rows | None = None

    def __call__(self, most: int) -> Rows:
        cell = next(cell for cell in (8, 4, 2, 1) if cell <= max(most, 1))
        if self._decoded is None or self._decoded.cell > cell:
            with explained(self._name):
                image, self._unread = self._unread or identify(self._data), None
                drafted = cell > 1 and image.draft(
                    None, (image.width // cell, image.height // cell)
                )
                image.load()
            self._decoded = _rows_of(image, round(self._width / drafted[1][2]) if drafted else 1)
        return self._decoded


def identify(data: bytes) -> Image.Image:
    """A file's first frame, of an acceptable size and not yet decoded."""
    if data.startswith(b"\xff\xd8\xff"):  # Image.open would first import four other formats.
        image: Image.Image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    else:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    check_size(image.height, image.width)
    return image


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns whatever goes wrong with a file into an ImageError that names it and the cause."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not a JPEG, PNG, TIFF, BMP, WebP or DICOM image") from error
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
    rows = _rows_of(image)
    return Photo((image.height, image.width), lambda most: rows, None, orientation).restricted(
        valid
    )


def _rows_of(image: Image.Image, cell: int = 1) -> Rows:
    def read(start: int, stop: int) -> NDArray[np.uint8]:
        band = image if stop - start == image.height else image.crop((0, start, image.width, stop))
        return np.atleast_3d(np.asarray(band if band.mode in ("L", "RGB") else band.convert("RGB")))

    return Rows(read, GREY if image.mode == "L" else RGB, cell)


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
