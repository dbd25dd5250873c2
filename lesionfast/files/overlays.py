"""Pictures of outlines on their photographs."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape
from lesionfast.files.orientation import orientation_tag

if TYPE_CHECKING:
    from PIL import Image

OUTLINE_COLOUR = "#00e5ff"  # Far from every skin tone, also for colour-blind eyes.
#: The picture's longer side over the width of the line.
_SIDE_PER_STROKE = 400


def draw_outlines(
    photo: Photo, outlines: Iterable[tuple[Outline, str]], size: int
) -> "Image.Image":
    """The photo, at most `size` pixels a side, with each outline in its colour."""
    from PIL import Image, ImageDraw

    height, width = bounded_shape(photo.shape, size)
    planes, _ = photo.resized((height, width))
    picture = Image.merge("RGB", [Image.fromarray(plane) for plane in planes])
    pen = ImageDraw.Draw(picture)
    stroke = max(max(height, width) // _SIDE_PER_STROKE, 1)
    for outline, colour in outlines:
        points = (outline.contour() + 0.5) * np.divide((height, width), photo.shape)
        points = np.minimum(points, (height - 1, width - 1))[:, ::-1]
        closed = np.concatenate([points, points[:1]]).ravel().tolist()
        pen.line(closed, fill=colour, width=stroke)
    return picture


def encode_overlay(photo: Photo, outline: Outline, size: int = 1024) -> bytes:
    """A JPEG with no tag of the photograph's but its orientation."""
    picture = draw_outlines(photo, [(outline, OUTLINE_COLOUR)], size)
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=88, exif=orientation_tag(photo.orientation))
    return file.getvalue()
