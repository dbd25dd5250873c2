"""A file's format, by its first bytes."""

import re

#: DICOM's mark follows a preamble of 128 bytes.
HEAD_BYTES = 132

# The first that matches holds. DICOM's preamble and many RAW files begin as a TIFF does, and an
# AVIF file also names HEIF's brands.
_SIGNATURES = {
    "DICOM": rb".{128}DICM",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "RAW": rb"II\*\0.{4}CR\x02|IIR[OS]\x08|MMOR\0|IIU\0|FUJIFILMCCD-RAW|FOVb|\0MRM"
    rb"|II.{4}HEAPCCDR|.{4}ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WebP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "JPEG 2000": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "AVIF": rb".{4}ftyp(.{4}){0,8}avi[fs]",
    "HEIC": rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
    "Netpbm": rb"P[1-6]\s+(#|\d+\s+\d+\s)",
    "Photoshop": rb"8BPS\0\x01",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    # Older archives hold bare data sets, which begin with an element of group 2 or 8.
    "bare DICOM": rb"[\x02\x08]\0[\x00-\x16]\0(UL|CS|OB|UI|DA|.\0\0\0).*1\.2\.840\.10008\.",
}


def format_of(data: bytes) -> str | None:
    """The name of the picture format that `data` begins as, if any."""
    head = data[:HEAD_BYTES]
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    return None
