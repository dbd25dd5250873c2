"""TIFF files.

Pillow reads most, with every common compression. The layouts that it refuses or misreads go to
tifffile. Either way the pixels come upright, as Pillow and OpenCV both give them.
"""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lesionfast.core.errors import ImageError
from lesionfast.core.extras import require
from lesionfast.core.photo import check_size
from lesionfast.core.types import Shape
from lesionfast.files import pillow
from lesionfast.files.orientation import ORIENTATION_TAG, to_upright
from lesionfast.files.pixels import Picture, is_dark, load_whole

RAW_ADVICE = "a camera's RAW file cannot be read; develop it, and export a JPEG or a TIFF"

# Tags
_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 254, 256, 257, 258, 259, 262
_PLANAR_CONFIGURATION, _SUB_PAGES, _DNG_VERSION = 284, 330, 50706
# Their values
_REDUCED = 1
_UNCOMPRESSED, _JPEG = 1, 7
_SEPARATE_PLANES = 2
_MIN_IS_WHITE, _MIN_IS_BLACK, _RGB = 0, 1, 2
_SENSOR_DATA = (32803, 34892)
_ALPHA = (1, 2)

#: A thumbnail is followed closely by its picture, so a long stack is not searched to its end.
_MOST_PAGES = 16
_MOST_SAMPLES = 8
_ASPECT_TOLERANCE = 0.05


class _BeyondPillowError(Exception):
    """Pillow would refuse or misread this layout."""


def decode(data: bytes) -> Picture:
    """The first page that is no thumbnail."""
    try:
        return _by_pillow(data)
    except _BeyondPillowError:
        return _by_tifffile(data)


def _main_page(pages: Sequence[tuple[Shape, bool]]) -> int:
    """From each page's shape and whether it is marked as reduced, which one is the picture."""
    (height, width), is_reduced = pages[0]
    # Not every writer marks its thumbnail, but it has the proportions of a larger page.
    areas = [
        rows * columns
        if is_reduced or math.isclose(rows * width, columns * height, rel_tol=_ASPECT_TOLERANCE)
        else 0
        for (rows, columns), _ in pages
    ]
    return areas.index(max(areas))


def _by_pillow(data: bytes) -> Picture:
    try:
        image: Any = pillow.open_as("Tiff", data)
        page = _main_page(_pages_of(image))
    except ImageError:
        raise
    except Exception as error:  # Among them, the samples for which Pillow has no mode.
        raise _BeyondPillowError from error

    def opened() -> Any:
        image: Any = pillow.open_as("Tiff", data)
        image.seek(page)
        check_size(image.height, image.width)
        return image

    image = opened()
    tags = dict(image.tag_v2)
    is_wide = max(tags.get(_BITS, [1])) > 8
    is_planar = tags.get(_PLANAR_CONFIGURATION) == _SEPARATE_PLANES
    is_uncompressed = tags.get(_COMPRESSION, _UNCOMPRESSED) == _UNCOMPRESSED
    is_plain_colour = not is_wide and image.mode in ("RGB", "RGBA", "CMYK")
    if _DNG_VERSION in tags:
        raise ImageError(RAW_ADVICE)
    if _SUB_PAGES in tags and tags.get(_SUBFILE_TYPE, 0) & _REDUCED:
        raise _BeyondPillowError
    if is_planar and is_uncompressed and not is_plain_colour:
        raise _BeyondPillowError
    if is_planar:
        image.load()
        if is_wide and is_dark(image):
            raise _BeyondPillowError
    else:
        image = load_whole(opened).pixels
    if is_wide and tags.get(_PHOTOMETRIC) == _MIN_IS_WHITE:  # Pillow inverts up to 8 bits only.
        image = _inverted(np.asarray(image), max(tags[_BITS]))
    return Picture(image, turned=tags.get(ORIENTATION_TAG) in range(2, 9))


def _pages_of(image: Any) -> list[tuple[Shape, bool]]:
    pages = []
    for page in range(_MOST_PAGES):
        try:
            image.seek(page)
        except EOFError:
            break
        tags = image.tag_v2
        pages.append(((tags[_HEIGHT], tags[_WIDTH]), bool(tags.get(_SUBFILE_TYPE, 0) & _REDUCED)))
    return pages


def _by_tifffile(data: bytes) -> Picture:
    with require("tifffile", "tiff").TiffFile(io.BytesIO(data)) as file:
        if not file.pages:
            raise ImageError("the TIFF file is damaged or incomplete")
        pages = [*file.pages[:_MOST_PAGES], *(file.pages[0].pages or [])[:_MOST_PAGES]]
        if any(page.photometric in _SENSOR_DATA or _DNG_VERSION in page.tags for page in pages):
            raise ImageError(RAW_ADVICE)
        sizes = [((page.imagelength, page.imagewidth), page.is_reduced) for page in pages]
        page = pages[_main_page(sizes)]
        pixels = _pixels_of(page, len(data))
        orientation = page.tags.valueof(ORIENTATION_TAG, 1)
    return Picture(to_upright(pixels, orientation), turned=orientation in range(2, 9))


def _pixels_of(page: Any, file_size: int) -> Any:
    """A tifffile page as grey or RGB, perhaps with alpha."""
    check_size(page.imagelength, page.imagewidth)
    is_jpeg_colour = page.compression == _JPEG and page.samplesperpixel == 3  # Decoded to RGB.
    if page.photometric not in (_MIN_IS_WHITE, _MIN_IS_BLACK, _RGB) and not is_jpeg_colour:
        raise ImageError("this TIFF's kind of colour is not supported; save it as RGB")
    if page.imagedepth > 1 or page.samplesperpixel > _MOST_SAMPLES:
        raise ImageError("this TIFF holds a volume or a spectrum; save one picture as RGB")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > file_size:
        raise ImageError("the file is truncated")
    try:
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    except (ValueError, ImportError, NotImplementedError) as error:
        if "imagecodecs" in str(error):
            require("imagecodecs", "tiff")
        raise
    samples = np.concatenate(list(planes), axis=-1)
    # Some programs write three planes of colour without saying so.
    is_colour = page.photometric == _RGB or samples.shape[2] == 3
    colours = samples[..., : 3 if is_colour else 1]
    if page.photometric == _MIN_IS_WHITE:
        colours = _inverted(colours, page.bitspersample)
    if page.extrasamples and page.extrasamples[0] in _ALPHA:
        return np.dstack([colours, samples[..., colours.shape[2]]])
    return colours


def _inverted(levels: Any, bits: int) -> Any:
    if levels.dtype.kind == "b":
        return ~levels
    white = 1 if levels.dtype.kind == "f" else (1 << bits) - 1
    return white - levels
