"""Writing PNG files."""

import struct
import zlib

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.files.orientation import orientation_tag


def encode_mask(outline: Outline, orientation: int = 1) -> bytes:
    """A one-bit PNG. Pillow's writer would first need the mask at a byte per pixel."""
    (height, width), bits = outline.shape, outline.to_bits()
    scanlines = np.zeros((height, bits.shape[1] + 1), np.uint8)  # Each begins with filter type 0.
    scanlines[:, 1:] = bits
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = {b"IHDR": struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)}
    if tag := orientation_tag(orientation):
        chunks[b"eXIf"] = tag.removeprefix(b"Exif\0\0")
    chunks |= {b"IDAT": deflate.compress(scanlines.data) + deflate.flush(), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
