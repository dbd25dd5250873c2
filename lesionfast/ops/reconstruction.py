"""Grey reconstruction, and the multiscale filter built on it."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.checks import check_finite, exact_floats, grey_image
from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.padding import padded
from lesionfast.core.types import Field
from lesionfast.ops.morphology import disk, erode
from lesionfast_kernels import reconstruction as kernels

_MOST_SWEEPS = 24
_FLOOD_COST = 100  # Flooding a pixel costs about as much as sweeping this many.


def reconstruction(
    seed: ArrayLike, mask: ArrayLike, *, method: Literal["dilation", "erosion"] = "dilation"
) -> NDArray[Any]:
    """Spread a seed's values as far as a mask allows, 8-connected.

    The values equal those of `skimage.morphology.reconstruction`, in the inputs' common type. It
    takes O(n log n) at worst, and about O(n) on photographs.

    Parameters
    ----------
    seed, mask
        Finite 2-D images of one shape. The seed is nowhere above the mask for a dilation, and
        nowhere below it for an erosion.
    method
        A "dilation" raises the seed towards the mask, and an "erosion" lowers it.

    Returns
    -------
    ndarray
        The reconstruction, between the seed and the mask.

    Raises
    ------
    ImageError
        If the images differ in shape, are not finite, or lie on the wrong side of each other.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.reconstruction([[4, 0, 0, 0]], [[9, 7, 2, 8]]).tolist()
    [[4, 4, 2, 2]]
    """
    if method not in ("dilation", "erosion"):
        raise ParameterError(f"method must be 'dilation' or 'erosion', not {method!r}")
    start, limit = grey_image(seed, "seed"), grey_image(mask, "mask")
    if start.shape != limit.shape:
        raise ImageError(f"seed has shape {start.shape}, but mask {limit.shape}")
    check_finite(start, "seed")
    check_finite(limit, "mask")
    if (start > limit if method == "dilation" else start < limit).any():
        side = "above" if method == "dilation" else "below"
        raise ImageError(f"for a reconstruction by {method}, seed must not be {side} mask")
    floats = exact_floats(start, limit)
    sign = 1 if method == "dilation" else -1  # An erosion is the dilation of the negatives.
    marker, ceiling = (padded(image, 1, -sign * np.inf, floats) for image in (start, limit))
    if sign < 0:
        marker *= -1
        ceiling *= -1
    _raise_to(marker, ceiling)
    inner = marker[1:-1, 1:-1]
    return np.ascontiguousarray(inner if sign > 0 else 0 - inner, np.result_type(start, limit))


def multiscale_reconstruction(
    relief: Field, min_radius: int, max_num_iter: int, tolerance: float
) -> Field:
    """The maximum, over growing disks, of an opening and then a closing by reconstruction.

    From the second radius on, it stops once the mean change is below `tolerance`. The relief must
    not be negative.
    """
    opened = padded(relief, 1, -np.inf)
    highest = np.zeros_like(relief)
    total = 0.0
    for radius in range(min_radius, min_radius + max_num_iter):
        # Openings by growing disks only fall, so the last one can stand in for the relief.
        opened = _opened(opened, erode(relief, disk(radius)))
        inverted = padded(np.negative(opened[1:-1, 1:-1]), 1, -np.inf)
        closed = _opened(inverted, erode(inverted[1:-1, 1:-1], disk(radius)))[1:-1, 1:-1]
        np.maximum(highest, np.negative(closed, out=closed), out=highest)
        before = total
        total = float(highest.sum(dtype=np.float64))
        if radius > min_radius and total - before < tolerance * relief.size:
            break
        del inverted, closed
    return highest


def _opened(ceiling: Field, eroded: Field) -> Field:
    marker = padded(eroded, 1, -np.inf)
    _raise_to(marker, ceiling)
    return marker


def _raise_to(marker: NDArray[Any], ceiling: NDArray[Any]) -> None:
    element = marker.dtype.name
    for sweep in range(_MOST_SWEEPS):
        raised = kernels.sweep[element](marker, ceiling, sweep % 2 == 0)
        if sweep and raised * _FLOOD_COST < marker.size:
            break
    kernels.flood[element](marker, ceiling)
