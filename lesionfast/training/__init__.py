"""Training the network, with PyTorch."""

from importlib.util import find_spec

from lesionfast.errors import MissingExtraError

if find_spec("torch") is None:
    raise MissingExtraError(
        "training needs PyTorch; in lesionfast's folder, run: pip install '.[torch]'"
    )

from lesionfast.training.recipe import Recipe
from lesionfast.training.run import train

__all__ = ["Recipe", "train"]
