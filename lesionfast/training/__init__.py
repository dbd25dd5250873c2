"""Training the network, with PyTorch."""

from lesionfast.core.extras import require

require("torch", "torch")

from lesionfast.training.recipe import Recipe
from lesionfast.training.run import train

__all__ = ["Recipe", "train"]
