"""Training the network, with PyTorch."""

from lesionfast.core.extras import require

require("torch", "torch")

from lesionfast.training.holdout import HoldoutScores
from lesionfast.training.recipe import Recipe
from lesionfast.training.run import train

__all__ = ["HoldoutScores", "Recipe", "train"]
