"""Running the network on 8-bit integers, with the same result on every processor."""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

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


class Network:
    """A set of weights, rounded and arranged for the kernel. It may be shared between threads.

    Parameters
    ----------
    layers
        The chain of layers, of which the last is the head.
    arrays
        Their parameters, under PyTorch's names.
    """

    def __init__(self, layers: Sequence[Layer], arrays: Mapping[str, Field]) -> None:
        self.layers = tuple(layers)
        rounded = quantise(self.layers, arrays)
        self._units = {
            layer.name: each.units.astype(np.float32)
            for layer, each in zip(self.layers, rounded, strict=True)
        }
        weights = [_in_order_of_use(each, is_first=each is rounded[0]) for each in rounded]
        self._weights = aligned(sum(map(len, weights)), np.uint8)
        np.concatenate(weights, out=self._weights)
        self._constants = np.hstack([_constants(each) for each in rounded])
        self._kept = threading.local()

    def workspace(self, shape: Shape) -> Workspace:
        """This thread's memory for inputs of a shape, which is kept until it asks for another."""
        kept: Workspace | None = getattr(self._kept, "workspace", None)
        if kept is None or kept.shape != shape:
            kept = self._kept.workspace = self._new_workspace(shape)
        return kept

    def _new_workspace(self, shape: Shape) -> Workspace:
        layout = lay_out(self.layers, shape)
        program = layout.layers, layout.pixels, layout.steps, self._weights, self._constants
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
        outputs = []
        for name in names:
            units = self._units[name]
            activations = workspace.layout.maps[name].within(workspace.memory[0])
            planes = activations[1:-1, 1:-1, : units.size].transpose(2, 0, 1)
            outputs.append(np.multiply(planes, units[:, None, None], order="C"))
        return outputs


def _in_order_of_use(layer: IntegerLayer, is_first: bool) -> NDArray[np.uint8]:
    """A layer's weights by group of outputs, quad of inputs, output and input, padded by zeros."""
    outputs, size, _, inputs = layer.weights.shape
    stored_inputs = round_up(inputs, STEP if is_first else GROUP)
    whole = np.zeros((round_up(outputs, GROUP), size, size, stored_inputs), np.int8)
    whole[:outputs, ..., :inputs] = layer.weights
    quads = whole.view(f"V{QUAD}").reshape(len(whole) // GROUP, GROUP, -1)
    return quads.swapaxes(1, 2).ravel().view(np.uint8)


def _constants(layer: IntegerLayer) -> NDArray[np.int32]:
    channels = layer.biases.size
    constants = np.zeros((3, round_up(channels, GROUP)), np.int32)
    constants[:, :channels] = layer.biases, layer.skip_factors, layer.scales.view(np.int32)
    return constants
