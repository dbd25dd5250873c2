"""Training the shipped network on the dermoscopic pairs and the model-labelled phone ones."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from lesionfast.core.types import Field
from lesionfast.network.unet import SKIN_CHANNEL
from lesionfast.network.weights import Weights, load_weights
from lesionfast.tensors.model import UNet
from lesionfast.training.batches import Split
from lesionfast.training.calibration import calibrate
from lesionfast.training.examples.canvas import Pairs
from lesionfast.training.loop import Trainer
from lesionfast.training.recipe import Recipe
from recipe.data import dermoscopic_names, phone_names, read_pair, stored
from recipe.distillation import DistillingBatches

#: These have some lesions of `train` again, without its strong compression.
_SHARPER = ("originals", "hard")
#: The student agrees with the teacher better than with people. Chosen on `phone-check`.
_PHONE_TRUST = 0.8


class Data(NamedTuple):
    pixels: Pairs
    split: Split
    trust: Field


def load_data(data: Path, labels: Path | None) -> Data:
    """The dermoscopic pairs, and those phone photographs that have a mask in `labels`."""
    sources = [(data / "train", data / "train" / "masks", dermoscopic_names(data), 1.0)]
    for name in _SHARPER:
        learnt, _ = dermoscopic_names(data, name)
        sources.append((data / name, data / name / "masks", (learnt, []), 1.0))
    if labels:
        sources.append((data / "phone", labels, phone_names(data), _PHONE_TRUST))
    pairs = []
    trust = []
    training = []
    holdout = []
    for folder, masks, (names, held_names), share in sources:
        for name in names + held_names:
            if not (masks / f"{name}_segmentation.png").exists():
                continue
            if name in held_names:
                holdout.append(len(pairs))
            else:
                training.append(len(pairs))
            pairs.append(read_pair(folder, name, masks))
            trust.append(share)
    return Data(stored(pairs), (np.array(training), np.array(holdout)), np.float32(trust))


def train_student(data: Data, start: Path, recipe: Recipe, target: Path) -> None:
    """Train, or resume. `target` has the averaged weights after every epoch, not yet calibrated."""
    weights = load_weights(start)
    arrays = {name: array.copy() for name, array in weights.arrays.items()}
    # Weights of format 1 are sure that all is skin, which would take long to unlearn.
    biases = arrays["head.conv.bias"]
    biases[SKIN_CHANNEL] = min(biases[SKIN_CHANNEL], 2)
    torch.manual_seed(recipe.seed)
    batches = DistillingBatches(data.pixels, data.split, recipe, data.trust, weights.network)
    model = UNet(weights.layers, arrays)
    trainer = Trainer(model, batches, target.with_suffix(".pt"), "cpu", is_tuning=True)
    for epoch in trainer.run():
        print(f"{target.stem}: {epoch}", flush=True)
        record = trainer.identity | {"holdout_jaccard": epoch.holdout_jaccard}
        Weights(trainer.averaged_arrays(), weights.calibration, record, weights.layers).save(target)


def calibrate_student(data: Data, student: Path, target: Path) -> None:
    """Fit the confidence on the held-out pairs."""
    weights = load_weights(student)
    _, holdout = data.split
    calibration = calibrate(weights, data.pixels[holdout], 0, data.trust[holdout])
    replace(weights, calibration=calibration).save(target)
