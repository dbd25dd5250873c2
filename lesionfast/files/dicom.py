"""DICOM photographs."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.errors import ImageError
from lesionfast.core.extras import require
from lesionfast.core.photo import check_size
from lesionfast.files import pillow

_PIXEL_GROUP = 0x7FE0
#: Adobe's JPEG segment, with the transform that means none.
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


def read(data: bytes) -> Any:
    """A file's data set, which holds an image of an acceptable size, not yet decoded."""
    pydicom = require("pydicom", "dicom")
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    if not dataset.group_dataset(_PIXEL_GROUP):
        raise ImageError("the DICOM file holds no image, or is truncated")
    check_size(dataset.Rows, dataset.Columns)
    if "TransferSyntaxUID" not in dataset.file_meta:  # A bare data set.
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            pydicom.uid.ImplicitVRLittleEndian
            if is_implicit
            else pydicom.uid.ExplicitVRLittleEndian
        )
    return dataset


def ordinary_jpeg(dataset: Any) -> bytes | None:
    """The first frame's bytes, if any reader of JPEG files would give them the right colours."""
    pydicom = require("pydicom", "dicom")
    jpeg_syntaxes = (pydicom.uid.JPEGBaseline8Bit, pydicom.uid.JPEGExtended12Bit)
    if dataset.file_meta.TransferSyntaxUID not in jpeg_syntaxes or dataset.BitsStored != 8:
        return None
    if dataset.PixelRepresentation:
        return None
    frames = int(dataset.get("NumberOfFrames") or 1)
    frame: bytes = next(pydicom.encaps.generate_frames(dataset.PixelData, number_of_frames=frames))
    header: Any = pillow.open_as("Jpeg", frame)
    if header.size != (dataset.Columns, dataset.Rows):
        return None
    match dataset.PhotometricInterpretation:
        case "MONOCHROME2" | "YBR_FULL" | "YBR_FULL_422":
            return frame
        case "RGB":
            # Without a marker that says what its components are, a JPEG is taken for YCbCr.
            is_marked = "jfif" in header.info or "adobe" in header.info
            return frame if is_marked else frame[:2] + _RGB_MARKER + frame[2:]
    return None


def decode(dataset: Any) -> NDArray[Any]:
    """The first frame as RGB or grey, in the full range of uint8 or uint16."""
    pydicom = require("pydicom", "dicom")
    syntax = dataset.file_meta.TransferSyntaxUID
    if not pydicom.pixels.get_decoder(syntax).is_available:
        raise ImageError(f"pydicom needs a codec for {syntax.name}; run: pip install python-gdcm")
    pixels: NDArray[Any] = pydicom.pixels.pixel_array(dataset, index=0)  # Converts YBR to RGB.
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return np.asarray(pydicom.pixels.apply_color_lut(pixels, dataset))
    if pixels.dtype.kind == "i":
        shifted = pixels.astype(np.int32) + (1 << dataset.BitsStored - 1)
        pixels = shifted.astype(f"u{pixels.itemsize}")
    if pixels.dtype.kind == "u":
        pixels = pixels << (8 * pixels.itemsize - dataset.BitsStored)
    return ~pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels
