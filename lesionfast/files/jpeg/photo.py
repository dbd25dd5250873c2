"""A JPEG file as a photograph."""

import io

from PIL import Image, JpegImagePlugin

from lesionfast.core.photo import Photo, Rows, check_size
from lesionfast.files.failures import explained
from lesionfast.files.orientation import read_orientation
from lesionfast.files.pixels import rows_of


def open_jpeg(data: bytes, name: str) -> Photo:
    """The first picture of a JPEG file, not yet decoded. Errors begin with `name`."""
    with explained(name):
        image = _identify(data)
    orientation = read_orientation(image.info.get("exif", b""))
    return Photo((image.height, image.width), _Jpeg(data, name, image), None, orientation)


def _identify(data: bytes) -> Image.Image:
    # Image.open would first import four other formats.
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    check_size(image.height, image.width)
    return image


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
                image, self._unread = self._unread or _identify(self._data), None
                drafted = cell > 1 and image.draft(
                    None, (image.width // cell, image.height // cell)
                )
                image.load()
            self._decoded = rows_of(image, round(self._width / drafted[1][2]) if drafted else 1)
        return self._decoded
