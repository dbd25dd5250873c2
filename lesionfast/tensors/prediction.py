"""One pass of the network over a batch of thumbnails: `Auto.find_in_window` on tensors."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lesionfast.methods.auto.method import Auto
from lesionfast.methods.auto.pieces import merits
from lesionfast.network import confidence
from lesionfast.network.prediction import FLIPS
from lesionfast.network.unet import density, skin_rank
from lesionfast.network.weights import Weights
from lesionfast.tensors import pieces
from lesionfast.tensors.model import UNet
from lesionfast.tensors.windows import working_type

#: For each of the flips, the axes that it reverses.
_FLIPPED_AXES = [
    [axis for axis, step in zip((-2, -1), steps, strict=True) if step < 0] for steps in FLIPS
]


class Predictions(NamedTuple):
    """An entry per image. Maps are at the network's size, in landscape."""

    regions: Tensor
    #: Above zero on the lesion.
    fields: Tensor
    #: Zero where nothing was found.
    confidences: Tensor
    low_contrast: Tensor
    several_lesions: Tensor
    is_blank: Tensor


def predict(
    levels: Tensor, method: Auto, weights: Weights, marks: Tensor | None = None
) -> Predictions:
    """`levels` is (n, 3, height, width) whole numbers. The `marks` say which pieces are meant."""
    network, calibration = _on_device(weights, levels.device)
    inputs = _normalise(levels)
    is_blank = ~inputs.flatten(1).any(1)
    logits = _logits_per_flip(network, inputs, method.flips)
    probability = logits.sigmoid().mean(0).masked_fill_(is_blank[:, None, None], 0)

    likely = pieces.Pieces(probability > method.threshold, diagonals=True)
    is_chosen = likely.best(merits(likely.runs(), marks, torch))
    regions = pieces.filled(likely.masks(is_chosen))
    largest, second_largest = likely.two_largest_sizes()

    features = confidence.confidence_features(
        inputs, logits, probability, regions.float(), _rings(regions), torch
    )
    confidences = (features * calibration).sum(1).sigmoid()
    return Predictions(
        regions,
        method.signed_log_odds(probability, regions, torch),
        confidences.where(largest > 0, 0),
        confidence.has_low_contrast(features),
        confidence.has_several_lesions(largest, second_largest),
        is_blank,
    )


def _normalise(levels: Tensor) -> Tensor:
    flat = levels.flatten(2).to(working_type(levels.device))
    skin = flat.kthvalue(skin_rank(flat.shape[2]) + 1).values.float()
    inputs: Tensor = density(levels, skin[..., None, None], torch)
    return inputs


def _logits_per_flip(network: UNet, inputs: Tensor, flips: int) -> Tensor:
    """(flips, n, height, width), each flipped back."""
    flipped_axes = _FLIPPED_AXES[:flips]
    inputs = inputs.to(working_type(inputs.device))
    views = torch.cat([inputs.flip(axes) for axes in flipped_axes])
    outputs = network(views.contiguous(memory_format=torch.channels_last))
    per_flip = zip(outputs[:, 0].float().chunk(flips), flipped_axes, strict=True)
    return torch.stack([output.flip(axes) for output, axes in per_flip])


def _rings(regions: Tensor) -> Tensor:
    """1 on the skin that each region is compared with, and 0 elsewhere."""
    width = confidence.RING_WIDTH
    grown = regions.to(working_type(regions.device))
    grown = functional.max_pool2d(grown, (2 * width + 1, 1), stride=1, padding=(width, 0))
    grown = functional.max_pool2d(grown, (1, 2 * width + 1), stride=1, padding=(0, width))
    return grown.float() - regions.float()


@functools.lru_cache(maxsize=8)
def _on_device(weights: Weights, device: torch.device) -> tuple[UNet, Tensor]:
    # Building the network must not move the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        network = UNet(weights.arrays).folded()
    network.to(device, working_type(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network, torch.tensor(weights.own_calibration, device=device)
