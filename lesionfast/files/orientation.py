"""The EXIF orientation tag."""

import contextlib
import struct
from typing import Any

from numpy.typing import NDArray

from lesionfast.core.types import Shape

ORIENTATION_TAG = 274
_EXIF_PREFIX = b"Exif\0\0"
_SHORT, _LONG = 3, 4
_ENTRY_BYTES = 12
# Stored pixels become upright by these steps, in this order.
_TRANSPOSING = (5, 6, 7, 8)
_REVERSING_ROWS = (3, 4, 7, 8)
_REVERSING_COLUMNS = (2, 3, 6, 7)


def read_orientation(exif: bytes) -> int:
    """The orientation, 1 to 8, in an EXIF block; 1 if it has none or is damaged.

    Viewers read this one entry. Pillow's `getexif` also reads XMP, and warns of damage elsewhere.
    """
    while exif.startswith(_EXIF_PREFIX):  # Some writers repeat it.
        exif = exif.removeprefix(_EXIF_PREFIX)
    order = "<" if exif.startswith(b"II") else ">"
    with contextlib.suppress(struct.error):
        (directory,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, directory)
        for index in range(count):
            place = directory + 2 + index * _ENTRY_BYTES
            tag, kind = struct.unpack_from(f"{order}HH", exif, place)
            if tag == ORIENTATION_TAG:
                layout = f"{order}I" if kind == _LONG else f"{order}H"
                (value,) = struct.unpack_from(layout, exif, place + 8)
                return int(value) if value in range(1, 9) else 1
    return 1


def orientation_tag(orientation: int) -> bytes:
    """An EXIF block with nothing but the orientation; empty for an upright image."""
    if orientation == 1:
        return b""
    header = b"MM\0*" + struct.pack(">I", 8)
    directory = struct.pack(">HHHIH2xI", 1, ORIENTATION_TAG, _SHORT, 1, orientation, 0)
    return _EXIF_PREFIX + header + directory


def upright_shape(shape: Shape, orientation: int) -> Shape:
    """The shape in which a viewer shows stored pixels of this shape."""
    height, width = shape
    return (width, height) if orientation in _TRANSPOSING else (height, width)


def to_upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of stored pixels as a viewer shows them. Rows and columns are the first two axes."""
    return _reversed(_transposed(stored, orientation), orientation)


def to_stored(upright: NDArray[Any], orientation: int) -> NDArray[Any]:
    """The inverse of `to_upright`."""
    return _transposed(_reversed(upright, orientation), orientation)


def _transposed(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    return pixels.swapaxes(0, 1) if orientation in _TRANSPOSING else pixels


def _reversed(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    row_step = -1 if orientation in _REVERSING_ROWS else 1
    column_step = -1 if orientation in _REVERSING_COLUMNS else 1
    return pixels[::row_step, ::column_step]
