"""The settings of a training."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from lesionfast.methods.parameters import Parameters, Range


@dataclass(frozen=True, kw_only=True)
class Recipe(Parameters):
    """The settings of `train`: everything but the data that decides the weights.

    Parameters
    ----------
    epochs : int
        Passes over the training images.
    batch_size : int
        Images in each step.
    learning_rate, weight_decay : float
        Those of AdamW. The rate warms up to this value, and then decays along a cosine. None
        stands for 0.004, or for less in a fine-tuning on under 2,000 images.
    holdout : float
        The share of the images that is not trained on, to score the weights and to calibrate the
        confidence. It is at least one image.
    seed : int
        Decides the holdout, the order of the images, the augmentation and any random weights.
    augment : bool
        Whether to distort the images, and to mix in scenes, prompts and pictures without skin.
    bfloat16 : bool
        Much faster on processors with bfloat16 instructions, and much slower on others.

    Raises
    ------
    ParameterError
        If a value is out of range.

    Examples
    --------
    >>> from lesionfast.training import Recipe
    >>> training, holdout = Recipe(epochs=100, holdout=0.2).split(50)
    >>> len(training), len(holdout)
    (40, 10)
    """

    epochs: Annotated[int, Range(1, 100_000)] = 60
    batch_size: Annotated[int, Range(2, 4096)] = 32
    learning_rate: Annotated[float, Range(1e-7, 1)] | None = None
    weight_decay: Annotated[float, Range(0, 1)] = 0.05
    holdout: Annotated[float, Range(0.001, 0.9)] = 0.1
    seed: Annotated[int, Range(0, 2**32)] = 0
    augment: bool = True
    bfloat16: bool = False

    def split(self, count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Divide the images into those to train on and those held out.

        Parameters
        ----------
        count : int
            The number of images, at least 2.

        Returns
        -------
        training, holdout : int64 array
            Indices in rising order.
        """
        order = np.random.default_rng(self.seed).permutation(count)
        held = min(max(round(self.holdout * count), 1), count - 1)
        return np.sort(order[held:]), np.sort(order[:held])
