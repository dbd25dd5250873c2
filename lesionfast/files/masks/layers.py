"""A mask file's pixels in one form, whichever mode the file has."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Grey
from lesionfast.files.pixels import Picture

WHITE = 255
#: Lossy compression leaves flat areas within this many levels of their value.
NOISE = 16


@dataclass(frozen=True)
class Layer:
    """Pixels as the file numbers them, and as they look."""

    #: (height, width) grey levels or palette indices, or (height, width, 3) colours.
    values: NDArray[Any]
    #: (256, 3) colours, if the values are indices.
    palette: NDArray[np.uint8] | None = None
    #: None if all pixels are equally opaque.
    alpha: Grey | None = None

    @classmethod
    def from_picture(cls, picture: Picture) -> Self:
        """The layer of a decoded file."""
        image = picture.pixels
        if isinstance(image, np.ndarray):
            return cls._from_array(image)
        if image.mode == "P":
            indices = np.asarray(image)
            palette = np.zeros((256, 3), np.uint8)
            entries = np.reshape(image.getpalette() or [], (-1, 3))
            palette[: len(entries)] = entries
            alpha = None
            if image.has_transparency_data:
                alpha = _if_telling(np.asarray(image.convert("RGBA").getchannel("A")))
            return cls(indices, palette, alpha)
        if image.mode.startswith(("I", "F")):
            return cls._from_array(np.asarray(image))
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        if image.has_transparency_data:
            mode += "A"
        return cls._from_array(np.asarray(image if image.mode == mode else image.convert(mode)))

    @classmethod
    def _from_array(cls, pixels: NDArray[Any]) -> Self:
        pixels = np.atleast_3d(np.nan_to_num(pixels) if pixels.dtype.kind == "f" else pixels)
        alpha = None
        if pixels.shape[2] in (2, 4):
            alpha = _if_telling(_as_bytes(pixels[..., -1]))
            pixels = pixels[..., :-1]
        first, *others = np.moveaxis(pixels, -1, 0)
        if all(np.array_equal(first, other) for other in others):
            return cls(np.ascontiguousarray(first), None, alpha)
        return cls(pixels, None, alpha)

    @cached_property
    def channels(self) -> list[Grey]:
        """One plane of grey or three of colour, from 0 to 255, without regard to alpha."""
        if self.palette is None:
            planes = np.moveaxis(np.atleast_3d(_as_bytes(self.values)), -1, 0)
            return [np.ascontiguousarray(plane) for plane in planes]
        used = self.palette[self.used_indices]
        if len(used) > 1 and (used == used[0]).all():  # Labels, saved without colours.
            return [self.values]
        is_grey = (used == used[:, :1]).all()
        return [column[self.values] for column in self.palette.T[: 1 if is_grey else 3]]

    @cached_property
    def used_indices(self) -> NDArray[np.intp]:
        """The values that occur, if they are a palette's indices."""
        return np.flatnonzero(histogram(self.values))

    @cached_property
    def on_black(self) -> list[Grey]:
        """The channels as they look over black, but for black paint alone, which is white."""
        if self.alpha is None:
            return self.channels
        alpha = self.alpha.astype(np.uint16)
        shown = [
            ((plane * alpha + WHITE // 2) // WHITE).astype(np.uint8) for plane in self.channels
        ]
        is_black_paint = max(plane.max() for plane in shown) <= NOISE
        return [self.alpha] if is_black_paint else shown

    def sampled(self, side: int) -> Self:
        """Evenly spaced pixels, at least `side` of them along the longer side if it has so many."""
        step = max(max(self.values.shape[:2]) // side, 1)
        alpha = None if self.alpha is None else self.alpha[::step, ::step]
        return type(self)(self.values[::step, ::step], self.palette, alpha)


def runs(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The value and the length of each run of equal pixels. A mask has few."""
    flat = values.ravel()
    is_start = np.ones(flat.size, bool)
    is_start[1:] = flat[1:] != flat[:-1]
    starts = np.flatnonzero(is_start)
    return flat[starts], np.diff(starts, append=flat.size)


def histogram(levels: Grey) -> NDArray[np.int64]:
    """How many pixels have each of the 256 levels."""
    values, lengths = runs(levels)
    return np.bincount(values, lengths, 256).astype(np.int64)


def _if_telling(alpha: Grey) -> Grey | None:
    is_even = alpha.min() == alpha.max() != 0
    return None if is_even else alpha


def white_level(values: NDArray[Any]) -> float:
    """The least of the usual ranges, from one bit to sixteen, that holds some values."""
    brightest = float(values.max())
    return next((each for each in (1, 255, 1023, 4095, 65535) if brightest <= each), brightest)


def _as_bytes(values: NDArray[Any]) -> Grey:
    """Values of any type from 0 to 255. Labels keep their numbers, and over half is over 128."""
    if values.dtype == np.uint8:
        return values
    white = white_level(values)
    if white == 1 and values.dtype.kind == "f":
        scaled = np.where(values > 0.5, np.maximum(values * WHITE, 129), values * WHITE)
    elif white <= WHITE:
        scaled = values
    else:
        scaled = values * np.float32(WHITE / white)
    return np.rint(np.clip(scaled, 0, WHITE)).astype(np.uint8)  # type: ignore[no-any-return]
