"""Resampling a window of each image, as two products with matrices.

Windows are (n, 4) top, left, bottom and right, or None for whole images.
"""

import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from lesionfast.core.types import Shape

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


def shrink(images: Tensor, windows: Tensor | None, shape: Shape) -> Tensor:
    """The means over areas of a landscape `shape`. A portrait window is transposed to fit."""
    if windows is None:
        if images.shape[2] > images.shape[3]:
            return resample(images, None, shape[::-1], area).mT
        return resample(images, None, shape, area)
    shrunk = images.new_empty((*images.shape[:2], *shape), dtype=working_type(images.device))
    for chosen, is_turned in _by_orientation(windows, torch.ones_like(windows[:, 0]).bool()):
        part = resample(images[chosen], windows[chosen], shape[::-1] if is_turned else shape, area)
        shrunk[chosen] = part.mT if is_turned else part
    return shrunk


def draw_positive(fields: Tensor, windows: Tensor, masks: Tensor) -> None:
    """Set the masks where each landscape field, stretched over its window, is above zero."""
    pixels = masks.shape[1], masks.shape[2]
    fields = fields.to(working_type(fields.device))

    def stretched(maps: Tensor, over: Tensor | None, is_turned: bool) -> Tensor:
        maps = maps.mT if is_turned else maps
        samples = maps.shape[1], maps.shape[2]
        down, across = _matrices(over, samples, pixels, _stretch, maps.device)
        return down.mT @ maps @ across.squeeze(0)

    torch.gt(stretched(fields, None, pixels[0] > pixels[1]), 0, out=masks)
    # Only these need matrices of their own.
    is_partial = (windows != windows.new_tensor([0, 0, *pixels])).any(1)
    for chosen, is_turned in _by_orientation(windows, is_partial):
        masks[chosen] = stretched(fields[chosen], windows[chosen], is_turned) > 0


def is_portrait(windows: Tensor) -> Tensor:
    return windows[:, 2] - windows[:, 0] > windows[:, 3] - windows[:, 1]


def in_landscape(boxes: Tensor, windows: Tensor) -> Tensor:
    """(n, 4) boxes, with rows and columns swapped where their windows are portrait."""
    return torch.where(is_portrait(windows)[:, None], boxes[:, [1, 0, 3, 2]], boxes)


def _by_orientation(windows: Tensor, is_wanted: Tensor) -> Iterator[tuple[Tensor, bool]]:
    """The indices of the wanted windows in landscape, if any, and then of those in portrait."""
    for is_turned in (False, True):
        chosen = (is_wanted & (is_portrait(windows) == is_turned)).nonzero()[:, 0]
        if chosen.numel():
            yield chosen, is_turned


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
