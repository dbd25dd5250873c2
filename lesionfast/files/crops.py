"""Cutting a lesion out of its photograph."""

import io
from typing import NamedTuple

import numpy as np

from lesionfast.core.boxes import CROP_MARGIN, crop_boxes
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box
from lesionfast.files.jpeg.photo import JpegReader
from lesionfast.files.orientation import orientation_tag

MARGIN = CROP_MARGIN


class Crop(NamedTuple):
    #: A JPEG file.
    data: bytes
    #: What it shows of the photograph.
    box: Box


def crop_box(outline: Outline, margin: float) -> Box:
    """The lesion's box, grown by a share of its longer side; the whole image if there is none."""
    lesion = np.array(outline.bbox or (0, 0, 0, 0))
    top, left, bottom, right = crop_boxes(lesion, np.array(outline.shape), margin).tolist()
    return top, left, bottom, right


def cut_crop(photo: Photo, outline: Outline, margin: float) -> Crop:
    """The lesion and a margin at full resolution, with no tag but the orientation.

    The blocks of a usual JPEG are copied as they are, so the box grows to whole blocks.
    """
    box = crop_box(outline, margin)
    reader = photo.source
    if isinstance(reader, JpegReader) and photo.shape == reader.frame.shape and photo.valid is None:
        copied = reader.crop(box, photo.orientation)
        if copied:
            return Crop(*copied)
    return Crop(encode_crop(photo, box), box)


def encode_crop(photo: Photo, box: Box) -> bytes:
    from PIL import Image

    part = photo.cropped(box)
    picture = Image.fromarray(part.rows(0, part.shape[0]))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=95, subsampling=0, exif=orientation_tag(photo.orientation))
    return file.getvalue()
