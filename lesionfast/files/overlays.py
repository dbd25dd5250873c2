"""Pictures of outlines on their photographs."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape
from lesionfast.core.types import Mask, Planes, Shape
from lesionfast.files.orientation import orientation_tag, to_upright

if TYPE_CHECKING:
    from PIL import Image

OUTLINE_COLOUR = "#00e5ff"  # Far from every skin tone, also for colour-blind eyes.
OVERLAY_SIZE = 1024
#: The picture's longer side over the width of the line.
_SIDE_PER_STROKE = 400


def as_picture(planes: Planes) -> "Image.Image":
    from PIL import Image

    return Image.merge("RGB", [Image.fromarray(plane) for plane in planes])


def enlarged(planes: Planes, shape: Shape) -> "Image.Image":
    from PIL import Image

    return as_picture(planes).resize(shape[::-1], Image.Resampling.BILINEAR)


def upright(picture: "Image.Image", orientation: int) -> "Image.Image":
    from PIL import Image

    return Image.fromarray(to_upright(np.asarray(picture), orientation))


def draw_outlines(
    photo: Photo, outlines: Iterable[tuple[Outline, str]], size: int
) -> "Image.Image":
    """The photo, at most `size` pixels a side, with each outline in its colour."""
    planes, _ = photo.resized(bounded_shape(photo.shape, size))
    picture = as_picture(planes)
    for outline, colour in outlines:
        draw_border(picture, outline, colour)
    return picture


def draw_border(
    picture: "Image.Image", outline: Outline, colour: str = OUTLINE_COLOUR, least_stroke: int = 1
) -> None:
    """Draw round every piece and hole of an outline, on a picture of the whole photograph."""
    from PIL import Image

    mask = outline.touched((picture.height, picture.width), (0, 0, *outline.shape))
    box = Outline.from_mask(mask).bbox
    if box is None:
        return
    top, left, bottom, right = box
    stroke = max(max(picture.size) // _SIDE_PER_STROKE, least_stroke)
    lesion = np.pad(mask[top:bottom, left:right], stroke)
    border = _dilated(lesion, stroke // 2) & _dilated(~lesion, stroke - stroke // 2)
    picture.paste(colour, (left - stroke, top - stroke), Image.fromarray(border))


def _dilated(mask: Mask, steps: int) -> Mask:
    for _ in range(steps):
        grown = mask.copy()
        grown[1:] |= mask[:-1]
        grown[:-1] |= mask[1:]
        grown[:, 1:] |= mask[:, :-1]
        grown[:, :-1] |= mask[:, 1:]
        mask = grown
    return mask


def encode_overlay(photo: Photo, outline: Outline, size: int = OVERLAY_SIZE) -> bytes:
    """A JPEG with no tag of the photograph's but its orientation."""
    picture = draw_outlines(photo, [(outline, OUTLINE_COLOUR)], size)
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=88, exif=orientation_tag(photo.orientation))
    return file.getvalue()
