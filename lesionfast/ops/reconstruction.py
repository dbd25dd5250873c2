"""Grey reconstruction, and the multiscale filter built on it."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lesionfast.core.checks import check_finite, exact_floats, grey_image
from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.padding import aligned
from lesionfast.core.types import Field
from lesionfast.ops.morphology import disk, erode_into
from lesionfast_kernels import reconstruction as kernels

_MOST_SWEEPS = 24
_FLOOD_COST = 80  # Flooding a pixel costs about as much as sweeping this many.
_INNER = np.s_[1:-1, 1:-1]
_LOWEST = np.iinfo(np.int32).min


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
    marker, ceiling = (_framed(start.shape, floats, -np.inf) for _ in range(2))
    integers = f"int{8 * marker.itemsize}"
    for image, work in ((start, marker), (limit, ceiling)):
        np.multiply(image, sign, out=work[_INNER], dtype=floats, casting="unsafe")
        kernels.reorder[integers](work.ravel().view(integers))
    _raise_to(marker.view(integers), ceiling.view(integers))
    kernels.reorder[integers](marker.ravel().view(integers))
    inner = marker[_INNER]
    return np.ascontiguousarray(inner if sign > 0 else 0 - inner, np.result_type(start, limit))


def multiscale_reconstruction(
    relief: Field, min_radius: int, max_num_iter: int, tolerance: float
) -> Field:
    """The maximum, over growing disks, of an opening and then a closing by reconstruction.

    From the second radius on, it stops once the mean change is below `tolerance`. The relief must
    not be negative.
    """
    levels = np.abs(relief).view(np.int32)  # Without a sign, the bits are in the floats' order.
    opened, marker, inverted = (_framed(relief.shape, np.int32, _LOWEST) for _ in range(3))
    opened[_INNER] = levels
    highest = np.zeros(relief.shape, np.float32)
    for radius in range(min_radius, min_radius + max_num_iter):
        erode_into(marker[_INNER], levels, disk(radius))
        _raise_to(marker, opened)  # Openings only fall, so the last can stand in for the relief.
        opened, marker = marker, opened

        np.negative(opened, out=inverted)  # The frame wraps round to itself.
        erode_into(marker[_INNER], inverted[_INNER], disk(radius))
        _raise_to(marker, inverted)
        rise = kernels.keep_highest(marker, highest)
        if radius > min_radius and rise < tolerance * relief.size:
            break
    return highest


def _framed(shape: tuple[int, ...], dtype: DTypeLike, fill: float) -> NDArray[Any]:
    """An empty image within a frame of one pixel."""
    height, width = shape[0] + 2, shape[1] + 2
    image = aligned(height * width, dtype).reshape(height, width)
    image[:: height - 1] = image[:, :: width - 1] = fill
    return image


def _raise_to(marker: NDArray[Any], ceiling: NDArray[Any]) -> None:
    element = f"int{8 * marker.itemsize}"
    for sweep in range(_MOST_SWEEPS):
        raised = kernels.sweep[element](marker, ceiling, sweep % 2 == 0)
        if sweep and raised * _FLOOD_COST < marker.size:
            break
    kernels.flood[element](marker, ceiling)
