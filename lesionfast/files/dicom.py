"""DICOM photographs."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.extras import require
from lesionfast.core.photo import check_size


def decode(data: bytes) -> NDArray[Any]:
    """The first frame as RGB or grey, in the full range of uint8 or uint16."""
    pydicom = require("pydicom", "dicom")
    dataset = pydicom.dcmread(io.BytesIO(data))
    check_size(dataset.Rows, dataset.Columns)
    pixels: NDArray[Any] = pydicom.pixels.pixel_array(dataset, index=0)  # Converts YBR to RGB.
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return np.asarray(pydicom.pixels.apply_color_lut(pixels, dataset))
    if pixels.dtype.kind == "i":
        pixels = (pixels.astype(np.int32) + (1 << dataset.BitsStored - 1)).astype(
            f"u{pixels.itemsize}"
        )
    if pixels.dtype.kind == "u":
        pixels = pixels << (8 * pixels.itemsize - dataset.BitsStored)
    return ~pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels
