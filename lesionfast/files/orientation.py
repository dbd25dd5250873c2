"""The EXIF orientation tag."""

import contextlib

from PIL import ExifTags, Image


def read_orientation(exif: bytes) -> int:
    """The orientation, 1 to 8, in an EXIF block; 1 if it has none or is damaged.

    Pillow's `getexif` also reads XMP, which viewers ignore.
    """
    if not exif:
        return 1
    tags = Image.Exif()
    with contextlib.suppress(Exception):  # Viewers show a photo with damaged tags as it is stored.
        tags.load(exif)
        orientation = tags.get(ExifTags.Base.Orientation, 1)
        if orientation in range(1, 9):
            return int(orientation)
    return 1


def orientation_tag(orientation: int) -> bytes:
    """An EXIF block with nothing but the orientation; empty for an upright image."""
    if orientation == 1:
        return b""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()
