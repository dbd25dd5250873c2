"""Resampling a window of each image, as two products with matrices.

A window is top, left, bottom and right. One window may serve a whole batch.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from lesionfast.blocks.types import Shape

#: From the samples' starts, their width and the pixels' indices, to (n, samples, pixels) weights.
Filter = Callable[[Tensor, Tensor, Tensor], Tensor]


def working_type(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32


def area(starts: Tensor, width: Tensor, pixels: Tensor) -> Tensor:
    return (torch.minimum(starts + width, pixels + 1) - torch.maximum(starts, pixels)).clamp_(min=0)


def tent(starts: Tensor, width: Tensor, pixels: Tensor) -> Tensor:
    """Bilinear, and as wide as a sample where it shrinks."""
    return (1 - (starts + width / 2 - 0.5 - pixels).abs() / width.clamp(min=1)).clamp_(min=0)


def resample(images: Tensor, windows: Tensor, shape: Shape, weigh: Filter) -> Tensor:
    """(n, channels, *shape) floats, in the images' units."""
    kind, matrices = working_type(images.device), []
    for axis, count in enumerate(shape):
        first, last = windows[:, axis, None, None], windows[:, axis + 2, None, None]
        width, steps = (last - first) / count, torch.arange(count, device=images.device)[:, None]
        pixels = torch.arange(images.shape[2 + axis], device=images.device)
        weights = weigh(first + steps * width, width, pixels)
        matrices.append((weights / weights.sum(2, keepdim=True)).to(kind))
    count, channels, height, length = images.shape
    narrow = images.to(kind, memory_format=torch.contiguous_format).reshape(
        count, channels * height, length
    )
    narrow = narrow @ matrices[1].squeeze(0).mT
    return (matrices[0][:, None] @ narrow.view(count, channels, height, shape[1])).float()


def positive(fields: Tensor, windows: Tensor, shape: Shape) -> Tensor:
    """(n, *shape): where each field, stretched bilinearly over its window, is above zero."""
    kind, matrices = working_type(fields.device), []
    for axis, size in enumerate(shape):
        first, last = windows[:, axis, None, None], windows[:, axis + 2, None, None]
        count, pixels = fields.shape[1 + axis], torch.arange(size, device=fields.device)[:, None]
        places = ((pixels + 0.5 - first) * count / (last - first) - 0.5).clamp(0, count - 1)
        places = torch.where((first <= pixels) & (pixels < last), places, -1)
        weights = (1 - (places - torch.arange(count, device=fields.device)).abs_()).clamp_(min=0)
        matrices.append(weights.to(kind).squeeze(0))
    return matrices[0] @ fields.to(kind) @ matrices[1].mT > 0
