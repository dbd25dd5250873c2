"""Erosion and dilation of uint8, int32 or float32 images, at much the same cost for any radius."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.padding import padded
from lesionfast_kernels import morphology

Image = NDArray[Any]

_DIAGONAL_SHARE = 0.2813  # The steps of an octagon's diagonal lines, per unit of its radius.
_BAND_BYTES = 1 << 19  # A band of rows stays in the second-level cache for all of its passes.
_LEAST_BAND_MARGINS = 12  # Each band erodes its margins again.
#: Each type's name and highest level. `dtype.name` takes as long as eroding a thumbnail.
_ELEMENTS: dict[type, tuple[str, float]] = {
    np.uint8: ("uint8", 255),
    np.int32: ("int32", np.iinfo(np.int32).max),
    np.float32: ("float32", np.inf),
}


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
    eroded = np.empty(image.shape, image.dtype)
    erode_into(eroded, image, footprint)
    return eroded


def erode_into(output: Image, image: Image, footprint: Footprint) -> None:
    """`erode`, into an array that does not overlap the image."""
    for index, lines in enumerate(footprint):
        margin = max(sum(abs(line[axis]) * line.radius for line in lines) for axis in (0, 1))
        rows = max(_BAND_BYTES // image[0].nbytes, _LEAST_BAND_MARGINS * margin, 1)
        for top in range(0, len(image), rows):
            band = output[top : top + rows]
            eroded = _erode_by_lines(_with_margin(image, top, len(band), margin), lines, margin)
            if index:
                np.minimum(band, eroded, out=band)
            else:
                band[:] = eroded


def dilate(image: Image, footprint: Footprint) -> Image:
    """The maximum under the footprint, also of a mask."""
    if image.dtype == bool:
        return dilate(image.view(np.uint8), footprint).view(bool)
    invert = np.negative if image.dtype == np.float32 else np.invert
    dilated = erode(invert(image), footprint)
    return np.asarray(invert(dilated, out=dilated))


def _with_margin(image: Image, top: int, rows: int, margin: int) -> Image:
    """A copy of some rows and what surrounds them, which is the highest level beyond the image."""
    above = min(margin, top)
    _, highest = _ELEMENTS[image.dtype.type]
    surrounded = padded(image[top - above : top + rows + margin], margin, highest)
    return surrounded[above : above + rows + 2 * margin]


def _erode_by_lines(work: Image, lines: tuple[Line, ...], margin: int) -> Image:
    """In place. It gives what lay within the margin."""
    element, _ = _ELEMENTS[work.dtype.type]
    height, width = (size - 2 * margin for size in work.shape)
    # Each line looks forwards only, so the results move back by its radius.
    top = left = margin
    for down, right, radius in (line for line in lines if line.radius):
        if down:
            stride = work.shape[1] + right
            morphology.erode_strided[element](work.ravel(), stride, 2 * radius + 1)
        else:
            morphology.erode_adjacent[element](work.ravel(), 2 * radius + 1)
        top -= down * radius
        left -= right * radius
    return work[top : top + height, left : left + width]
