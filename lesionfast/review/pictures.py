"""A run's photographs, kept open for the editor, and the pictures that the page gets of them."""

import functools
import io
from typing import Any

from PIL import Image

from lesionfast.batch.records import Record
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo, bounded_shape
from lesionfast.core.types import Grey
from lesionfast.files.images import open_photo
from lesionfast.files.orientation import orientation_tag
from lesionfast.files.overlays import draw_border, draw_outlines
from lesionfast.review.curves import PhotoSnake

#: Twice a tile of the grid, for screens with two pixels to a point; the line is to match.
_THUMBNAIL_SIDE = 320
_THUMBNAIL_STROKE = 3
#: The one on the stage, those that the page fetches ahead, and the one before.
_PHOTOGRAPHS_KEPT = 4


class OpenPhotograph:
    """A photograph with what has been decoded and computed of it so far."""

    def __init__(self, source: str) -> None:
        self.photo = open_photo(source)

    @functools.cached_property
    def snake(self) -> PhotoSnake:
        """The snake on it."""
        return PhotoSnake(self.photo)

    def picture(self, side: int | None) -> bytes:
        """A JPEG of at most some pixels a side.

        It is in stored order and has no tags, so that the page turns it together with its mask.
        """
        photo = self.photo
        shape = bounded_shape(photo.shape, side)
        if shape != photo.shape:
            photo = Photo.from_array(photo.resized(shape)[0], 0)
        return _encode(Image.fromarray(photo.rows(0, shape[0])), "JPEG", quality=92, subsampling=0)


def photograph_of(record: Record) -> OpenPhotograph:
    """An image's photograph. The last few are not read again."""
    return _open(record.source, record.content or str(record.stamp))


def encode_thumbnail(record: Record, mask: Outline) -> bytes:
    """A small overlay, as a JPEG with no tag of the photograph's but its orientation."""
    photo = open_photo(record.source)
    picture = draw_outlines(photo, [], _THUMBNAIL_SIDE)
    draw_border(picture, mask, least_stroke=_THUMBNAIL_STROKE)
    return _encode(picture, "JPEG", quality=85, exif=orientation_tag(photo.orientation))


def encode_projection(levels: Grey) -> bytes:
    """A PNG."""
    return _encode(Image.fromarray(levels), "PNG", compress_level=1)


@functools.lru_cache(maxsize=_PHOTOGRAPHS_KEPT)
def _open(source: str, _content: str) -> OpenPhotograph:
    return OpenPhotograph(source)


def _encode(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()
