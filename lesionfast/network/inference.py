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
_INPUT_CHANNELS = 4  # Values are read in pairs.


class _Map(NamedTuple):
    """Where a layer's output lies in the buffer."""

    start: int
    height: int
    width: int
    channels: int

    @property
    def stop(self) -> int:
        return self.start + -(-(self.height + 2) * (self.width + 2) * self.channels // 32) * 32

    def offsets(self, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(
            self.start + ((rows + 1) * (self.width + 2) + columns + 1) * self.channels
        )

    def view(self, buffer: NDArray[np.int16]) -> NDArray[np.int16]:
        shape = self.height + 2, self.width + 2, self.channels
        return buffer[self.start : self.start + shape[0] * shape[1] * shape[2]].reshape(shape)[
            1:-1, 1:-1
        ]


class _Plan(NamedTuple):
    layers: NDArray[np.int64]
    pixels: NDArray[np.int32]
    maps: dict[str, _Map]
    spare_buffers: list[NDArray[np.int16]]

    def new_buffer(self) -> NDArray[np.int16]:
        (buffer := aligned(self.maps[HEAD.name].stop, np.int16)).fill(0)
        return buffer


@functools.lru_cache(maxsize=4)
def _plan(shape: Shape) -> _Plan:
    if shape[0] % SIDE_UNIT or shape[1] % SIDE_UNIT or shape[0] * shape[1] > 1 << 25:
        raise ImageError(f"the network cannot take an input of shape {shape}")
    # The buffer begins with zeros, for the layers that add nothing.
    maps, layers, pixels = {"input": _Map(256, *shape, _INPUT_CHANNELS)}, [], []
    source = maps["input"]
    for layer in LAYERS:
        zoom = 2 if layer.skip else 1
        height, width = (side * zoom // layer.stride for side in (source.height, source.width))
        target = maps[layer.name] = _Map(
            source.stop, height, width, -(-layer.channels // LANES) * LANES
        )
        indices = np.arange(-(-height * width // TILE) * TILE).clip(max=height * width - 1)
        rows, columns = np.divmod(indices, width)
        window = (each * layer.stride // zoom - layer.size // 2 for each in (rows, columns))
        addends = maps[layer.skip].offsets(rows, columns) if layer.skip else 0 * rows
        pixels.append([source.offsets(*window), addends, target.offsets(rows, columns)])
        row = layer.size * source.channels, (source.width + 2) * source.channels
        limits = (-32767, 32767) if layer is HEAD else (0, _MOST)
        layers.append([indices.size, target.channels, layer.size, *row, *limits])
        source = target
    return _Plan(np.array(layers, np.int64), np.hstack(pixels).astype(np.int32), maps, [])


class Network:
    """A set of weights, folded and rounded for the kernel. It may be shared between threads."""

    def __init__(self, arrays: Mapping[str, Field]) -> None:
        weights, self._biases, self._scales = map(
            np.concatenate,
            zip(*(_quantise(*_fold(layer, arrays)) for layer in LAYERS), strict=True),
        )
        self._weights = aligned(weights.size, np.int32)
        self._weights[:] = weights

    def logits(self, inputs: Field) -> Field:
        """(n, height, width) logits of (n, 3, height, width) normalised images."""
        count, _, height, width = inputs.shape
        plan, logits = _plan((height, width)), np.empty((count, height, width), np.float32)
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
        self._run(image, plan, buffer := plan.new_buffer())
        views = (np.moveaxis(plan.maps[name].view(buffer), -1, 0) for name in names)
        return [np.multiply(view, 1 / _ONE, dtype=np.float32, order="C") for view in views]

    def _run(self, image: Field, plan: _Plan, buffer: NDArray[np.int16]) -> None:
        convolution.load_input(
            np.ascontiguousarray(image), _ONE, _MOST, buffer[plan.maps["input"].start :]
        )
        convolution.run_layers(
            plan.layers, plan.pixels, self._weights, self._biases, self._scales, buffer
        )


def _fold(layer: Layer, arrays: Mapping[str, Field]) -> tuple[Field, Field]:
    """The convolution that equals a layer's convolution and normalisation."""
    weight = arrays[f"{layer.name}.conv.weight"]
    if layer is HEAD:
        return weight, arrays[f"{layer.name}.conv.bias"]
    gain, bias, mean, variance = (arrays[f"{layer.name}.norm.{part}"] for part in NORM_PARTS)
    gain = gain / np.sqrt(variance + NORM_EPSILON)
    return weight * gain[:, None, None, None], bias - gain * mean


def _quantise(weight: Field, bias: Field) -> tuple[NDArray[np.int32], NDArray[np.int32], Field]:
    """Round each channel's weights as finely as 16 bits, and sums that cannot overflow, allow."""
    outputs, inputs, size, _ = weight.shape
    whole = np.zeros((outputs + -outputs % LANES, size, size, inputs + inputs % 2), np.float32)
    whole[:outputs, ..., :inputs] = weight.transpose(0, 2, 3, 1)
    weight = whole.reshape(len(whole), -1)
    bias = np.append(bias, np.zeros(-outputs % LANES, np.float32)) * _ONE + 0.5
    sizes = np.abs(weight)
    steps = np.maximum(sizes.max(axis=1) / 32767, (sizes.sum(axis=1) * _MOST + np.abs(bias)) / 2e9)
    pairs = np.rint(weight / steps[:, None]).astype(np.int16).view(np.int32)
    by_group = pairs.reshape(-1, LANES, pairs.shape[1]).swapaxes(1, 2).ravel()
    return by_group, np.rint(bias / steps).astype(np.int32), steps.astype(np.float32)
