"""`auto` on PyTorch tensors, wherever they lie."""

from lesionfast.extras import require

require("torch", "torch")
