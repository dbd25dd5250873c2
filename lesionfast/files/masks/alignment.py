"""Laying a mask on its photograph, whichever way each is turned."""

from dataclasses import dataclass

import numpy as np

from lesionfast.core.errors import ParameterError
from lesionfast.core.types import Mask, Shape
from lesionfast.files.masks.errors import (
    MaskOrientationError,
    MaskSizeError,
)
from lesionfast.files.orientation import to_stored, to_upright, upright_shape


@dataclass(frozen=True)
class StoredMask:
    """What a mask file holds."""

    mask: Mask
    #: False if the file holds shades between lesion and background, as resized masks do.
    binary: bool = True
    #: The EXIF orientation by which a viewer turns `mask`.
    orientation: int = 1
    #: Whether decoding has turned it by the file's tag already, as happens to a TIFF.
    turned: bool = False


def check_truth_orientation(value: str | None) -> None:
    """Raise a ParameterError unless this is "stored", "upright" or None."""
    if value not in (None, "stored", "upright"):
        raise ParameterError(f"truth_orientation must be 'stored' or 'upright', not {value!r}")


def align(
    stored: StoredMask, shape: Shape, orientation: int, truth_orientation: str | None = None
) -> Mask:
    """Lay a mask on a photograph's stored pixels.

    Parameters
    ----------
    stored : StoredMask
        If it has a tag of its own, that settles how it lies.
    shape : (height, width)
        Of the photograph's stored pixels.
    orientation : int
        The photograph's EXIF orientation.
    truth_orientation : {"stored", "upright"}, optional
        What a mask without a tag was drawn on, where its size fits both.

    Returns
    -------
    (height, width) bool array

    Raises
    ------
    MaskSizeError
        If it fits in no way.
    MaskOrientationError
        If it fits in two ways that differ, and `truth_orientation` is not given.
    """
    fitting = alignments(stored, shape, orientation)
    if not fitting:
        raise MaskSizeError(_misfit(stored, shape, orientation))
    if truth_orientation in fitting:
        return fitting[truth_orientation]
    first, *others = fitting.values()
    if any(not np.array_equal(first, other) for other in others):
        raise MaskOrientationError(
            f"the photograph has the orientation tag {orientation} and the mask has none, so it "
            "may have been drawn on the stored pixels or on the upright image; "
            "say which with --truth-orientation stored or --truth-orientation upright"
        )
    return first


def alignments(stored: StoredMask, shape: Shape, orientation: int) -> dict[str, Mask]:
    """Each way in which a mask fits a photograph's stored pixels: tagged, stored or upright."""
    if stored.turned or stored.orientation != 1:
        ways = {"tagged": to_stored(to_upright(stored.mask, stored.orientation), orientation)}
    elif orientation == 1:
        ways = {"stored": stored.mask}
    else:
        ways = {"stored": stored.mask, "upright": to_stored(stored.mask, orientation)}
    fitting = {way: mask for way, mask in ways.items() if mask.shape == tuple(shape)}
    return {way: np.ascontiguousarray(mask) for way, mask in fitting.items()}


def _misfit(stored: StoredMask, shape: Shape, orientation: int) -> str:
    height, width = upright_shape(stored.mask.shape, stored.orientation)
    rows, columns = upright_shape(shape, orientation)
    sizes = f"the mask is {width}x{height}, but its photograph is {columns}x{rows}"
    if (height, width) != (columns, rows):
        return sizes
    return f"{sizes}; one of them was turned, or has lost or gained an orientation tag"
