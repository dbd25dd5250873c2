"""Gabor filters of the finest scale, short enough that a window needs no FFT."""

import functools

import numpy as np

from lesionfast.core.types import Field
from lesionfast.ops.features import Features, Group, grid_shape
from lesionfast_kernels import short_filters

_ORIENTATIONS = 4
_CYCLES_A_PIXEL = 0.375
_SIGMA = 1.35
_RADIUS = 3
_STEP = 2


def fine_texture(image: Field) -> Features:
    """A channel of moduli per orientation."""
    moduli = np.empty((_ORIENTATIONS, *grid_shape(image.shape, _STEP)), np.float32)
    short_filters.halved_moduli(image, *_filters(), moduli)
    return Features(image.shape, (Group(_STEP, moduli),))


@functools.cache
def _filters() -> tuple[Field, Field]:
    """The real and the imaginary parts, which do not respond to a constant."""
    down, across = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]
    envelope = np.exp(-(down**2 + across**2) / (2 * _SIGMA**2))
    envelope /= envelope.sum()
    angles = np.pi * np.arange(_ORIENTATIONS)[:, None, None] / _ORIENTATIONS
    waves = np.exp(2j * np.pi * _CYCLES_A_PIXEL * (down * np.sin(angles) + across * np.cos(angles)))
    filters = envelope * (waves - (envelope * waves).sum(axis=(1, 2), keepdims=True))
    return filters.real.astype(np.float32), filters.imag.astype(np.float32)
