"""Stacks of feature maps, each kept no finer than its content needs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.checks import check_finite, check_range
from lesionfast.core.errors import ImageError
from lesionfast.core.photo import channels_last
from lesionfast.core.types import Field, Shape
from lesionfast.ops.filters import blur
from lesionfast_kernels import features

MAX_CHANNELS = 1024


class Group(NamedTuple):
    """Some channels of `Features`, which share a grid.

    Attributes
    ----------
    step
        The distance between samples, in pixels: a power of two.
    maps
        (channels, rows, columns) samples, the first on the image's first pixel.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> features = lesionfast.gabor_bank(draw_lesion(shape=(64, 64)).image)
    >>> [group.step for group in features.groups]
    [2, 4, 8]
    """

    step: int
    maps: Field


def grid_shape(shape: Shape, step: int) -> Shape:
    """How many samples cover an image, the last on or beyond its last pixel."""
    return (shape[0] + step - 2) // step + 1, (shape[1] + step - 2) // step + 1


@dataclass(frozen=True, eq=False)
class Features:
    """Channels over an image, each on a grid no finer than it needs, and bilinear in between.

    `len` gives the number of channels, and ``+`` joins two stacks.

    Attributes
    ----------
    shape
        The image's height and width.
    groups
        The channels, in groups that share a grid.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion(shape=(48, 64))
    >>> features = lesionfast.Features.from_array(image) + lesionfast.gabor_bank(image)
    >>> len(features)
    48
    >>> features.at([10, 20], [30, 40]).shape
    (48, 2)
    """

    shape: Shape
    groups: tuple[Group, ...]

    def __post_init__(self) -> None:
        for step, maps in self.groups:
            is_power_of_two = step > 0 and not step & (step - 1)
            if not is_power_of_two or maps.shape[1:] != grid_shape(self.shape, step):
                raise ImageError(f"features of shape {maps.shape} do not cover {self.shape} pixels")

    @classmethod
    def from_array(cls, stack: ArrayLike, *, channel_axis: int | None = -1) -> Self:
        """Take a stack of channels at full size.

        Parameters
        ----------
        stack
            A 2-D or 3-D array of finite numbers, with at most 1,024 channels.
        channel_axis
            The channels' axis of a three-dimensional stack.

        Returns
        -------
        Features
            The same values, in single precision.
        """
        channels = np.moveaxis(channels_last(stack, channel_axis), -1, 0)
        if channels.dtype.kind not in "buif" or len(channels) > MAX_CHANNELS:
            raise ImageError(f"features must be at most {MAX_CHANNELS} channels of real numbers")
        with np.errstate(over="ignore"):
            maps = np.ascontiguousarray(channels, np.float32)
        if channels.dtype.kind == "f":
            check_finite(maps, "features")
        return cls(maps.shape[1:], (Group(1, maps),))

    def __len__(self) -> int:
        return sum(len(group.maps) for group in self.groups)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.shape, self.groups + other.groups)

    def at(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
        """Read every channel at some pixels.

        Parameters
        ----------
        rows, columns
            Whole coordinates within the image, which are broadcast against each other.

        Returns
        -------
        ndarray
            (channels, points) values.
        """
        pixels = np.array(np.broadcast_arrays(rows, columns), np.int64).reshape(2, -1)
        if ((pixels < 0) | (pixels >= np.array(self.shape)[:, None])).any():
            raise ImageError("rows and columns must lie within the image")
        values = np.empty((len(self), pixels.shape[1]))
        first = 0
        for step, maps in self.groups:
            features.sample(maps, step, pixels[0], pixels[1], values[first : first + len(maps)])
            first += len(maps)
        return values

    def project(self, weights: ArrayLike) -> Field:
        """The weighted sum of the channels at full size. Each group is summed at its own size.

        Parameters
        ----------
        weights
            A number per channel.

        Returns
        -------
        ndarray
            (height, width) float32.
        """
        counts = np.cumsum([len(group.maps) for group in self.groups])
        shares = np.split(np.array(weights, np.float32).reshape(len(self)), counts[:-1])
        step = max(group.step for group in self.groups)
        total = np.zeros(grid_shape(self.shape, step), np.float32)
        while True:
            for group, share in zip(self.groups, shares, strict=True):
                if group.step == step and share.any():
                    features.accumulate(group.maps, share, total)
            if step == 1:
                return total
            step //= 2
            finer = np.empty(grid_shape(self.shape, step), np.float32)
            features.double(total, finer)
            total = finer

    def to_array(self) -> Field:
        """All channels at full size, as (height, width, channels)."""
        return np.stack([self.project(weights) for weights in np.eye(len(self))], axis=-1)

    def pooled(self, sigma: float) -> Self:
        """The square roots of moduli, smoothed: closer to Gaussian classes, as LDA assumes.

        Parameters
        ----------
        sigma
            The Gaussian's sigma, in pixels of the image, from 0 to 100.

        Returns
        -------
        Features
            New channels on the same grids.
        """
        check_range("sigma", sigma, 0, 100)
        groups = [
            Group(step, np.stack([blur(each, sigma / step) for each in np.sqrt(np.abs(maps))]))
            for step, maps in self.groups
        ]
        return type(self)(self.shape, tuple(groups))
