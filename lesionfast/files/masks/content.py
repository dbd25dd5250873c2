"""Whether a picture is a mask or a photograph, by its pixels."""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Mask
from lesionfast.files import pillow, storage
from lesionfast.files.decoding import decode
from lesionfast.files.failures import explained
from lesionfast.files.masks.layers import WHITE, Layer
from lesionfast.files.masks.lesions import is_blank
from lesionfast.files.pixels import Picture
from lesionfast.files.signatures import format_of

_SAMPLE_SIDE = 64
#: A JPEG of so few blocks is mostly ringing, which cannot be told from grain.
_SMALLEST_JPEG = 32
#: Ringing beside a JPEG mask's edge stays this near to black and to white.
_MARGIN = 24
#: A photograph has grain in at least these shares of all its pixels, and of its mid-tones.
_GRAIN_OF_ALL = 0.015
_GRAIN_OF_MID_TONES = 0.2
#: The share of mid-tones that shows a photograph without grain, since a mask has a background.
_LEAST_SKIN = 0.98
_LEAST_SKIN_IN_JPEG = 0.5


def looks_like_mask(name: str) -> bool | None:
    """Whether a file holds a mask of any kind, such as labels or probabilities.

    None if it is all of one colour, as both an empty mask and a failed exposure are, or is
    too small to tell.

    Raises
    ------
    ImageError
        If the file cannot be read.
    """
    with explained(name):
        data = storage.read(name)
        kind = format_of(data)
        if kind == "PNG" and pillow.open_as("Png", data).mode == "1":
            return True
        if kind == "JPEG":
            image = pillow.open_as("Jpeg", data)
            if max(image.size) <= _SMALLEST_JPEG:
                return None
            image.draft(None, (_SAMPLE_SIDE, _SAMPLE_SIDE))
            picture = Picture(image)
        else:
            picture = decode(data)
        colours = _sample(Layer.from_picture(_shrunk(picture)))
        if not np.ptp(colours, axis=(1, 2)).any() and is_blank(Layer.from_picture(picture)):
            return None
    # Strong compression takes a photograph's grain, and a dark frame many of its mid-tones.
    is_colour_jpeg = kind == "JPEG" and np.ptp(colours, axis=0).any()
    least_skin = _LEAST_SKIN_IN_JPEG if is_colour_jpeg else _LEAST_SKIN
    return not _has_grain(colours) and not _is_smooth_skin(colours, least_skin)


def is_photograph(layer: Layer) -> bool:
    """Whether the pixels have the grain of a photograph, which no mask has."""
    return _has_grain(_sample(layer))


def _shrunk(picture: Picture) -> Picture:
    """Few enough pixels that converting them costs nothing."""
    image = picture.pixels
    if isinstance(image, np.ndarray):
        return picture
    step = max(max(image.size) // _SAMPLE_SIDE, 1)
    size = max(image.width // step, 1), max(image.height // step, 1)
    return Picture(image.resize(size, pillow.module("Image").Resampling.NEAREST))


def _sample(layer: Layer) -> NDArray[np.int16]:
    return np.array(layer.sampled(_SAMPLE_SIDE).on_black, np.int16)


def _mid_tones(colours: NDArray[np.int16]) -> Mask:
    """The pixels that are not black, white or a pure hue."""
    weakest = colours.min(axis=0)
    return np.asarray((weakest > _MARGIN) & (weakest < WHITE - _MARGIN))


def _has_grain(colours: NDArray[np.int16]) -> bool:
    """Many mid-tones are peaks or dips. A mask is flat, or slopes steadily at a soft edge."""
    brightness, inner = colours.sum(axis=0), _eroded(_mid_tones(colours))
    centre = brightness[1:-1, 1:-1]
    turns_down = (centre - brightness[:-2, 1:-1]) * (centre - brightness[2:, 1:-1]) > 0
    turns_across = (centre - brightness[1:-1, :-2]) * (centre - brightness[1:-1, 2:]) > 0
    grain = np.count_nonzero(inner & (turns_down | turns_across))
    least = max(_GRAIN_OF_ALL * inner.size, _GRAIN_OF_MID_TONES * np.count_nonzero(inner))
    return bool(grain > least)


def _eroded(mask: Mask) -> Mask:
    """The inner pixels whose eight neighbours are set too."""
    rows = mask[:-2] & mask[1:-1] & mask[2:]
    return rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]


def _is_smooth_skin(colours: NDArray[np.int16], least_share: float) -> bool:
    """Mid-tones of skin or grey fill the picture, as in a synthetic or very smooth photograph."""
    typical = np.median(colours, axis=(1, 2))
    is_warm = typical[0] == typical.max()
    return bool(is_warm and _mid_tones(colours).mean() > least_share)
