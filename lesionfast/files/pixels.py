"""Decoded pixels, and the photograph that they make."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.photo import GREY, RGB, Photo, Rows
from lesionfast.files.orientation import read_orientation

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_NEAREST = 0
#: With high bytes below this, 16-bit samples hold 12 bits or fewer.
_DARK = 16
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if np.little_endian else "L"}


class Picture(NamedTuple):
    """What a file holds."""

    #: A loaded Pillow image, or an array with channels last where Pillow has no mode for them.
    pixels: "Image | NDArray[Any]"
    #: The EXIF orientation by which a viewer turns these pixels.
    orientation: int = 1
    #: Whether the file has an orientation by which the decoder has turned them already.
    turned: bool = False


def picture_of(image: "Image") -> Picture:
    """A loaded image with its EXIF orientation."""
    return Picture(image, read_orientation(image.info.get("exif") or b""))


def photo_of(picture: Picture) -> Photo:
    """A picture of any mode as a photograph. Its fully transparent pixels are not valid."""
    image = picture.pixels
    # Pillow's own conversion would clip wide samples to white.
    if isinstance(image, np.ndarray) or image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        if pixels.dtype.kind in "iu" and pixels.dtype.str[1:] not in ("u1", "u2"):
            fits = pixels.min() >= 0 and pixels.max() <= np.iinfo(np.uint16).max
            pixels = pixels.astype(np.uint16) if fits else pixels
        return replace(Photo.from_array(pixels), orientation=picture.orientation)
    valid = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        valid = np.asarray(image.getchannel("A"))
    rows = rows_of(image)
    photo = Photo((image.height, image.width), lambda *_: rows, None, picture.orientation)
    return photo.restricted(valid)


def rows_of(image: "Image", cell: int = 1) -> Rows:
    """The rows of a loaded 8-bit image, each of whose pixels stands for `cell` of the file's."""

    def read(start: int, stop: int) -> NDArray[np.uint8]:
        band = image
        if stop - start != image.height:
            # This crops. `crop` itself would apply the host's MAX_IMAGE_PIXELS.
            box = (0, start, image.width, stop)
            band = image.resize((image.width, stop - start), _NEAREST, box)
        return np.atleast_3d(np.asarray(band if band.mode in ("L", "RGB") else band.convert("RGB")))

    return Rows(read, GREY if image.mode == "L" else RGB, cell)


def load_whole(opened: Callable[[], "ImageFile"]) -> Picture:
    """Decode the image that `opened` gives, with as many bits as matter.

    Of 16-bit colour, Pillow keeps the high bytes, which are all but empty if a camera stored 10 or
    12 bits. Told that the byte order is the other one, it decodes the low bytes.
    """
    image = opened()
    has_two_bytes = any(";16" in _raw_mode(tile) for tile in image.tile)
    image.load()
    picture = picture_of(image)
    if not has_two_bytes or not is_dark(image):
        return picture
    low = opened()
    low.tile = [_with_other_byte(tile) for tile in low.tile]
    return picture._replace(pixels=np.asarray(image).astype(np.uint16) << 8 | np.asarray(low))


def is_dark(image: "Image") -> bool:
    """Whether these are colours that, as high bytes, would leave 12 bits or fewer."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    extremes: Any = image.getextrema()
    return all(brightest < _DARK for _, brightest in extremes[:3])


def _raw_mode(tile: Any) -> str:
    """The layout of a tile's bytes, if it is of colours whose byte order can be chosen."""
    mode = tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args
    return mode if isinstance(mode, str) and mode.startswith("RGB") else ""


def _with_other_byte(tile: Any) -> Any:
    mode = _raw_mode(tile)
    swapped = mode[:-1] + _OTHER_BYTE[mode[-1]]
    return tile._replace(args=swapped if tile.args == mode else (swapped, *tile.args[1:]))
