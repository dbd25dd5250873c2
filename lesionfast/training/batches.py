"""The batches of a training, each made from its own seed, so that any process can make any."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from lesionfast.training.augment import make_batch
from lesionfast.training.recipe import Recipe

#: Normalised inputs, and their soft masks.
Batch = tuple[torch.Tensor, torch.Tensor]


class Batches(Dataset[Batch]):
    """Indexed by step, counted over all epochs."""

    def __init__(self, pixels: NDArray[np.uint8], recipe: Recipe) -> None:
        self.pixels, self.recipe = pixels, recipe
        self.training, self.holdout = recipe.split(len(pixels))
        self.per_epoch = math.ceil(len(self.training) / recipe.batch_size)

    def __len__(self) -> int:
        return self.recipe.epochs * self.per_epoch

    def __getitem__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.per_epoch)
        order = np.random.default_rng([self.recipe.seed, epoch]).permutation(self.training)
        chosen = np.array_split(order, self.per_epoch)[place]
        random = np.random.default_rng([self.recipe.seed, epoch, place + 1])
        return make_batch(self.pixels[chosen], random, augment=self.recipe.augment)

    def from_step(self, first: int, workers: int) -> Iterator[Batch]:
        """The rest in order, made ahead by that many processes, or on demand for none."""
        steps = range(first, len(self))
        return iter(
            DataLoader(self, None, sampler=steps, num_workers=workers, pin_memory=workers > 0)
        )

    def held_out(self) -> Iterator[Batch]:
        for chosen in np.array_split(self.holdout, math.ceil(len(self.holdout) / 128)):
            yield make_batch(self.pixels[chosen], np.random.default_rng(), augment=False)
