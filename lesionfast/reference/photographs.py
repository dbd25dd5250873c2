"""Between a photograph's size and the size at which a method works."""

import numpy as np
from scipy import ndimage, sparse

from lesionfast.reference.stages import Array, stage
from lesionfast.reference.threshold import filtered


def gaussian(image: Array, sigma: float) -> Array:
    """Smoothing along the last two axes, out to three sigmas, with repeated edges."""
    return np.asarray(
        ndimage.gaussian_filter(image / 1.0, sigma, mode="nearest", truncate=3, axes=(-2, -1))
    )


def scaled_shape(shape: tuple[int, ...], long_side: int) -> tuple[int, ...]:
    return tuple(max(round(side * long_side / max(shape)), 1) for side in shape)


def shrink(rgb: Array, valid: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The planes and valid pixels at another size, with thin invalid strips bridged."""
    planes, valid = resize_valid(rgb, valid, shape)
    if valid.all():
        return planes, valid
    planes, valid = bridge_gaps(planes, valid)
    return np.floor(planes + 0.5).astype(np.uint8), valid


def resize(planes: Array, shape: tuple[int, ...]) -> Array:
    """The exact mean under each new pixel, halves rounded up."""

    def overlaps(new: int, old: int) -> sparse.csr_array:
        targets = np.arange(new + 1)[:, None] * old
        sources = np.arange(old + 1) * new
        lengths = np.minimum(targets[1:], sources[1:]) - np.maximum(targets[:-1], sources[:-1])
        return sparse.csr_array(lengths.clip(0))

    down, across = map(overlaps, shape, planes.shape[1:])
    sums = np.stack([down @ plane @ across.T for plane in planes])
    total = planes[0].size
    return np.asarray((2 * sums + total) // (2 * total), np.uint8)


@stage
def resize_valid(rgb: Array, valid: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The mean colour of the valid pixels under each new pixel, and whether most are valid."""
    planes = resize(np.moveaxis(rgb, -1, 0) * valid, shape)
    (cover,) = resize(255 * valid[None], shape)
    means = (planes * (255 / cover.clip(1)) + 0.5).clip(0, 255)
    return means.astype(np.uint8), cover > 127


@stage
def bridge_gaps(planes: Array, valid: Array) -> tuple[Array, Array]:
    """Fill invalid strips up to an eighth of the long side wide from their sides, unrounded."""
    radius = max(max(valid.shape) // 16, 1)
    closed = ndimage.grey_closing(valid, 2 * radius + 1, mode="nearest")
    means = gaussian(planes * valid, radius / 2) / gaussian(valid, radius / 2).clip(1e-30)
    return np.where(closed & ~valid, means, planes), closed


@stage
def stretch(field: Array, shape: tuple[int, ...]) -> Array:
    """Bilinear interpolation between aligned pixel centres."""
    factors = np.divide(shape, field.shape)
    return np.asarray(ndimage.zoom(field, factors, float, order=1, mode="nearest", grid_mode=True))


@stage
def largest_piece(mask: Array) -> Array:
    """The largest 8-connected piece, with its holes filled."""
    return filtered(mask, np.ones(mask.shape))
