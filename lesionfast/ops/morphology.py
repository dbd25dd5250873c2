"""Erosion and dilation of uint8 or float32 images, at a cost that does not grow with the radius."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.padding import padded
from lesionfast_kernels import morphology

Image = NDArray[Any]

_DIAGONAL_SHARE = 0.2813  # The steps of an octagon's diagonal lines, per unit of its radius.


class Line(NamedTuple):
    """The pixels within `radius` steps of the centre."""

    down: int
    right: int
    radius: int


#: A union of shapes, each the Minkowski sum of some lines.
Footprint = tuple[tuple[Line, ...], ...]


def square(radius: int) -> Footprint:
    return ((Line(0, 1, radius), Line(1, 0, radius)),)


def disk(radius: int) -> Footprint:
    """The exact disk up to radius 2, and from 3 on the octagon that MATLAB takes for one."""
    if radius < 3:
        cross = (Line(0, 1, radius),), (Line(1, 0, radius),)
        return *cross, *square(max(radius - 1, 0))
    diagonal = int(_DIAGONAL_SHARE * radius)
    (sides,) = square(radius - 1 - 2 * diagonal)
    return ((*sides, Line(1, 1, diagonal), Line(1, -1, diagonal)),)


def erode(image: Image, footprint: Footprint) -> Image:
    """The minimum under the footprint. Pixels outside the image are ignored."""
    eroded, *others = (_erode_by_lines(image, lines) for lines in footprint)
    for other in others:
        np.minimum(eroded, other, out=eroded)
    return np.ascontiguousarray(eroded)


def dilate(image: Image, footprint: Footprint) -> Image:
    """The maximum under the footprint, also of a mask."""
    if image.dtype == bool:
        return dilate(image.view(np.uint8), footprint).view(bool)
    invert = np.invert if image.dtype == np.uint8 else np.negative
    dilated = erode(invert(image), footprint)
    return np.asarray(invert(dilated, out=dilated))


def _erode_by_lines(image: Image, lines: tuple[Line, ...]) -> Image:
    margin = max(sum(abs(line[axis]) * line.radius for line in lines) for axis in (0, 1))
    work = padded(image, margin, 255 if image.dtype == np.uint8 else np.inf)
    # Each line looks forwards only, so the results move back by its radius.
    top = left = margin
    for down, right, radius in (line for line in lines if line.radius):
        if down:
            stride = work.shape[1] + right
            morphology.erode_strided[work.dtype.name](work.ravel(), stride, 2 * radius + 1)
        else:
            morphology.erode_adjacent[work.dtype.name](work.ravel(), 2 * radius + 1)
        top -= down * radius
        left -= right * radius
    return work[top : top + image.shape[0], left : left + image.shape[1]]
