"""The batches of a training, each made from its own seed, so that any process can make any."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from lesionfast.core.types import Field
from lesionfast.training.examples import Batch, Examples, undistorted
from lesionfast.training.examples.canvas import Pairs
from lesionfast.training.recipe import Recipe

#: The indices of the pairs to train on, in which one may recur, and of those that are held out.
Split = tuple[NDArray[np.int64], NDArray[np.int64]]
_SCORED_AT_ONCE = 128


class Batches(Dataset[Batch]):
    """Indexed by step, counted over all epochs. `trust` has each pair's `Example.trust`."""

    def __init__(
        self, pixels: Pairs, split: Split, recipe: Recipe, trust: Field | None = None
    ) -> None:
        self.trust = np.ones(len(pixels), np.float32) if trust is None else trust
        self.pixels = pixels
        self.training, self.holdout = split
        self.recipe = recipe
        self.per_epoch = math.ceil(len(self.training) / recipe.batch_size)
        self._examples = Examples(pixels, self.training) if recipe.augment else None

    def __len__(self) -> int:
        return self.recipe.epochs * self.per_epoch

    def __getitem__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.per_epoch)
        order = np.random.default_rng([self.recipe.seed, epoch]).permutation(self.training)
        chosen = np.array_split(order, self.per_epoch)[place]
        if self._examples is None:
            return Batch.of(undistorted(self.pixels[chosen]))
        random = np.random.default_rng([self.recipe.seed, epoch, place + 1])
        draw = self._examples.draw
        return Batch.of(
            [draw(self.pixels[index], random, self.trust.item(index)) for index in chosen]
        )

    def from_step(self, first: int, workers: int) -> Iterator[Batch]:
        """The rest in order, made ahead by that many processes, or on demand for none."""
        steps = range(first, len(self))
        return iter(
            DataLoader(self, None, sampler=steps, num_workers=workers, pin_memory=workers > 0)
        )

    def held_out(self) -> list[Batch]:
        parts = np.array_split(self.holdout, math.ceil(len(self.holdout) / _SCORED_AT_ONCE))
        return [Batch.of(undistorted(self.pixels[part])) for part in parts]
