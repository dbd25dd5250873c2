"""Two-dimensional Fourier transforms that pad, filter, crop and take moduli on the way."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.padding import aligned
from lesionfast.core.types import Field, Shape
from lesionfast_kernels import fourier
from lesionfast_kernels.intrinsics import LANES

Indices = NDArray[np.int64]
_RADICES = (4, 2, 3, 5)
_MULTIPLE_OF_ALL_FAST = (2 * 3 * 5) ** 16
_NO_GAINS = np.empty((0, 0, 0), np.float32)


def fast_length(least: int) -> int:
    """The first length from this one on whose prime factors are 2, 3 and 5."""
    return next(length for length in itertools.count(least) if _MULTIPLE_OF_ALL_FAST % length == 0)


def new_planes(count: int, shape: Shape) -> Field:
    """Planes with room for `shape` and a whole number of vectors a row. What is spare is zero."""
    width = _whole_vectors(shape[1])
    planes = aligned(count * shape[0] * width, np.float32).reshape(count, shape[0], width)
    planes[..., shape[1] :] = 0
    return planes


def _whole_vectors(count: int) -> int:
    """An odd number of them, or the rows of a column would all compete for one cache set."""
    vectors = math.ceil(count / LANES)
    return (vectors | 1) * LANES


class _Plan(NamedTuple):
    order: Indices
    radices: Indices
    turns: NDArray[np.complex64]


@functools.lru_cache(maxsize=32)
def _plan(length: int) -> _Plan:
    radices = []
    rest = length
    for radix in _RADICES:
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    order = np.arange(length).reshape(radices).T.ravel()
    turns = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)
    return _Plan(order, np.array(radices, np.int64), turns)


class Transform:
    """Sums of an image times exp(+2 pi i (j k / n + l m / o)), for many images of one size.

    Parameters
    ----------
    sources
        For each axis, the image's index at each of the transform's: a fast length of them.
    kept
        For each axis, the indices of the sums that are wanted.
    """

    def __init__(self, sources: tuple[Indices, Indices], kept: tuple[Indices, Indices]) -> None:
        self._passes = []
        for indices, wanted in zip(sources, kept, strict=True):
            order, radices, turns = _plan(len(indices))
            places = np.zeros(_whole_vectors(len(wanted)), np.int64)
            places[: len(wanted)] = wanted * fourier.ROW
            self._passes.append((indices[order], radices, turns, places))
        self._work = aligned(max(map(len, sources)) * fourier.ROW, np.float32)
        self._between = new_planes(2, (_whole_vectors(int(sources[1].max()) + 1), len(kept[0])))
        self._shape = _whole_vectors(len(kept[0])), len(kept[1])

    def new_output(self, planes: int) -> Field:
        """Two planes take the sums, and one their moduli. Both sides have room to spare."""
        return new_planes(planes, self._shape)

    def __call__(self, image: Field, output: Field, gains: Field = _NO_GAINS) -> Field:
        """The image, real or complex, and any complex gains are from `new_planes`."""
        if image.shape[2] != self._between.shape[1] or (gains.size and gains.shape != image.shape):
            raise ValueError("the planes do not fit this transform")
        fourier.transform_columns(image, gains, *self._passes[0], True, self._work, self._between)
        fourier.transform_columns(
            self._between, _NO_GAINS, *self._passes[1], False, self._work, output
        )
        return output
