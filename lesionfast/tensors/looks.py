"""The network on a batch of windows: `Prediction` and `Auto.choose` on tensors."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lesionfast.methods.auto import Auto
from lesionfast.network import prediction as glance
from lesionfast.network.unet import SKIN_SHARE, density
from lesionfast.network.weights import Weights
from lesionfast.tensors import pieces
from lesionfast.tensors.model import UNet
from lesionfast.tensors.windows import working_type


class Looks(NamedTuple):
    """Maps are at the network's size, in landscape."""

    regions: Tensor
    #: Above zero on the lesion.
    fields: Tensor
    confidences: Tensor
    is_faint: Tensor
    has_several: Tensor
    is_blank: Tensor


def look(levels: Tensor, method: Auto, weights: Weights, meant: Tensor | None = None) -> Looks:
    """`levels` is (n, 3, height, width) whole numbers. The boxes `meant` mark pieces to prefer."""
    network, calibration = _on_device(weights, levels.device)
    flat = levels.flatten(2).to(working_type(levels.device))
    skin = flat.kthvalue(int(SKIN_SHARE * flat.shape[2]) + 1).values.float()
    inputs = density(levels, skin[..., None, None], torch)
    is_blank = ~inputs.flatten(1).any(1)
    axes = [
        [axis for axis, step in zip((-2, -1), steps, strict=True) if step < 0]
        for steps in glance.FLIPS[: method.flips]
    ]
    narrow = inputs.to(working_type(levels.device))
    views = torch.cat([narrow.flip(each) for each in axes]).contiguous(
        memory_format=torch.channels_last
    )
    outputs = network(views)[:, 0].float().chunk(len(axes))
    logits = torch.stack([output.flip(each) for output, each in zip(outputs, axes, strict=True)])
    probability = logits.sigmoid().mean(0) * ~is_blank[:, None, None]

    likely = pieces.Pieces(probability > method.threshold, diagonals=True)
    sizes = likely.sizes()
    is_chosen = likely.best(sizes if meant is None else likely.sizes(meant) * flat.shape[2] + sizes)
    regions = pieces.filled(likely.masks(is_chosen))
    first, second = likely.highest(sizes), likely.highest(sizes * ~is_chosen)

    grown, side = regions.to(narrow.dtype), 2 * glance.RING + 1
    for window, margin in (((side, 1), (glance.RING, 0)), ((1, side), (0, glance.RING))):
        grown = functional.max_pool2d(grown, window, 1, margin)
    ring = grown.float() - (masks := regions.float())
    cues = glance.cues(inputs, logits, probability, masks, ring, torch)
    return Looks(
        regions,
        method.field(probability, regions, torch),
        (cues * calibration).sum(1).sigmoid() * (first > 0),
        glance.is_faint(cues),
        glance.are_several(first, second),
        is_blank,
    )


@functools.lru_cache(maxsize=8)
def _on_device(weights: Weights, device: torch.device) -> tuple[UNet, Tensor]:
    with torch.random.fork_rng(
        devices=[]
    ):  # Building it must not move the caller's random numbers.
        network = UNet(weights.arrays).folded()
    network.to(device, working_type(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network, torch.tensor(weights.calibration[0], device=device)
