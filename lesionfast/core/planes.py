"""Between callers' images and the planes that kernels work on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.photo import Photo, as_levels, channels_last
from lesionfast.core.types import Grey, Planes
from lesionfast_kernels import colour


def luminance_of(planes: Planes) -> Grey:
    return Photo.from_array(_merged(planes)).luminance()


def _merged(planes: Planes) -> NDArray[np.uint8]:
    interleaved = np.moveaxis(planes, 0, -1)
    if len(planes) == 3 and interleaved.flags.c_contiguous:  # The planes are a view of such pixels.
        return interleaved
    red, green, blue = (planes[index % len(planes)].ravel() for index in range(3))
    colour.merge(red, green, blue, (rgb := np.empty((*planes.shape[1:], 3), np.uint8)).ravel())
    return rgb


def like_image(planes: Planes, image: ArrayLike, channel_axis: int | None) -> NDArray[np.uint8]:
    """A new array with the planes' colours, and the image's layout and alpha."""
    pixels = channels_last(image, channel_axis)
    if pixels.shape[2] == 3 and channel_axis in (-1, 2):
        return _merged(planes)
    output = np.empty(np.shape(image), np.uint8)
    channels = np.moveaxis(channels_last(output, channel_axis), -1, 0)
    for channel, plane in zip(channels[: 1 if len(channels) < 3 else 3], planes, strict=False):
        channel[:] = plane
    if len(channels) in (2, 4):
        channels[-1] = as_levels(pixels[..., -1])
    return output
