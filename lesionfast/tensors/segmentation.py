"""Tensors in, tensors out. Only a few numbers about a batch ever reach the host."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lesionfast.blocks.checks import check_range
from lesionfast.blocks.photo import check_extremes, check_size
from lesionfast.blocks.types import Shape
from lesionfast.blocks.unet import INPUT_SHAPE, input_shape
from lesionfast.errors import ImageError, ParameterError
from lesionfast.files.crops import MARGIN
from lesionfast.files.weights import load_weights
from lesionfast.methods import auto
from lesionfast.methods.auto import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.tensors import pieces, windows
from lesionfast.tensors.looks import Looks, look

#: How much is worked on at once, which bounds the memory beside the images and their masks.
_MOST_IMAGES, _MOST_PIXELS = 512, 1 << 26


@dataclass(frozen=True, eq=False, repr=False)
class TensorResult:
    """Everything is on the images' device."""

    images: Tensor | Sequence[Tensor]
    #: (n, height, width) booleans; a list of masks for a list of images.
    masks: Tensor | list[Tensor]
    #: (n, 4) half-open min_row, min_column, max_row and max_column; zeros if nothing was found.
    boxes: Tensor
    confidences: Tensor

    def crops(self, size: int | Shape = 224, *, margin: float = MARGIN) -> Tensor:
        """Each box with its margin, or else the whole image, resized to (n, channels, *size)."""
        height, width = size if isinstance(size, tuple | list) else (size, size)
        for side in (height, width):
            check_range("size", side, 1, 4096, whole=True)
        check_range("margin", margin, 0, 100)
        crops = []
        for images, rows in _groups(self.images):
            whole, (first, last) = _whole(images), self.boxes[rows].split(2, 1)
            extra = (margin * (last - first).amax(1, keepdim=True).double()).round().long()
            grown = torch.cat(
                [(first - extra).clamp(min=0), (last + extra).minimum(whole[:, 2:])], 1
            )
            crop = windows.resample(
                images, grown.where(last[:, :1] > 0, whole), (height, width), windows.tent
            )
            crops.append(
                (
                    crop.clamp_(0, 1)
                    if images.is_floating_point()
                    else crop.round_().clamp_(0, 255)
                ).to(images.dtype)
            )
        return torch.cat(crops)


class Findings(NamedTuple):
    looks: Looks
    #: The part of each image that its look covers.
    windows: Tensor


def segment_tensors(
    images: Tensor | Sequence[Tensor], method: str | Method | None = None
) -> TensorResult:
    """Outline a batch of images with `auto`, on whichever device they lie.

    Parameters
    ----------
    images
        (n, channels, height, width), or a list of (channels, height, width) of any sizes. They are
        RGB or grey, as uint8 or floats in [0, 1], and are never changed.
    method
        `auto`, or its parameters such as ``Auto(flips=1)``.
    """
    chosen, masks, boxes, confidences = on_tensors(method), [], [], []
    _check(images)
    with torch.no_grad(), torch.autocast(images[0].device.type, enabled=False):
        for first in range(0, len(images), _MOST_IMAGES):
            part = images[first : first + _MOST_IMAGES]
            looks, covered = find(part, chosen)
            for group, rows in _groups(part):
                height, width = group.shape[2:]
                masks.append(
                    windows.positive(
                        turned(looks.fields[rows], group), covered[rows], (height, width)
                    )
                )
                boxes.append(pieces.boxes(masks[-1]))
            confidences.append(looks.confidences)
    joined = torch.cat(masks) if isinstance(images, Tensor) else [mask for (mask,) in masks]
    return TensorResult(images, joined, torch.cat(boxes), torch.cat(confidences))


def on_tensors(method: str | Method | None) -> Auto:
    if not isinstance(chosen := resolve(method), Auto):
        raise ParameterError(f"only auto runs on a GPU or on tensors, not {type(chosen).__name__}")
    return chosen


def find(images: Tensor | Sequence[Tensor], method: Auto) -> Findings:
    """A look at each whole image, and a closer one where the lesion is small."""
    weights, groups = load_weights(method.weights), list(_groups(images))
    levels = torch.cat([_levels(group, _whole(group)) for group, _ in groups])
    looks, device = look(levels, method, weights), levels.device
    shapes = torch.tensor(
        [group.shape[2:] for group, _ in groups for _ in range(len(group))], device=device
    )
    covered = torch.cat([torch.zeros_like(shapes), shapes], 1)
    if not method.zoom:
        return Findings(looks, covered)
    found = pieces.boxes(looks.regions)
    found = (found.view(-1, 2, 2) / found.new_tensor(INPUT_SHAPE)).double()
    found = (
        (
            found.where((shapes[:, 0] <= shapes[:, 1])[:, None, None], found.flip(2))
            * shapes[:, None]
        )
        .round()
        .long()
    )
    closer = auto.close_up(found[:, 0], found[:, 1], shapes, 0, torch)
    is_small = (auto.span(found[:, 0], found[:, 1], shapes, torch) < auto.SMALL) & (
        looks.confidences > 0
    )
    if not (chosen := (is_small & (closer != covered).any(1)).nonzero()[:, 0]).numel():
        return Findings(looks, covered)
    closer, part = (
        closer[chosen],
        images[chosen]
        if isinstance(images, Tensor)
        else [images[each] for each in chosen.tolist()],
    )
    levels = torch.cat([_levels(group, closer[rows]) for group, rows in _groups(part)])
    # The window is centred on the lesion, unless the image's edge is in the way.
    meant = _marked(
        found[chosen] - closer[:, None, :2], closer[:, 2:] - closer[:, :2], shapes[chosen]
    )
    second = look(levels, method, weights, meant)
    kept = (second.confidences > 0).nonzero()[:, 0]
    for whole, close in zip((*looks[:3], covered), (*second[:3], closer), strict=True):
        whole[chosen[kept]] = close[kept]
    return Findings(looks, covered)


def _marked(boxes: Tensor, sizes: Tensor, shapes: Tensor) -> Tensor:
    """Masks of (n, 2, 2) boxes within windows of the given sizes, as the network sees those."""
    shares = boxes / sizes[:, None]
    shares = shares.where((shapes[:, 0] <= shapes[:, 1])[:, None, None], shares.flip(2))
    rows, columns = (
        (
            (places := (torch.arange(count, device=boxes.device) + 0.5) / count)
            >= shares[:, 0, axis, None]
        )
        & (places < shares[:, 1, axis, None])
        for axis, count in enumerate(INPUT_SHAPE)
    )
    return rows[:, :, None] & columns[:, None]


def turned(maps: Tensor, images: Tensor) -> Tensor:
    """Between the images' orientation and the network's."""
    return maps.mT if images.shape[-2] > images.shape[-1] else maps


def _levels(images: Tensor, within: Tensor) -> Tensor:
    small = windows.resample(
        images, within, input_shape((images.shape[2], images.shape[3])), windows.area
    )
    levels = (small * (255 if images.is_floating_point() else 1) + 0.5).floor_().clamp_(0, 255)
    return turned(levels, images).expand(-1, 3, -1, -1)


def _whole(images: Tensor) -> Tensor:
    return torch.tensor([[0, 0, *images.shape[2:]]], device=images.device)


def _groups(images: Tensor | Sequence[Tensor]) -> Iterator[tuple[Tensor, slice]]:
    """Batches of one size, each with its place among the images."""
    if not isinstance(images, Tensor):
        return ((image[None], slice(place, place + 1)) for place, image in enumerate(images))
    step = max(_MOST_PIXELS // (images.shape[2] * images.shape[3]), 1)
    places = (slice(first, first + step) for first in range(0, len(images), step))
    return ((images[rows], rows) for rows in places)


def _check(images: Any) -> None:
    batches = [images] if isinstance(images, Tensor) else images
    if not (
        isinstance(batches, list | tuple)
        and all(isinstance(each, Tensor) for each in batches)
        and len(images if getattr(images, "ndim", 1) else ())
    ):
        raise ImageError("give a tensor or a list of tensors, with at least one image")
    if len({(each.device, each.dtype, each.shape[-3:-2]) for each in batches}) > 1:
        raise ImageError("the images must share one device, type and number of channels")
    for each in batches:
        if each.ndim != 3 + (each is images) or each.shape[-3] not in (1, 3):
            raise ImageError(
                "give (n, channels, height, width), or a list of (channels, height, width), with "
                f"1 or 3 channels, not {tuple(each.shape)}"
            )
        check_size(*each.shape[-2:])
        if each.is_floating_point():
            check_extremes(*map(float, each.detach().aminmax()))
        elif each.dtype != torch.uint8:
            raise ImageError(f"pixels must be uint8 or floats in [0, 1], not {each.dtype}")
