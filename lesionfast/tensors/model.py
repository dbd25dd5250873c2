"""The network of `network.unet` as a PyTorch module."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional
from torch.nn.utils import fusion

from lesionfast.network.unet import CEILING, HEAD, LAYERS, NORM_EPSILON, parameter_shapes


class UNet(nn.Module):
    """(n, 3, height, width) normalised images to (n, 1, height, width) logits."""

    def __init__(self, arrays: Mapping[str, NDArray[np.float32]] | None = None) -> None:
        super().__init__()
        inputs = 3
        for layer in LAYERS:
            block = nn.Sequential()
            padding = layer.size // 2
            convolution = nn.Conv2d(
                inputs, layer.channels, layer.size, layer.stride, padding, bias=layer is HEAD
            )
            block.add_module("conv", convolution)
            if layer is not HEAD:
                block.add_module("norm", nn.BatchNorm2d(layer.channels, NORM_EPSILON))
            self.add_module(layer.name, block)
            inputs = layer.channels
        if arrays:
            tensors = {name: torch.tensor(array) for name, array in arrays.items()}
            self.load_state_dict(self.state_dict() | tensors)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        outputs: dict[str, torch.Tensor] = {}
        for layer in LAYERS[:-1]:
            maps = self.get_submodule(layer.name)(maps)
            if layer.skip:
                maps = functional.interpolate(maps, scale_factor=2) + outputs[layer.skip]
            maps = functional.hardtanh(maps, 0, CEILING, inplace=True)
            outputs[layer.name] = maps
        return functional.pixel_shuffle(self.get_submodule(HEAD.name)(maps), 2)

    def folded(self) -> Self:
        """Ready for inference alone, with each normalisation folded into its convolution."""
        self.eval().requires_grad_(False)
        for layer in LAYERS[:-1]:
            block: Any = self.get_submodule(layer.name)
            self.add_module(layer.name, fusion.fuse_conv_bn_eval(block.conv, block.norm))
        return self

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        """The weights, as a file of them holds them."""
        state = self.state_dict()
        return {name: state[name].cpu().contiguous().numpy() for name in parameter_shapes()}
