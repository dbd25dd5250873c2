"""The bytes of an image file, in the forms in which libraries hand them out."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from lesionfast.core.errors import ImageError
from lesionfast.files.plain import check_file_size
from lesionfast.files.signatures import format_of


def encoded_bytes(source: Any) -> bytes | None:
    """The file that a value holds; None if it is something else, such as an array of pixels.

    It may be bytes, an open file, what h5py or pyarrow gives for a cell, or Hugging Face's
    ``{"bytes": ..., "path": ...}``.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if getattr(source, "ndim", 0) > 1:
        return None
    if hasattr(source, "read"):
        return _read(source)
    if hasattr(source, "to_pybytes"):  # pyarrow's Buffer
        return bytes(source.to_pybytes())
    if hasattr(source, "as_py"):  # pyarrow's scalars
        return _in_cell(source.as_py())
    if isinstance(source, Mapping) and "bytes" in source:
        return _in_cell(source["bytes"])
    return _in_array(source) if hasattr(source, "ndim") else None


def _read(file: Any) -> bytes:
    """From its start, as Pillow reads it, so that a BytesIO need not be rewound after saving."""
    if isinstance(file, io.TextIOBase):
        raise ImageError("it is open as text; open it with the mode 'rb'")
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0, io.SEEK_END)
        check_file_size(file.tell())
        file.seek(0)
    return bytes(file.read())


def _in_cell(value: Any) -> bytes | None:
    if value is None:
        raise ImageError("the cell is empty")
    return encoded_bytes(value)


def _in_array(source: Any) -> bytes | None:
    """h5py gives a string, opaque bytes or a row of uint8, by how the file was written."""
    array = np.asarray(source)
    if array.size == 1 and array.dtype.kind == "O":
        return encoded_bytes(array.item())
    if array.size == 1 and array.dtype.kind in "SV":
        return array.tobytes()
    if array.dtype.kind in "iu" and array.itemsize == 1 and format_of(array.tobytes()):
        return array.tobytes()
    return None
