"""Opening photographs, wherever they come from."""

import io
import os
import sys
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any, TypeAlias, TypeGuard

from numpy.typing import ArrayLike

from lesionfast.core.photo import Photo, check_size
from lesionfast.files import dicom, pillow, storage
from lesionfast.files.decoding import decode
from lesionfast.files.encoded import encoded_bytes
from lesionfast.files.failures import explained
from lesionfast.files.jpeg.photo import open_jpeg
from lesionfast.files.pixels import photo_of, picture_of
from lesionfast.files.signatures import format_of

if TYPE_CHECKING:
    from PIL import Image

Encoded = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
#: A Pillow image is among the array-likes.
Source: TypeAlias = Encoded | ArrayLike


def open_photo(source: Source, channel_axis: int | None = -1) -> Photo:
    """A photograph from a file's name or bytes, an open file, a Pillow image or an array.

    Raises
    ------
    ImageError
        If it cannot be read. The message names the file and the cause.
    """
    array: Any = source
    if getattr(source, "ndim", 0) > 1:
        return Photo.from_array(array, channel_axis)
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        with explained(name):
            data = storage.read(name)
        return open_encoded(data, name)
    if _is_pillow_image(source):
        return _open_pillow_image(source)
    label = getattr(source, "name", None)
    name = label if isinstance(label, str) else "the bytes"
    with explained(name):
        held = encoded_bytes(source)
    return Photo.from_array(array, channel_axis) if held is None else open_encoded(held, name)


def open_encoded(data: bytes, name: str) -> Photo:
    """A photograph from the bytes of a file. Errors begin with `name`."""
    kind = format_of(data)
    if kind == "JPEG":
        return open_jpeg(data, name)
    with explained(name):
        if kind not in ("DICOM", "bare DICOM"):
            return photo_of(decode(data))
        dataset = dicom.read(data)
        frame = dicom.ordinary_jpeg(dataset)
        if frame is None:
            return Photo.from_array(dicom.decode(dataset))
    # DICOM viewers ignore the EXIF that a frame has kept from the camera.
    return replace(open_jpeg(frame, name), orientation=1)


def _is_pillow_image(source: object) -> "TypeGuard[Image.Image]":
    """Importing Pillow takes a fifth of a short process, and whoever has its image has done so."""
    return isinstance(source, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _open_pillow_image(image: "Image.Image") -> Photo:
    from PIL import ImageFile

    with explained(getattr(image, "filename", None) or "the image"):
        check_size(image.height, image.width)
        is_unread = isinstance(image, ImageFile.ImageFile) and image.tile and image.fp
        if is_unread and ImageFile.LOAD_TRUNCATED_IMAGES:
            _refuse_if_damaged(image)
        image.load()
        return photo_of(picture_of(image))


def _refuse_if_damaged(image: "Image.Image") -> None:
    """Decode an image's file strictly, since the host's Pillow would fill in what is missing."""
    file = image.fp  # type: ignore[attr-defined]
    file.seek(0)
    strict = pillow.module("Image").open(io.BytesIO(file.read()))
    strict.seek(image.tell())
    strict.load()
