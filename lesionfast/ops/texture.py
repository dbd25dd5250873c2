"""Dominant orientation-based texture histogram equalisation (DOTHE)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.checks import check_range
from lesionfast.core.padding import edged
from lesionfast.core.photo import Photo
from lesionfast.core.planes import like_image, luminance_of
from lesionfast.core.types import Grey, Mask, Planes
from lesionfast.ops.colour import look_up
from lesionfast_kernels import texture

_UNCHANGED = np.arange(256, dtype=np.uint8)
_ROUNDING = 1 + 1e-9  # A block right at the limit does not count.


def equalize_texture(
    image: ArrayLike,
    *,
    block_size: int = 5,
    dominance: float = 0.3,
    channel_axis: int | None = -1,
) -> NDArray[np.uint8]:
    """Equalise an image with the histogram of its oriented texture alone.

    A block counts if its luminance varies more than the median block's, and its gradients have a
    dominant orientation. Without such a block, nothing changes.

    Parameters
    ----------
    image
        Grey, RGB or RGBA, as uint8, uint16 or floats in [0, 1].
    block_size
        The blocks' side, in pixels.
    dominance
        What (s1 - s2) / (s1 + s2) must exceed, for the singular values of a block's gradients.
    channel_axis
        The colour axis of a three-dimensional image.

    Returns
    -------
    ndarray
        The equalised image, as uint8 in the input's layout.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion()
    >>> bool(lesionfast.equalize_texture(image).std() > image.std())
    True
    """
    check_range("block_size", block_size, 2, 255, whole=True)
    check_range("dominance", dominance, 0, 1)
    photo = Photo.from_array(image, channel_axis)
    table = _table(photo.luminance(), photo.valid, int(block_size), dominance)
    return like_image(look_up(table, photo.planes()), image, channel_axis)


def equalize_planes(
    planes: Planes, valid: Mask | None, side: int = 5, dominance: float = 0.3
) -> Planes:
    return look_up(_table(luminance_of(planes), valid, side, dominance), planes)


def _table(grey: Grey, valid: Mask | None, side: int, dominance: float) -> Grey:
    rows, columns = (size // side for size in grey.shape)
    covered = np.s_[: rows * side, : columns * side]
    whole = np.ones((rows, columns), bool)
    if valid is not None:
        whole &= valid[covered].reshape(rows, side, columns, side).all(axis=(1, 3))
    if not whole.any():
        return _UNCHANGED
    moments = np.empty((5, rows, columns), np.int64)
    texture.block_moments(edged(grey, 1), side, moments)
    total, squares, across, mixed, down = moments
    spread = side * side * squares - total * total
    # No value lies between the two middle ones, so the lower serves as the median.
    counted = spread[whole]
    middle = (counted.size - 1) // 2
    rough = whole & (spread > np.partition(counted, middle)[middle])
    # The squared singular values are (trace ± gap) / 2, so s1 > k s2 needs no more roots.
    trace = across + down
    gap = np.sqrt((across - down) ** 2.0 + 4.0 * mixed * mixed)
    dominant = rough & (gap * (1 + dominance**2) > 2 * dominance * trace * _ROUNDING)
    if not dominant.any():
        return _UNCHANGED
    sizes = np.cumsum(texture.count_in_blocks(grey, side, np.flatnonzero(dominant)))
    return np.asarray(255 * sizes / sizes[-1] + 0.5, np.uint8)
