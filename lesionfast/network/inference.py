"""Running the network on 16-bit integers, which do twice the products a cycle that floats do."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.errors import ImageError
from lesionfast.core.padding import aligned
from lesionfast.core.types import Field, Shape
from lesionfast.network.unet import (
    CEILING,
    HEAD,
    LAYERS,
    NORM_EPSILON,
    NORM_PARTS,
    SIDE_UNIT,
    Layer,
)
from lesionfast_kernels import convolution
from lesionfast_kernels.convolution import TILE
from lesionfast_kernels.intrinsics import LANES

#: The integer that stands for 1.
_ONE = 1024
_MOST = int(CEILING * _ONE)
_INT16_MAX = 32767
_LARGEST_SUM = 2e9  # A little below what 32 bits hold, for the rounding of the weights.
_INPUT_CHANNELS = 4  # Values are read in pairs.
_CACHE_LINE = 32  # In 16-bit values. Every map begins on one.
#: The buffer begins with so many zeros, which the layers without a skip connection add.
_LEADING_ZEROS = 256
_MOST_PIXELS = 1 << 25  # The offsets into the buffer must fit 32 bits.


def _round_up(count: int, unit: int) -> int:
    return count + -count % unit


class _Map(NamedTuple):
    """Where a layer's output lies in the buffer: channels last, with a border of one pixel."""

    start: int
    height: int
    width: int
    channels: int

    @property
    def size(self) -> int:
        return (self.height + 2) * self.row_stride

    @property
    def row_stride(self) -> int:
        return (self.width + 2) * self.channels

    @property
    def stop(self) -> int:
        return self.start + _round_up(self.size, _CACHE_LINE)

    def offsets(self, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(self.start + (rows + 1) * self.row_stride + (columns + 1) * self.channels)

    def view(self, buffer: NDArray[np.int16]) -> NDArray[np.int16]:
        bordered = buffer[self.start : self.start + self.size]
        return bordered.reshape(self.height + 2, self.width + 2, self.channels)[1:-1, 1:-1]


class _Plan(NamedTuple):
    """The tables that `convolution.run_layers` follows, for one size of input."""

    layers: NDArray[np.int64]
    pixels: NDArray[np.int32]
    maps: dict[str, _Map]
    spare_buffers: list[NDArray[np.int16]]

    def new_buffer(self) -> NDArray[np.int16]:
        buffer = aligned(self.maps[HEAD.name].stop, np.int16)
        buffer.fill(0)
        return buffer


@functools.lru_cache(maxsize=4)
def _plan(shape: Shape) -> _Plan:
    if shape[0] % SIDE_UNIT or shape[1] % SIDE_UNIT or shape[0] * shape[1] > _MOST_PIXELS:
        raise ImageError(f"the network cannot take an input of shape {shape}")
    source = _Map(_LEADING_ZEROS, *shape, _INPUT_CHANNELS)
    maps = {"input": source}
    layers = []
    pixels = []
    for layer in LAYERS:
        height = source.height * layer.upsampling // layer.stride
        width = source.width * layer.upsampling // layer.stride
        target = _Map(source.stop, height, width, _round_up(layer.channels, LANES))
        table = _pixel_table(layer, source, maps[layer.skip] if layer.skip else None, target)
        row_values = layer.size * source.channels
        limits = (-_INT16_MAX, _INT16_MAX) if layer is HEAD else (0, _MOST)
        layers.append(
            [table.shape[1], target.channels, layer.size, row_values, source.row_stride, *limits]
        )
        pixels.append(table)
        maps[layer.name] = target
        source = target
    return _Plan(np.array(layers, np.int64), np.hstack(pixels), maps, [])


def _pixel_table(layer: Layer, source: _Map, skip: _Map | None, target: _Map) -> NDArray[np.int32]:
    """Per output pixel, the offsets of its input window, of the values to add, and of itself."""
    count = target.height * target.width
    indices = np.arange(_round_up(count, TILE)).clip(max=count - 1)  # The last one fills its tile.
    rows, columns = np.divmod(indices, target.width)
    tops = rows * layer.stride // layer.upsampling - layer.size // 2
    lefts = columns * layer.stride // layer.upsampling - layer.size // 2
    addends = np.zeros_like(rows) if skip is None else skip.offsets(rows, columns)
    return np.array([source.offsets(tops, lefts), addends, target.offsets(rows, columns)], np.int32)


class Network:
    """A set of weights, folded and rounded for the kernel. It may be shared between threads."""

    def __init__(self, arrays: Mapping[str, Field]) -> None:
        layers = [_quantise(*_fold(layer, arrays)) for layer in LAYERS]
        weights, biases, scales = (np.concatenate(part) for part in zip(*layers, strict=True))
        self._weights = aligned(weights.size, np.int32)
        self._weights[:] = weights
        self._biases = biases
        self._scales = scales

    def logits(self, inputs: Field) -> Field:
        """(n, height, width) logits of (n, 3, height, width) normalised images."""
        count, _, height, width = inputs.shape
        plan = _plan((height, width))
        logits = np.empty((count, height, width), np.float32)
        try:  # Taking a buffer is atomic, and only its borders need to be zero.
            buffer = plan.spare_buffers.pop()
        except IndexError:
            buffer = plan.new_buffer()
        for image, output in zip(inputs, logits, strict=True):
            self._run(image, plan, buffer)
            convolution.unshuffle(buffer[plan.maps[HEAD.name].start :], _ONE, output)
        plan.spare_buffers.append(buffer)
        return logits

    def feature_maps(self, image: Field, names: list[str]) -> list[Field]:
        """Some layers' (channels, rows, columns) outputs for one normalised image."""
        plan = _plan(image.shape[1:])
        buffer = plan.new_buffer()
        self._run(image, plan, buffer)
        views = (np.moveaxis(plan.maps[name].view(buffer), -1, 0) for name in names)
        return [np.multiply(view, 1 / _ONE, dtype=np.float32, order="C") for view in views]

    def _run(self, image: Field, plan: _Plan, buffer: NDArray[np.int16]) -> None:
        input_map = buffer[plan.maps["input"].start :]
        convolution.load_input(np.ascontiguousarray(image), _ONE, _MOST, input_map)
        convolution.run_layers(
            plan.layers, plan.pixels, self._weights, self._biases, self._scales, buffer
        )


def _fold(layer: Layer, arrays: Mapping[str, Field]) -> tuple[Field, Field]:
    """The weights and biases of the convolution that equals a layer with its normalisation."""
    weight = arrays[f"{layer.name}.conv.weight"]
    if layer is HEAD:
        return weight, arrays[f"{layer.name}.conv.bias"]
    gain, bias, mean, variance = (arrays[f"{layer.name}.norm.{part}"] for part in NORM_PARTS)
    gain = gain / np.sqrt(variance + NORM_EPSILON)
    return weight * gain[:, None, None, None], bias - gain * mean


def _quantise(weight: Field, bias: Field) -> tuple[NDArray[np.int32], NDArray[np.int32], Field]:
    """A layer's weights in pairs, its biases, and the scale of each output channel's sums.

    Each channel is rounded as finely as 16 bits, and sums that cannot overflow, allow.
    """
    outputs, inputs, size, _ = weight.shape
    padded = np.zeros((_round_up(outputs, LANES), size, size, _round_up(inputs, 2)), np.float32)
    padded[:outputs, ..., :inputs] = weight.transpose(0, 2, 3, 1)
    weight = padded.reshape(len(padded), -1)
    bias = np.append(bias, np.zeros(len(padded) - outputs, np.float32))
    bias = bias * _ONE + 0.5  # The kernel cuts off the fraction, so the half makes it round.

    magnitudes = np.abs(weight)
    scales_for_weights = magnitudes.max(axis=1) / _INT16_MAX
    scales_for_sums = (magnitudes.sum(axis=1) * _MOST + np.abs(bias)) / _LARGEST_SUM
    scales = np.maximum(scales_for_weights, scales_for_sums)

    pairs = np.rint(weight / scales[:, None]).astype(np.int16).view(np.int32)
    in_order_of_use = pairs.reshape(-1, LANES, pairs.shape[1]).swapaxes(1, 2).ravel()
    return in_order_of_use, np.rint(bias / scales).astype(np.int32), scales.astype(np.float32)
