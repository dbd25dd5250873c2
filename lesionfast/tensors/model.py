"""The network of `network.unet` as a PyTorch module."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fusion

from lesionfast.network import unet
from lesionfast.network.unet import Layer


class Outputs(NamedTuple):
    """The head's log odds, as floats."""

    #: (n, height, width), that a pixel is of a lesion.
    lesion: Tensor
    #: (n,), that the photograph shows skin.
    skin: Tensor
    #: (n, height / 2, width / 2), of the Jaccard that the network expects.
    jaccard: Tensor

    @classmethod
    def of(cls, head: Tensor) -> Self:
        """From the last layer's (n, channels, height / 2, width / 2) output."""
        return cls(
            functional.pixel_shuffle(head[:, : unet.PIXELS_PER_CELL], 2)[:, 0],
            head[:, unet.SKIN_CHANNEL].mean((1, 2)),
            head[:, unet.JACCARD_CHANNEL],
        )


class UNet(nn.Module):
    """(n, 4, height, width) normalised images and prompts, to `Outputs`."""

    def __init__(
        self,
        layers: Sequence[Layer] = unet.LAYERS,
        arrays: Mapping[str, NDArray[np.float32]] | None = None,
    ) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self._fixed_ceilings: dict[str, Tensor] = {}
        inputs = unet.INPUT_PLANES
        for layer in layers:
            is_head = layer is layers[-1]
            geometry = layer.size, layer.stride, layer.size // 2
            block = nn.Sequential()
            block.add_module("conv", nn.Conv2d(inputs, layer.channels, *geometry, bias=is_head))
            if not is_head:
                block.add_module("norm", nn.BatchNorm2d(layer.channels, unet.NORM_EPSILON))
            self.add_module(layer.name, block)
            inputs = layer.channels
        if arrays:
            tensors = {name: torch.tensor(array) for name, array in arrays.items()}
            self.load_state_dict(self.state_dict() | tensors)

    def forward(self, maps: Tensor) -> Outputs:
        outputs: dict[str, Tensor] = {}
        ceilings = self._fixed_ceilings or unet.ceilings(self.layers, self.state_dict())
        for layer in self.layers[:-1]:
            maps = self.get_submodule(layer.name)(maps)
            if layer.skip:
                maps = functional.interpolate(maps, scale_factor=2) + outputs[layer.skip]
            maps = _clipped(maps, ceilings[layer.name].to(maps)[:, None, None])
            outputs[layer.name] = maps
        return Outputs.of(self.get_submodule(self.layers[-1].name)(maps).float())

    def folded(self) -> Self:
        """Ready for inference alone, with each normalisation folded into its convolution.

        Move the network to its device first.
        """
        self.eval().requires_grad_(False)
        self._fixed_ceilings = unet.ceilings(self.layers, self.state_dict())
        for layer in self.layers[:-1]:
            block: Any = self.get_submodule(layer.name)
            self.add_module(layer.name, fusion.fuse_conv_bn_eval(block.conv, block.norm))
        return self

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        state = self.state_dict()
        names = unet.parameter_shapes(self.layers)
        return {name: state[name].cpu().contiguous().numpy().copy() for name in names}


def _clipped(maps: Tensor, ceilings: Tensor) -> Tensor:
    """Between zero and each channel's ceiling.

    A clipped value must get no gradient. It would grow without end, and normalisation would
    squeeze all the others flat.
    """
    if maps.requires_grad:  # This has a quicker gradient than `clamp`.
        return functional.hardtanh(maps * ceilings.reciprocal(), 0, 1) * ceilings
    return maps.clamp_(max=ceilings).relu_()
