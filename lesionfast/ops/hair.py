"""Removing hair from a photograph."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.photo import Photo
from lesionfast.core.planes import like_image
from lesionfast.core.types import Mask
from lesionfast.files.images import Source, open_photo
from lesionfast.ops import dull_razor, strands

_THRESHOLDS = {"strands": strands.THRESHOLD, "dullrazor": dull_razor.THRESHOLD}


class HairRemoval(NamedTuple):
    """An image without its hair, and where the hair was.

    Attributes
    ----------
    image
        As uint8. It has the layout of an array that was given, and is otherwise
        (height, width, 3) RGB, in the orientation of the stored pixels.
    mask
        True on the pixels that were taken for hair.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> shaved, hair = lesionfast.remove_hair(draw_lesion(hairs=20).image)
    >>> shaved.shape, hair.shape
    ((480, 640, 3), (480, 640))
    """

    image: NDArray[np.uint8]
    mask: Mask


def remove_hair(
    image: Source,
    *,
    method: Literal["strands", "dullrazor"] = "strands",
    threshold: float | None = None,
    scale: float | None = None,
    fill: dull_razor.Fill = "interpolate",
    channel_axis: int | None = -1,
) -> HairRemoval:
    """Find dark, long and thin strands, and replace them from the skin on either side.

    Parameters
    ----------
    image
        Anything that `segment` takes: a path, a file or its bytes, a Pillow image, or an array.
    method
        "strands" follows hair round bends and through crossings, and changes no other pixel.
        "dullrazor" is the step of `superpixel-paper`, which finds only straight, lone hair.
    threshold
        How much darker than the skin on both sides a hair is, in levels of 0 to 255. By default
        it is 8 in luminance for "strands", and 24 in any channel for "dullrazor".
    scale
        The unit of length, in pixels: strands are up to about 8 units wide, and at least 40 long.
        By default it is the image's long side divided by 512, but at least 0.5.
    fill
        Interpolate across the hair as Lee does, or copy the nearest side as Rout does.
    channel_axis
        The colour axis of three-dimensional arrays.

    Returns
    -------
    HairRemoval
        The image without hair, and the hair's mask.

    Raises
    ------
    ImageError
        If the image cannot be read.
    ParameterError
        If an option is unknown or out of range.

    References
    ----------
    Lee, Ng, Gallagher, Coldman and McLean, "DullRazor: A software approach to hair removal from
    images", Computers in Biology and Medicine 27, 1997.

    Examples
    --------
    >>> import numpy as np
    >>> import lesionfast
    >>> image = np.full((200, 200), 180, np.uint8)
    >>> image[100] = 40
    >>> int(lesionfast.remove_hair(image).image.min())
    180
    """
    if method not in tuple(_THRESHOLDS):
        raise ParameterError(f"method must be 'strands' or 'dullrazor', not {method!r}")
    if fill not in ("interpolate", "nearest"):
        raise ParameterError(f"fill must be 'interpolate' or 'nearest', not {fill!r}")
    photo = open_photo(image, channel_axis)
    threshold = _THRESHOLDS[method] if threshold is None else threshold
    scale = dull_razor.hair_scale(photo.shape) if scale is None else scale
    check_range("threshold", threshold, 0, 255)
    check_range("scale", scale, 0.5, 64)

    if method == "dullrazor":
        planes, hair = dull_razor.remove_from_planes(photo.planes(), threshold, scale, fill)
    else:
        rgb = photo.rows(0, photo.shape[0])
        hair = strands.find_hair(Photo.from_array(rgb).luminance(), threshold, scale)
        planes = np.moveaxis(strands.fill_hair(rgb, hair, blend=fill == "interpolate"), -1, 0)

    array: Any = image
    if isinstance(image, list | tuple) or getattr(image, "ndim", 0) > 1:
        return HairRemoval(like_image(planes, array, channel_axis), hair)
    return HairRemoval(np.ascontiguousarray(np.moveaxis(planes, 0, -1)), hair)
