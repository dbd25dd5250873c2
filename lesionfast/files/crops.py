"""Cutting a lesion out of its photograph."""

import io
from typing import NamedTuple

from PIL import Image

from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box
from lesionfast.files.orientation import orientation_tag

MARGIN = 0.1


def crop_box(outline: Outline, margin: float) -> Box:
    """The lesion's box, grown by a share of its longer side; the whole image if there is none."""
    (height, width), box = outline.shape, outline.bbox
    top, left, bottom, right = box or (0, 0, height, width)
    extra = round(margin * max(bottom - top, right - left))
    return (
        max(top - extra, 0),
        max(left - extra, 0),
        min(bottom + extra, height),
        min(right + extra, width),
    )


def encode_crop(photo: Photo, box: Box) -> bytes:
    """A JPEG at the photograph's own resolution, with no tag of its but the orientation."""
    view = photo.cropped(box)
    picture, tag = Image.fromarray(view.rows(0, view.shape[0])), orientation_tag(photo.orientation)
    picture.save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0, exif=tag)
    return file.getvalue()


class Crop(NamedTuple):
    #: A JPEG file.
    data: bytes
    #: What it shows of the photograph.
    box: Box


def cut_crop(photo: Photo, outline: Outline, margin: float) -> Crop:
    """The lesion and a margin at full resolution, with no tag but the orientation."""
    box = crop_box(outline, margin)
    return Crop(encode_crop(photo, box), box)
