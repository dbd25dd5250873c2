"""Where a network's maps lie in memory, as the tables that the convolution kernel follows."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.errors import ImageError
from lesionfast.core.padding import aligned
from lesionfast.core.types import Shape
from lesionfast.network.quantisation import INPUT_ZEROS
from lesionfast.network.unet import Layer
from lesionfast_kernels.convolution import Memory
from lesionfast_kernels.tiles import GROUP, LARGEST_TILE, STEP

_CACHE_LINE = 64
_MOST_BYTES = (1 << 31) - 1  # The tables hold 32-bit offsets.
_INPUT = ""  # The input map's name, which no layer has.


def round_up(count: int, unit: int) -> int:
    return math.ceil(count / unit) * unit


class Map(NamedTuple):
    """A layer's output within the buffer: channels last, with a border of one pixel."""

    start: int
    height: int
    width: int
    channels: int

    @property
    def row_bytes(self) -> int:
        return (self.width + 2) * self.channels

    @property
    def stop(self) -> int:
        return self.start + (self.height + 2) * self.row_bytes

    def offsets(self, stride: int, shift: int = 0) -> NDArray[np.int64]:
        """Where every so-manyth pixel lies, once moved down and right by `shift`."""
        rows = np.arange(0, self.height, stride) + shift + 1
        columns = np.arange(0, self.width, stride) + shift + 1
        return np.add.outer(self.start + rows * self.row_bytes, columns * self.channels).ravel()

    def steps(self, size: int) -> NDArray[np.int64]:
        """Where the steps of a square window lie, from its top left corner."""
        rows = np.arange(size) * self.row_bytes
        return np.add.outer(rows, np.arange(0, size * self.channels, STEP)).ravel()

    def within(self, buffer: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The map with its border, as a view of shape (rows, columns, channels)."""
        return buffer[self.start : self.stop].reshape(self.height + 2, -1, self.channels)


class Layout(NamedTuple):
    """The tables that `convolution.run_layers` describes, and the maps that they point into."""

    layers: NDArray[np.int64]
    pixels: NDArray[np.int32]
    steps: NDArray[np.int32]
    maps: dict[str, Map]
    #: Rows, columns and channels.
    head_shape: tuple[int, int, int]


def allocate(layout: Layout) -> Memory:
    """The memory for one pass at a time. Only the borders must stay as they are between passes."""
    maps = aligned(max(each.stop for each in layout.maps.values()), np.uint8)
    maps.fill(0)
    words = layout.maps[_INPUT].within(maps).view(np.int64)[..., 0]
    words[:] = INPUT_ZEROS.view(np.int64)
    # The kernel stores whole groups of channels, and the next pixel overwrites those too many.
    head = np.empty(math.prod(layout.head_shape) + GROUP, np.float32)
    return maps, words, head


@functools.lru_cache(maxsize=4)
def lay_out(layers: tuple[Layer, ...], shape: Shape) -> Layout:
    """The layout for an input of this height and width."""
    maps = _place_maps(layers, shape)
    rows, pixels, steps = [], [], []
    for layer, source in zip(layers, maps.values(), strict=True):
        windows = source.offsets(layer.stride, shift=-(layer.size // 2))
        skip = [0, 0]
        if layer is layers[-1]:
            targets = np.arange(windows.size) * layer.channels
        elif layer.skip:
            target = maps[layer.name]
            targets = target.offsets(stride=2)
            skip = [maps[layer.skip].start - target.start, target.row_bytes]
        else:
            targets = maps[layer.name].offsets(stride=1)
        entries = np.arange(windows.size + LARGEST_TILE)
        pixels.append(np.take([windows, targets], entries, axis=1, mode="clip"))
        steps.append(source.steps(layer.size))
        rows.append([windows.size, steps[-1].size, round_up(layer.channels, GROUP), *skip])
    head = layers[-1]
    return Layout(
        layers=np.array(rows, np.int64),
        pixels=np.hstack(pixels, dtype=np.int32),
        steps=np.hstack(steps, dtype=np.int32),
        maps=maps,
        head_shape=(source.height // head.stride, source.width // head.stride, head.channels),
    )


def _place_maps(layers: tuple[Layer, ...], shape: Shape) -> dict[str, Map]:
    """The input's map, and then every layer's but the head's."""
    unit = math.prod(layer.stride for layer in layers)
    last = Map(0, *shape, INPUT_ZEROS.size)
    maps = {_INPUT: last}
    for layer in layers[:-1]:
        last = maps[layer.name] = Map(
            start=round_up(last.stop, _CACHE_LINE),
            height=last.height // layer.stride * layer.upsampling,
            width=last.width // layer.stride * layer.upsampling,
            channels=round_up(layer.channels, GROUP),
        )
    if shape[0] % unit or shape[1] % unit or last.stop > _MOST_BYTES:
        raise ImageError(f"the network cannot take an input of shape {shape}")
    return maps
