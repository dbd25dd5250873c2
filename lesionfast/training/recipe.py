"""The settings of a training."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from lesionfast.methods.parameters import Parameters, Range


@dataclass(frozen=True, kw_only=True)
class Recipe(Parameters):
    """Everything but the data that decides the weights."""

    epochs: Annotated[int, Range(1, 100_000)] = 60
    batch_size: Annotated[int, Range(2, 4096)] = 32
    learning_rate: Annotated[float, Range(1e-7, 1)] = 0.004
    weight_decay: Annotated[float, Range(0, 1)] = 0.05
    holdout: Annotated[float, Range(0.001, 0.9)] = 0.1
    seed: Annotated[int, Range(0, 2**32)] = 0
    augment: bool = True
    #: Much faster on processors with bfloat16 instructions, and much slower on others.
    bfloat16: bool = False

    def split(self, count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The indices to train on, and those held out."""
        order = np.random.default_rng(self.seed).permutation(count)
        held = min(max(round(self.holdout * count), 1), count - 1)
        return np.sort(order[held:]), np.sort(order[:held])
