"""Smoothing and distance."""

import functools

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Field, Mask, Planes
from lesionfast_kernels import distance, smoothing

_LEAST_SIGMA = 1e-3  # It smooths nothing, and spares a division by zero.


@functools.lru_cache(maxsize=32)
def gaussian_taps(sigma: float, radius: int | None = None) -> NDArray[np.float32]:
    """A Gaussian from its centre out, to three sigmas by default, that sums to one in all."""
    if radius is None:
        radius = int(3 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(radius + 1) / max(sigma, _LEAST_SIGMA)) ** 2)
    taps = np.asarray(taps / (2 * taps.sum() - 1), np.float32)
    taps.flags.writeable = False
    return taps


def blur(field: Field, sigma: float) -> Field:
    """Gaussian smoothing with repeated edges."""
    output = np.empty_like(field)
    smoothing.smooth(field, gaussian_taps(sigma), output)
    return output


def blur_planes(planes: Planes, sigma: float, radius: int) -> Planes:
    """Gaussian smoothing with a kernel of `radius`, rounded to whole levels."""
    taps = gaussian_taps(sigma, radius)
    output = np.empty_like(planes)
    smooth = np.empty(planes.shape[1:], np.float32)
    for plane, rounded in zip(planes, output, strict=True):
        smoothing.smooth(plane.astype(np.float32), taps, smooth)
        np.add(smooth, np.float32(0.5), out=rounded, casting="unsafe")
    return output


def distance_to(mask: Mask, reach: int) -> Field:
    """Euclidean distance to the nearest true pixel, but at most `reach`."""
    distances = np.empty(mask.shape, np.float32)
    distance.distance_to(mask, reach, distances)
    return distances
