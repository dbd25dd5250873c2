"""An input image, whatever its type and layout, as bands of 8-bit RGB rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.errors import ImageError
from lesionfast.core.types import Box, Grey, Mask, Planes, Rgb, Shape
from lesionfast_kernels import colour, histogram, resample

MAX_PIXELS = 150_000_000
MAX_SIDE = 32_000
_BAND_PIXELS = 1 << 17  # A band stays in the processor's cache from conversion to use.
_FLOAT_SLACK = 1e-3  # Resizing and colour conversion overshoot [0, 1] by rounding.

# glibc returns freed memory to the system, and every image would then fault its pages in again,
# unless the process has once freed a larger block. This one is never touched, so it costs nothing.
np.empty(30 << 20, np.uint8)

RGB, GREY = (0, 1, 2), (0, 0, 0)


class Rows(NamedTuple):
    #: From a start and a stop to that C-contiguous (rows, columns, channels) band.
    read: Callable[[int, int], NDArray[np.uint8]]
    #: Which of its channels are red, green and blue.
    colours: tuple[int, ...] = RGB
    #: How many of the photograph's pixels each of its own is wide.
    cell: int = 1
    #: Where they begin in the photograph, if they are only a part of it.
    origin: tuple[int, int] = (0, 0)
    #: Whether reading copies nothing, so that one band may hold all the rows.
    is_view: bool = False


@dataclass(frozen=True)
class Photo:
    """Rows are converted as they are needed, so that no second full-size copy is ever made."""

    shape: Shape
    #: From the greatest reduction that will do, and the window that is needed, to rows that serve.
    #: Only some sources, such as JPEGs, are quicker to read when reduced or in part.
    source: Callable[[int, Box], Rows]
    valid: Mask | None = None
    orientation: int = 1
    #: Where this photo begins within the rows that it reads.
    origin: tuple[int, int] = (0, 0)

    @classmethod
    def from_array(cls, image: ArrayLike, channel_axis: int | None = -1) -> Self:
        """Accept grey, grey and alpha, RGB or RGBA, as uint8, uint16, bool or floats in [0, 1]."""
        pixels = channels_last(image, channel_axis)
        photo = cls.from_channels(pixels, RGB)
        if pixels.shape[2] in (2, 4):
            _check_range(pixels[..., -1])
            return photo.restricted(pixels[..., -1] > 0)
        return photo

    @classmethod
    def from_channels(cls, pixels: NDArray[Any], colours: tuple[int, ...]) -> Self:
        """From `channels_last` pixels. Unless they are grey, `colours` are red, green and blue."""
        channels = pixels.shape[2]
        if channels > 4:
            raise ImageError(
                f"an image has 1 to 4 channels, but this one has {channels}; "
                "channels first need channel_axis=0"
            )
        if channels < 3:
            pixels = pixels[..., :1]
            colours = GREY
        elif pixels.strides[2] < 0:  # A reversed view is read as it lies in memory.
            pixels = pixels[..., ::-1]
            colours = tuple(channels - 1 - each for each in colours)
        if pixels.dtype.type is np.uint8 and pixels.flags.c_contiguous:
            rows = Rows(lambda start, stop: pixels[start:stop], colours, is_view=True)
        else:
            bits = _bits_used(pixels, colours)
            rows = Rows(lambda start, stop: _packed(as_levels(pixels[start:stop], bits)), colours)
        return cls(pixels.shape[:2], lambda *_: rows)

    def restricted(self, valid: ArrayLike | None) -> Self:
        """This photo with only those of its valid pixels that are true in `valid`."""
        if valid is None:
            return self
        mask = as_mask(valid, "valid", self.shape)
        if mask.all():
            return self
        return replace(self, valid=mask if self.valid is None else mask & self.valid)

    def in_memory(self) -> Self:
        """Decoded in full, here and now."""
        pixels = self.from_array(self.rows(0, self.shape[0]))
        return replace(pixels, valid=self.valid, orientation=self.orientation)

    def cropped(self, box: Box) -> Self:
        top, left, bottom, right = box
        valid = None if self.valid is None else self.valid[top:bottom, left:right]
        origin = self.origin[0] + top, self.origin[1] + left
        return replace(self, shape=(bottom - top, right - left), valid=valid, origin=origin)

    @property
    def window(self) -> Box:
        """Which of its source's pixels this photo shows."""
        top, left = self.origin
        return top, left, top + self.shape[0], left + self.shape[1]

    def check(self) -> None:
        """Raise `ImageError` if the pixels cannot be read, at the least cost."""
        self.source(MAX_SIDE, self.window)

    def rows(self, start: int, stop: int) -> Rgb:
        """C-contiguous rows. Invalid pixels are black, so what they held changes nothing."""
        rows = self.source(1, self.window)
        top, left = self._within(rows)
        band = rows.read(top + start, top + stop)[:, left : left + self.shape[1]]
        is_rgb = rows.colours == RGB and band.shape[2] == 3
        band = _packed(band, None if is_rgb else rows.colours)
        return band if self.valid is None else band * self.valid[start:stop, :, None]

    def _within(self, rows: Rows) -> tuple[int, int]:
        """Where this photo begins within some rows of its source."""
        return self.origin[0] - rows.origin[0], self.origin[1] - rows.origin[1]

    def planes(self) -> Planes:
        planes = np.empty((3, *self.shape), np.uint8)
        for start, stop in self.bands():
            colour.split(
                self.rows(start, stop).ravel(), *(plane[start:stop].ravel() for plane in planes)
            )
        return planes

    def luminance(self) -> Grey:
        """round(0.299 R + 0.587 G + 0.114 B), halves up."""
        grey = np.empty(self.shape, np.uint8)
        for start, stop in self.bands():
            histogram.luminance(self.rows(start, stop).ravel(), grey[start:stop].ravel())
        return grey

    def mean_colours(self, shape: Shape) -> Planes:
        """The mean colour under each new pixel, whether valid or not.

        A JPEG is read at the smallest scale that has a pixel for each new one.
        """
        most = min(self.shape[0] // shape[0], self.shape[1] // shape[1])
        rows = self.source(most, self.window)
        return self._averaged(rows, shape, self._within(rows))

    def resized(self, shape: Shape) -> tuple[Planes, Mask]:
        """The mean colour of the valid pixels under each new pixel, and whether most are valid."""
        valid = self.valid
        if valid is None:
            return self.mean_colours(shape), np.ones(shape, bool)
        planes = self._averaged(Rows(self.rows), shape)
        (cover,) = self._averaged(
            Rows(lambda start, stop: valid[start:stop, :, None] * np.uint8(255), (0,)), shape
        )
        planes = np.minimum(planes * (255 / np.maximum(cover, 1)) + 0.5, 255).astype(np.uint8)
        return planes, cover > 127

    def bands(self, rows: int | None = None, cell: int = 1) -> Iterator[tuple[int, int]]:
        """Cache-sized ranges of rows, of this photo or of a resized one with `rows` rows."""
        rows = rows or self.shape[0]
        step = max(_BAND_PIXELS * cell * cell * rows // (self.shape[0] * self.shape[1]), 1)
        return ((start, min(start + step, rows)) for start in range(0, rows, step))

    def _averaged(self, rows: Rows, shape: Shape, origin: tuple[int, int] = (0, 0)) -> Planes:
        planes = np.empty((len(rows.colours), *shape), np.uint8)
        red, green, blue = rows.colours if len(planes) == len(RGB) else GREY
        colours = red, green, blue
        window = origin + self.shape
        row_height = rows.cell * shape[0]
        for wanted in [(0, shape[0])] if rows.is_view else self.bands(shape[0], rows.cell):
            top = (origin[0] * shape[0] + wanted[0] * self.shape[0]) // row_height
            bottom = -(-(origin[0] * shape[0] + wanted[1] * self.shape[0]) // row_height)
            band = rows.read(top, bottom)
            resample.average_areas(band, top, rows.cell, window, colours, wanted, planes)
        return planes


def _bits_used(pixels: NDArray[Any], colours: tuple[int, ...]) -> int:
    """Cameras put 8, 10 or 12 bits into 16, and such an image would otherwise be all but black."""
    if pixels.dtype.kind in "bf" or pixels.dtype.str[1:] == "u1":
        return 16
    if pixels.dtype.str[1:] != "u2":
        raise ImageError(f"pixels must be uint8, uint16 or floats in [0, 1], not {pixels.dtype}")
    brightest = max(int(pixels[..., each].max()) for each in set(colours))
    return next(each for each in (8, 10, 12, 16) if brightest < 1 << each)


def check_size(height: int, width: int) -> None:
    if not height * width:
        raise ImageError(f"the image is empty: {width}x{height} pixels")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise ImageError(
            f"the image is too large: {width}x{height} pixels, where the limits are "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} pixels a side"
        )


def scaled_shape(shape: Shape, long_side: int) -> Shape:
    height, width = (max(round(side * long_side / max(shape)), 1) for side in shape)
    return height, width


def bounded_shape(shape: Shape, long_side: int | None) -> Shape:
    return scaled_shape(shape, long_side) if long_side and long_side < max(shape) else shape


def channels_last(image: ArrayLike, channel_axis: int | None) -> NDArray[Any]:
    """A (height, width, channels) view of a two- or three-dimensional image of acceptable size."""
    try:
        pixels = np.asarray(image.detach() if hasattr(image, "detach") else image)
    except (TypeError, ValueError) as error:  # A tensor on a GPU is never copied in silence.
        raise ImageError(f"cannot read this {type(image).__name__} as an array: {error}") from error
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    elif pixels.ndim == 3 and channel_axis in range(-3, 3):
        if channel_axis not in (-1, 2):  # Moving an axis is slow, even to where it is.
            pixels = np.moveaxis(pixels, channel_axis or 0, -1)
    else:
        raise ImageError(
            "an image has two dimensions, or three with a channel_axis, but this "
            f"{type(image).__name__} has shape {pixels.shape} and channel_axis={channel_axis}"
        )
    check_size(*pixels.shape[:2])
    if not pixels.shape[2]:
        raise ImageError("the image has no channels")
    return pixels


def as_mask(values: ArrayLike, name: str, shape: Shape | None = None) -> Mask:
    """A C-contiguous boolean image, true where `values` is not zero."""
    array = np.asarray(values)
    if array.ndim != 2 or array.shape != (shape or array.shape):
        raise ImageError(f"{name} has shape {array.shape}, not {shape or '(height, width)'}")
    check_size(*array.shape)
    if array.dtype.kind not in "buif" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise ImageError(f"{name} must hold booleans or numbers, without NaN")
    # A comparison, since Pillow's boolean arrays hold 255 for true and kernels read the bytes.
    numbers = array.view(np.uint8) if array.dtype.kind == "b" else array
    return np.not_equal(numbers, 0, order="C")


def _check_range(values: NDArray[Any]) -> None:
    if values.dtype.kind == "f":
        check_extremes(values.min(), values.max())


def check_extremes(least: float, most: float) -> None:
    if not np.isfinite(least) or not np.isfinite(most):
        raise ImageError("the image holds NaN or infinite values")
    if least < -_FLOAT_SLACK or most > 1 + _FLOAT_SLACK:
        raise ImageError(
            f"floats must lie in [0, 1], but the image holds {least if least < 0 else most:g}; "
            "divide values of 0 to 255 by 255, and undo any normalisation"
        )


def as_levels(band: NDArray[Any], bits: int = 16) -> Grey:
    """Values of any accepted type, from 0 to 255."""
    _check_range(band)
    if band.dtype.kind == "f":
        band = (band * np.float32(255) + np.float32(0.5)).astype(np.uint8)
    elif band.dtype.kind == "b":
        band = np.where(band, np.uint8(255), np.uint8(0))
    elif band.dtype.itemsize == 2:
        band = (band >> bits - 8).astype(np.uint8)  # As Pillow reads 16-bit colour files.
    return band


def _packed(band: NDArray[np.uint8], channels: tuple[int, ...] | None = None) -> NDArray[np.uint8]:
    """C-contiguous, with the given channels or all."""
    if channels is None and band.strides[1:] == (band.shape[2], 1):
        return np.ascontiguousarray(band)
    channels = channels or tuple(range(band.shape[2]))
    packed = np.empty((*band.shape[:2], len(channels)), np.uint8)
    for place, channel in enumerate(channels):  # NumPy is slow over a short innermost axis.
        packed[..., place] = band[..., channel]
    return packed
