"""Training the shipped network on the dermoscopic pairs and the model-labelled phone ones."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from lesionfast.network.unet import SKIN_CHANNEL
from lesionfast.network.weights import Weights, load_weights
from lesionfast.tensors.model import UNet
from lesionfast.training.batches import Batches, Split
from lesionfast.training.examples.canvas import Pairs
from lesionfast.training.loop import Trainer
from lesionfast.training.recipe import Recipe
from recipe.data import dermoscopic_names, phone_names, read_pair, stored

#: So many times in an epoch, since they are fewer.
_PHONE_REPEATS = 2


class Data(NamedTuple):
    pixels: Pairs
    split: Split


def load_data(data: Path, labels: Path | None) -> Data:
    """The dermoscopic pairs, and those phone photographs that have a mask in `labels`."""
    sources = [(data / "train", data / "train" / "masks", dermoscopic_names(data), 1)]
    if labels:
        sources.append((data / "phone", labels, phone_names(data), _PHONE_REPEATS))
    pairs = []
    training = []
    holdout = []
    for folder, masks, (names, held_names), repeats in sources:
        for name in names + held_names:
            if not (masks / f"{name}_segmentation.png").exists():
                continue
            if name in held_names:
                holdout.append(len(pairs))
            else:
                training += repeats * [len(pairs)]
            pairs.append(read_pair(folder, name, masks))
    return Data(stored(pairs), (np.array(training), np.array(holdout)))


def train_student(data: Data, start: Path, recipe: Recipe, target: Path) -> None:
    """Train, or resume. `target` has the averaged weights after every epoch, not yet calibrated."""
    weights = load_weights(start)
    arrays = {name: array.copy() for name, array in weights.arrays.items()}
    # Weights of format 1 are sure that all is skin, which would take long to unlearn.
    biases = arrays["head.conv.bias"]
    biases[SKIN_CHANNEL] = min(biases[SKIN_CHANNEL], 2)
    torch.manual_seed(recipe.seed)
    batches = Batches(data.pixels, data.split, recipe)
    trainer = Trainer(UNet(weights.layers, arrays), batches, target.with_suffix(".pt"), "cpu")
    for epoch in trainer.run():
        print(f"{target.stem}: {epoch}", flush=True)
        record = trainer.identity | {"holdout_jaccard": epoch.holdout_jaccard}
        Weights(trainer.averaged_arrays(), weights.calibration, record, weights.layers).save(target)
