"""`auto` on PyTorch tensors, wherever they lie."""

from lesionfast.core.extras import require

require("torch", "torch")
