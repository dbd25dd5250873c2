"""Closing over thin dark lines and opening away glints, in small images."""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Bytes3, Out
from lesionfast_kernels.compiler import inline, kernel

_WHITE = np.uint8(255)


@inline
def _erode_along(source: Bytes1, stride: int, radius: int, target: Out[Bytes1]) -> None:
    """The minimum within `radius` strides, in a flat image. Its two ends are left as they are."""
    reach = radius * stride
    middle = target[reach : target.size - reach]
    own = source[reach:]
    for index in range(middle.size):
        middle[index] = own[index]
    for step in range(1, radius + 1):
        before = source[reach - step * stride :]
        after = source[reach + step * stride :]
        for index in range(middle.size):
            middle[index] = min(middle[index], before[index], after[index])


@inline
def _invert_and_erode(
    image: Out[Bytes1], margins: Bytes1, width: int, radius: int, scratch: Out[Bytes1]
) -> None:
    """Erode the negative with a square. `margins` is white where the image is only padding."""
    for index in range(image.size):
        image[index] = ~image[index] | margins[index]
    _erode_along(image, 1, radius, scratch)
    _erode_along(scratch, width, radius, image)


@kernel
def close_and_open(planes: Bytes3, closing: int, opening: int, output: Out[Bytes3]) -> None:
    """Close each plane with a square of one radius, and then open it with a square of another."""
    _, rows, columns = planes.shape
    margin = closing + opening
    width = columns + 2 * margin
    first = margin * width + margin
    size = (rows + 2 * margin) * width
    image = np.empty(size, np.uint8)
    scratch = np.empty(size, np.uint8)
    margins = np.empty(size, np.uint8)
    image[:] = scratch[:] = margins[:] = _WHITE
    for row in range(rows):
        margins[first + row * width :][:columns] = 0
    for plane in range(len(planes)):
        for row in range(rows):
            line = image[first + row * width :]
            for column in range(columns):
                line[column] = planes[plane, row, column]
        # A dilation is the erosion of the negative, and the two erosions in the middle are one.
        _invert_and_erode(image, margins, width, closing, scratch)
        _invert_and_erode(image, margins, width, closing + opening, scratch)
        _invert_and_erode(image, margins, width, opening, scratch)
        for row in range(rows):
            line = image[first + row * width :]
            for column in range(columns):
                output[plane, row, column] = ~line[column]
