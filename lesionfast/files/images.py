"""Decoding photographs."""

import io
import os

from numpy.typing import ArrayLike
from PIL import Image, JpegImagePlugin

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import Photo, check_size
from lesionfast.files import dicom, storage
from lesionfast.files.failures import explained as explained
from lesionfast.files.jpeg.photo import open_jpeg
from lesionfast.files.orientation import orientation_tag as orientation_tag
from lesionfast.files.pixels import photo_of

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
        return photo_of(source)
    return Photo.from_array(source, channel_axis)


def open_encoded(data: bytes, name: str) -> Photo:
    if data.startswith(b"\xff\xd8\xff"):
        return open_jpeg(data, name)
    with explained(name):
        if not data:
            raise ImageError("the file is empty")
        if data[128:132] == b"DICM":
            return Photo.from_array(dicom.decode(data))
        image = identify(data)
        image.load()
        return photo_of(image)


def identify(data: bytes) -> Image.Image:
    """A file's first frame, of an acceptable size and not yet decoded."""
    if data.startswith(b"\xff\xd8\xff"):  # Image.open would first import four other formats.
        image: Image.Image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    else:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    check_size(image.height, image.width)
    return image
