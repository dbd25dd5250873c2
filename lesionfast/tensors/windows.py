"""Resampling a window of each image, as two products with matrices.

Windows are (n, 4) top, left, bottom and right, or None for whole images.
"""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from lesionfast.core.types import Shape
from lesionfast.methods.auto.zoom import is_partial

#: From the windows' (n, 1, 1) ends, the (count, 1) samples and the pixels, to their weights.
Filter = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def working_type(device: torch.device) -> torch.dtype:
    """Half precision on a GPU, where it is much quicker."""
    return torch.float16 if device.type == "cuda" else torch.float32


def area(first: Tensor, last: Tensor, samples: Tensor, pixels: Tensor) -> Tensor:
    """Each sample is the mean of the pixels that it covers."""
    width = (last - first) / len(samples)
    starts = first + samples * width
    covered = (starts + width).minimum(pixels + 1) - starts.maximum(pixels)
    return covered.clamp_(min=0) / width


def tent(first: Tensor, last: Tensor, samples: Tensor, pixels: Tensor) -> Tensor:
    """Bilinear, and as wide as a sample where it shrinks. Outside the image, it is black."""
    width = (last - first) / len(samples)
    centres = first + (samples + 0.5) * width - 0.5
    weights = (1 - (centres - pixels).abs_() / width.clamp(min=1)).clamp_(min=0)
    is_inside = (centres >= -0.5) & (centres <= len(pixels) - 0.5)
    return torch.where(is_inside, weights / weights.sum(2, keepdim=True), 0)


def _stretch(first: Tensor, last: Tensor, samples: Tensor, pixels: Tensor) -> Tensor:
    """The other way: bilinear from the samples to the pixels, and nothing outside the window."""
    places = (pixels + 0.5 - first) * len(samples) / (last - first) - 0.5
    is_inside = (first <= pixels) & (pixels < last)
    places = places.clamp(0, len(samples) - 1).where(is_inside, -1)
    return (1 - (places - samples).abs_()).clamp_(min=0)


def resample(images: Tensor, windows: Tensor | None, shape: Shape, weigh: Filter) -> Tensor:
    """(n, channels, *shape) floats, in the images' units."""
    count, channels, height, width = images.shape
    down, across = _matrices(windows, shape, (height, width), weigh, images.device)
    rows = images.to(down.dtype, memory_format=torch.contiguous_format).reshape(count, -1, width)
    narrowed = (rows @ across.squeeze(0).mT).view(count, channels, height, shape[1])
    return down[:, None] @ narrowed


def draw_positive(fields: Tensor, windows: Tensor, masks: Tensor) -> None:
    """Set the masks where each field, stretched over its window, is above zero."""
    samples = fields.shape[1], fields.shape[2]
    pixels = masks.shape[1], masks.shape[2]
    fields = fields.to(working_type(fields.device))
    zoomed = is_partial(windows, windows.new_tensor(pixels)).nonzero()[:, 0]
    down, across = _matrices(None, samples, pixels, _stretch, fields.device)
    torch.gt(down.mT @ fields @ across[0], 0, out=masks)
    if len(zoomed):  # Only these need matrices of their own.
        down, across = _matrices(windows[zoomed], samples, pixels, _stretch, fields.device)
        masks[zoomed] = down.mT @ fields[zoomed] @ across > 0


def _matrices(
    windows: Tensor | None, samples: Shape, pixels: Shape, weigh: Filter, device: torch.device
) -> list[Tensor]:
    """The (n, samples, pixels) weights down the rows, and those across the columns."""
    if windows is None:
        return _whole(samples, pixels, weigh, device)
    ends = windows.float()[..., None, None]
    matrices = []
    for axis in range(2):
        sample_indices = torch.arange(samples[axis], dtype=torch.float32, device=device)
        pixel_indices = torch.arange(pixels[axis], dtype=torch.float32, device=device)
        weights = weigh(ends[:, axis], ends[:, axis + 2], sample_indices[:, None], pixel_indices)
        matrices.append(weights.to(working_type(device)))
    return matrices


@functools.lru_cache(maxsize=64)
def _whole(samples: Shape, pixels: Shape, weigh: Filter, device: torch.device) -> list[Tensor]:
    return _matrices(torch.tensor([[0, 0, *pixels]], device=device), samples, pixels, weigh, device)
