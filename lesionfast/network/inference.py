"""Running the network on 8-bit integers, with the same result on every processor."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.padding import aligned
from lesionfast.core.types import Field, Shape
from lesionfast.network.layout import Layout, allocate, lay_out, round_up
from lesionfast.network.quantisation import IntegerLayer, quantise
from lesionfast.network.unet import Layer
from lesionfast_kernels import convolution
from lesionfast_kernels.tiles import GROUP, QUAD, STEP


class Workspace(NamedTuple):
    """What the kernels need for a pass over inputs of one shape."""

    shape: Shape
    layout: Layout
    program: convolution.Program
    memory: convolution.Memory

    def run(self, inputs: Field) -> None:
        """Compute every map, and the head, from (planes, height, width) inputs."""
        words = np.empty(self.shape, np.int64)
        convolution.round_input(np.ascontiguousarray(inputs), words)
        self.memory[1][1:-1, 1:-1] = words
        convolution.run_layers(self.program, self.memory)


class Packed(NamedTuple):
    """Rounded layers, one after another. Each has its channels padded to whole groups."""

    #: As `convolution.run_layers` takes them.
    weights: NDArray[np.uint8]
    constants: NDArray[np.int32]
    #: What an activation of 1 stands for, in each channel.
    units: Field


class Network:
    """A set of weights, rounded and arranged for the kernel. It may be shared between threads.

    Parameters
    ----------
    layers
        The chain of layers, of which the last is the head.
    arrays
        Their parameters under PyTorch's names, or the `packed` ones of such a network.
    """

    def __init__(self, layers: Sequence[Layer], arrays: Mapping[str, Field] | Packed) -> None:
        self.layers = tuple(layers)
        packed = arrays if isinstance(arrays, Packed) else _pack(quantise(self.layers, arrays))
        self.packed = packed._replace(weights=aligned(packed.weights.size, np.uint8))
        self.packed.weights[:] = packed.weights
        self._kept = threading.local()

    def workspace(self, shape: Shape) -> Workspace:
        """This thread's memory for inputs of a shape, which is kept until it asks for another."""
        kept: Workspace | None = getattr(self._kept, "workspace", None)
        if kept is None or kept.shape != shape:
            kept = self._kept.workspace = self._new_workspace(shape)
        return kept

    def _new_workspace(self, shape: Shape) -> Workspace:
        layout = lay_out(self.layers, shape)
        weights, constants, _ = self.packed
        program = layout.layers, layout.pixels, layout.steps, weights, constants
        return Workspace(shape, layout, program, allocate(layout))

    def head(self, inputs: Field) -> Field:
        """The last layer's (channels, rows, columns) output for (planes, height, width) inputs."""
        workspace = self.workspace(inputs.shape[1:])
        workspace.run(inputs)
        shape = workspace.layout.head_shape
        return workspace.memory[-1][: math.prod(shape)].reshape(shape).copy().transpose(2, 0, 1)

    def logits(self, inputs: Field) -> Field:
        """The (n, height, width) lesion logits of (n, planes, height, width) inputs."""
        logits = np.empty((len(inputs), *inputs.shape[2:]), np.float32)
        for image, output in zip(inputs, logits, strict=True):
            head = self.head(image)
            for channel, (row, column) in enumerate(np.ndindex(2, 2)):
                output[row::2, column::2] = head[channel]
        return logits

    def feature_maps(self, image: Field, names: list[str]) -> list[Field]:
        """Some layers' (channels, rows, columns) outputs for one normalised image of any size."""
        workspace = self._new_workspace(image.shape[1:])  # Too large to keep.
        workspace.run(image)
        outputs = {}
        units = self.packed.units
        for layer in self.layers:
            if layer.name in names:
                activations = workspace.layout.maps[layer.name].within(workspace.memory[0])
                planes = activations[1:-1, 1:-1, : layer.channels].transpose(2, 0, 1)
                own_units = units[: layer.channels, None, None]
                outputs[layer.name] = np.multiply(planes, own_units, order="C")
            units = units[round_up(layer.channels, GROUP) :]
        return [outputs[name] for name in names]


def _pack(rounded: list[IntegerLayer]) -> Packed:
    def by_channel(arrays: Iterable[NDArray[Any]], dtype: type) -> NDArray[Any]:
        parts = [part for each in arrays for part in (each, np.zeros(-each.size % GROUP, dtype))]
        return np.concatenate(parts, dtype=dtype)

    _, biases, skip_factors, scales, units = zip(*rounded, strict=True)
    rows = by_channel(biases, np.int32), by_channel(skip_factors, np.int32)
    return Packed(
        np.concatenate([_in_order_of_use(each, is_first=each is rounded[0]) for each in rounded]),
        np.stack([*rows, by_channel(scales, np.float32).view(np.int32)]),
        by_channel(units, np.float32),
    )


def _in_order_of_use(layer: IntegerLayer, is_first: bool) -> NDArray[np.uint8]:
    """A layer's weights by group of outputs, quad of inputs, output and input, padded by zeros."""
    outputs, size, _, inputs = layer.weights.shape
    stored_inputs = round_up(inputs, STEP if is_first else GROUP)
    whole = np.zeros((round_up(outputs, GROUP), size, size, stored_inputs), np.int8)
    whole[:outputs, ..., :inputs] = layer.weights
    quads = whole.view(f"V{QUAD}").reshape(len(whole) // GROUP, GROUP, -1)
    return quads.swapaxes(1, 2).ravel().view(np.uint8)
