"""Cutting a lesion out of its photograph."""

import io
from typing import Literal, NamedTuple

import numpy as np

from lesionfast.core.boxes import crop_boxes, fitted_boxes
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Mask, Planes, Shape
from lesionfast.files.jpeg.photo import JpegReader
from lesionfast.files.orientation import orientation_tag, to_upright, upright_shape
from lesionfast.files.overlays import as_picture, enlarged
from lesionfast.files.png import encode_mask

CropFormat = Literal["jpeg", "png"]
_OPTIONS = {"jpeg": {"quality": 95, "subsampling": 0}, "png": {"compress_level": 1}}


class Crop(NamedTuple):
    """A crop as files."""

    #: A JPEG or a PNG.
    data: bytes
    #: What it shows of the stored pixels. That of a square crop may reach outside them.
    box: Box
    #: The mask of a square crop, as a PNG.
    mask: bytes | None = None


class FittedCrop(NamedTuple):
    """A crop at a given size. What lies outside the photograph is black, and not lesion."""

    planes: Planes
    mask: Mask
    box: Box


def crop_box(outline: Outline, margin: float, size: Shape | None = None) -> Box:
    """The lesion's box and a margin, in the proportions of any size; without a lesion, all."""
    lesion = np.array(outline.bbox or (0, 0, 0, 0))
    shape = np.array(outline.shape)
    box = fitted_boxes(lesion, shape, margin, size) if size else crop_boxes(lesion, shape, margin)
    top, left, bottom, right = box.tolist()
    return top, left, bottom, right


def cut_crop(
    photo: Photo,
    outline: Outline,
    margin: float,
    size: int | None = None,
    kind: CropFormat = "jpeg",
) -> Crop:
    """The lesion and a margin, with no tag of the photograph's but its orientation.

    With a size, the crop is square and upright, and has a mask. Without, it has full resolution;
    the blocks of a usual JPEG are then copied as they are, so the box grows to whole blocks.
    """
    if size:
        planes, mask, box = fit_crop(photo, outline, margin, (size, size))
        return Crop(encode_planes(planes, kind), box, encode_mask(Outline.from_mask(mask)))

    box = crop_box(outline, margin)
    reader = photo.source
    if kind == "jpeg" and isinstance(reader, JpegReader) and photo.valid is None:
        copied = reader.crop(box, photo.orientation) if photo.shape == reader.frame.shape else None
        if copied:
            return Crop(*copied)
    return Crop(encode_planes(photo.cropped(box).planes(), kind, photo.orientation), box)


def fit_crop(photo: Photo, outline: Outline, margin: float, size: Shape) -> FittedCrop:
    """The lesion and a margin, upright and undistorted, from the least decoding that serves."""
    size = upright_shape(size, photo.orientation)
    box = crop_box(outline, margin, size)
    top, bottom, rows = _overlap(box[0], box[2], photo.shape[0], size[0])
    left, right, columns = _overlap(box[1], box[3], photo.shape[1], size[1])
    visible = top, left, bottom, right
    shape = rows.stop - rows.start, columns.stop - columns.start

    planes = np.zeros((3, *size), np.uint8)
    planes[:, rows, columns] = _resized(photo.cropped(visible), shape)
    mask = np.zeros(size, bool)
    mask[rows, columns] = outline.sampled(shape, visible)
    upright = np.stack([to_upright(plane, photo.orientation) for plane in planes])
    return FittedCrop(upright, np.ascontiguousarray(to_upright(mask, photo.orientation)), box)


def _overlap(start: int, stop: int, length: int, size: int) -> tuple[int, int, slice]:
    """Along one axis: the start and stop of a box within the photograph, and within the crop."""
    first = max(start, 0)
    last = min(stop, length)
    scale = size / (stop - start)
    begin = min(round((first - start) * scale), size - 1)
    end = max(round((last - start) * scale), begin + 1)
    return first, last, slice(begin, end)


def _resized(part: Photo, shape: Shape) -> Planes:
    """By the mean of areas where it shrinks, and by interpolation where it grows."""
    if part.shape[0] >= shape[0] and part.shape[1] >= shape[1]:
        return part.resized(shape)[0]
    return np.array(enlarged(part.planes(), shape).split())


def encode_planes(planes: Planes, kind: CropFormat, orientation: int = 1) -> bytes:
    """A JPEG or PNG file with no tag but the orientation."""
    file = io.BytesIO()
    as_picture(planes).save(file, kind, exif=orientation_tag(orientation), **_OPTIONS[kind])
    return file.getvalue()
