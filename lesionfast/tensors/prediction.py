"""One pass of the network over a batch of thumbnails, and the choice of a piece in each."""

import functools
import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lesionfast.methods.auto import spots
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.auto.pieces import merits
from lesionfast.methods.auto.zoom import candidate_threshold
from lesionfast.network import confidence
from lesionfast.network.prediction import FLIPS, LEAST_PROBABILITY, RULED_OUT
from lesionfast.network.unet import density, skin_rank
from lesionfast.network.weights import Weights, load_weights
from lesionfast.tensors import pieces
from lesionfast.tensors.model import Outputs, UNet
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
    #: The box that may earn a close-up: of a dark spot, of the region, or of a faint piece.
    candidates: Tensor
    is_blank: Tensor
    #: Its Jaccard is zero where nothing was found.
    judgement: confidence.Judgement

    def tensors(self) -> list[Tensor]:
        return [*self[:-1], *self.judgement]


def predict(
    levels: Tensor,
    method: Auto,
    marks: Tensor | None = None,
    prompts: Tensor | None = None,
    allowed: Tensor | None = None,
) -> Predictions:
    """`levels` is (n, 3, height, width) whole numbers, and the others are (n, height, width).

    The `marks` say which pieces are meant, and only `allowed` pixels may be of a lesion.
    """
    weights = load_weights(method.weights)
    network = _on_device(weights, levels.device)
    calibration = weights.own_calibration.tolist()
    inputs = _normalise(levels)
    is_blank = ~inputs.flatten(1).any(1)
    prompts = torch.zeros_like(inputs[:, 0]) if prompts is None else prompts
    planes = torch.cat([inputs, prompts[:, None]], 1)
    logits, skin, expected = _over_flips(network, planes, method.flips or weights.flips)
    if allowed is not None:
        logits = logits.where(allowed, RULED_OUT)
    probability = logits.sigmoid().mean(0).masked_fill_(is_blank[:, None, None], 0)

    peaks = probability.amax((1, 2), keepdim=True)
    is_found = peaks > method.threshold
    # Wherever something is found, this threshold is the method's.
    thresholds = candidate_threshold(peaks, method.threshold, torch)
    likely = pieces.Pieces(probability > thresholds, diagonals=True)
    candidates = pieces.filled(likely.masks(likely.best(merits(likely.runs(), marks, torch))))
    regions = candidates & is_found
    largest, second_largest = (sizes * is_found.flatten() for sizes in likely.two_largest_sizes())

    boxes = pieces.boxes(candidates)
    if marks is None:
        rivals = spots.rival_spots(inputs[:, 1], probability, regions, torch)
        spot_boxes = pieces.boxes(rivals) + boxes.new_tensor(spots.FRINGE)
        boxes = spot_boxes.where(rivals.flatten(1).any(1, keepdim=True), boxes)

    maps = inputs.unbind(1), logits.unbind(), probability, expected
    sums = confidence.mask_sums(*maps, regions.float(), torch)
    features = confidence.confidence_features(sums, torch)
    judgement = confidence.judge(features, calibration, skin, (largest, second_largest), torch)
    return Predictions(
        regions,
        _signed_log_odds(probability, regions, method.threshold),
        boxes,
        is_blank,
        judgement._replace(jaccard=judgement.jaccard * is_found.flatten()),
    )


def _signed_log_odds(probability: Tensor, regions: Tensor, threshold: float) -> Tensor:
    distances = (probability.logit(LEAST_PROBABILITY) + math.log(1 / threshold - 1)).abs()
    return distances.where(regions, -distances)


def _normalise(levels: Tensor) -> Tensor:
    flat = levels.flatten(2).to(working_type(levels.device))
    skin = flat.kthvalue(skin_rank(flat.shape[2]) + 1).values.float()
    inputs: Tensor = density(levels, skin[..., None, None], torch)
    return inputs


def _over_flips(network: UNet, planes: Tensor, flips: int) -> Outputs:
    """The (flips, n, height, width) lesion logits, and the others' means, all flipped back."""
    flipped_axes = _FLIPPED_AXES[:flips]
    planes = planes.to(working_type(planes.device))
    views = torch.cat([planes.flip(axes) for axes in flipped_axes])
    outputs = network(views.contiguous(memory_format=torch.channels_last))

    def flipped_back(maps: Tensor) -> Tensor:
        per_flip = zip(maps.chunk(flips), flipped_axes, strict=True)
        return torch.stack([each.flip(axes) for each, axes in per_flip])

    expected = functional.interpolate(flipped_back(outputs.jaccard).mean(0)[None], scale_factor=2)
    return Outputs(flipped_back(outputs.lesion), outputs.skin.view(flips, -1).mean(0), expected[0])


@functools.lru_cache(maxsize=8)
def _on_device(weights: Weights, device: torch.device) -> UNet:
    # Building the network must not move the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        network = UNet(weights.layers, weights.arrays)
    network.to(device).folded()
    network.to(working_type(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network
