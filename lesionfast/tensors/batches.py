"""Batches of images, as one tensor or as a list of any sizes."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import check_extremes, check_size

#: (n, channels, height, width), or (channels, height, width) each.
Images = Tensor | Sequence[Tensor]
_MOST_PIXELS = 1 << 28  # In one group, whose copy in floats must fit beside the images.


def check_images(images: Any) -> None:
    """Raise `ImageError` unless these are `Images` of one kind, with values in range."""
    if isinstance(images, Tensor):
        tensors = [images] if images.ndim and len(images) else []
        dimensions = 4
    else:
        tensors = list(images) if isinstance(images, list | tuple) else []
        dimensions = 3
    if not tensors or not all(isinstance(each, Tensor) for each in tensors):
        raise ImageError("give a tensor or a list of tensors, with at least one image")
    if len({(each.device, each.dtype, each.shape[-3:-2]) for each in tensors}) > 1:
        raise ImageError("the images must share one device, type and number of channels")
    for tensor in tensors:
        if tensor.ndim != dimensions or tensor.shape[-3] not in (1, 3):
            raise ImageError(
                "give (n, channels, height, width), or a list of (channels, height, width), with "
                f"1 or 3 channels, not {tuple(tensor.shape)}"
            )
        check_size(*tensor.shape[-2:])
        if tensor.is_floating_point():
            least, most = tensor.detach().aminmax()
            check_extremes(float(least), float(most))
        elif tensor.dtype != torch.uint8:
            raise ImageError(f"pixels must be uint8 or floats in [0, 1], not {tensor.dtype}")


def groups(images: Images) -> Iterator[tuple[Tensor, slice]]:
    """Tensors of images of one size, of bounded memory, each with its place among the images."""
    if isinstance(images, Tensor):
        counts = [(images.shape[1:], len(images))]
    else:
        by_shape = itertools.groupby(image.shape for image in images)
        counts = [(shape, len(list(alike))) for shape, alike in by_shape]
    start = 0
    for (_, height, width), count in counts:
        step = max(_MOST_PIXELS // (height * width), 1)
        stop = start + count
        for first in range(start, stop, step):
            place = slice(first, min(first + step, stop))
            group = images[place]
            yield group if isinstance(group, Tensor) else torch.stack(list(group)), place
        start = stop


def shapes_of(images: Images) -> Tensor:
    """The (n, 2) heights and widths, on the images' device."""
    distinct = images[:1] if isinstance(images, Tensor) else images
    shapes = torch.tensor([image.shape[1:] for image in distinct], device=images[0].device)
    return shapes.expand(len(images), 2)
