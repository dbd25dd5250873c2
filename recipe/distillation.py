"""Keeping what the starting weights know of dermoscopic images, while the network learns more."""

import torch

from lesionfast.core.types import Field
from lesionfast.network.inference import Network
from lesionfast.network.prediction import Prediction
from lesionfast.training.batches import Batches, Split
from lesionfast.training.examples import Batch
from lesionfast.training.examples.canvas import Pairs
from lesionfast.training.loss import jaccard
from lesionfast.training.recipe import Recipe

#: The starting network's share in a target. The rest is the person's mask.
_SHARE = 0.5
#: Below this Jaccard it has missed the lesion, as it does a small one, and gets no share.
_LEAST_AGREEMENT = 0.6
_FLIPS = 2


class DistillingBatches(Batches):
    """Batches in which a person's mask is averaged with the starting network's probabilities.

    Not so where there is a prompt, which that network cannot read.
    """

    def __init__(
        self, pixels: Pairs, split: Split, recipe: Recipe, trust: Field, start: Network
    ) -> None:
        super().__init__(pixels, split, recipe, trust)
        self._start = start

    def __getitem__(self, step: int) -> Batch:
        batch = super().__getitem__(step)
        for inputs, mask, _, trust in zip(*batch, strict=True):
            if trust < 1 or inputs[3].any() or not mask.any():
                continue
            prediction = Prediction.from_inputs(inputs[:3].numpy(), self._start, _FLIPS)
            probability = torch.tensor(prediction.probability)
            if jaccard(probability[None], mask[None]) > _LEAST_AGREEMENT:
                mask.lerp_(probability, _SHARE)
        return batch
