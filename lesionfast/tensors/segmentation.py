"""Tensors in, tensors out. Only a few numbers about a batch ever reach the host."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ImageError
from lesionfast.core.photo import check_extremes, check_size
from lesionfast.core.types import Shape
from lesionfast.files.crops import MARGIN
from lesionfast.methods.base import Method
from lesionfast.tensors import pieces, windows
from lesionfast.tensors.finding import Images, find, groups, on_tensors, turned, whole_windows

#: How much is worked on at once, which bounds the memory beside the images and their masks.
_MOST_IMAGES = 2048


@dataclass(frozen=True, eq=False, repr=False)
class TensorResult:
    """Everything is on the images' device."""

    images: Images
    #: (n, height, width) booleans; a list of masks for a list of images.
    masks: Tensor | list[Tensor]
    #: (n, 4) half-open min_row, min_column, max_row and max_column; zeros if nothing was found.
    boxes: Tensor
    confidences: Tensor

    def crops(self, size: int | Shape = 224, *, margin: float = MARGIN) -> Tensor:
        """Each box with its margin, or else the whole image, resized to (n, channels, *size)."""
        height, width = size if isinstance(size, tuple) and len(size) == 2 else (size, size)
        for side in (height, width):
            check_range("size", side, 1, 4096, whole=True)
        check_range("margin", margin, 0, 100)
        _check(self.images)  # They may have been normalised in place since.
        whole, (first, last) = whole_windows(self.images), self.boxes.split(2, 1)
        extra = (margin * (last - first).amax(1, keepdim=True)).round().long()
        grown = torch.cat([(first - extra).clamp(min=0), (last + extra).minimum(whole[:, 2:])], 1)
        grown, kind = grown.where(last[:, :1] > 0, whole), self.images[0].dtype
        with torch.autocast(whole.device.type, enabled=False):
            crops = torch.cat(
                [
                    windows.resample(group, grown[rows], (height, width), windows.tent)
                    for group, rows in groups(self.images)
                ]
            )
        return (crops.clamp_(0, 1) if kind.is_floating_point else crops.round_().clamp_(0, 255)).to(
            kind
        )


def segment_tensors(images: Images, method: str | Method | None = None) -> TensorResult:
    """Outline a batch of images with `auto`, on whichever device they lie.

    Parameters
    ----------
    images
        (n, channels, height, width), or a list of (channels, height, width) of any sizes. They are
        RGB or grey, as uint8 or floats in [0, 1], and are never changed.
    method
        `auto`, or its parameters such as ``Auto(flips=1)``.
    """
    chosen, boxes, confidences = on_tensors(method), [], []
    _check(images)
    masks: Any = []
    if isinstance(images, Tensor):
        masks = images.new_empty((len(images), *images.shape[2:]), dtype=torch.bool)
    with torch.no_grad(), torch.autocast(images[0].device.type, enabled=False):
        for first in range(0, len(images), _MOST_IMAGES):
            looks, covered = find(part := images[first : first + _MOST_IMAGES], chosen)
            for group, rows in groups(part):
                if isinstance(masks, Tensor):
                    drawn = masks[first:][rows]
                else:
                    drawn = group.new_empty((len(group), *group.shape[2:]), dtype=torch.bool)
                    masks += drawn.unbind()
                windows.draw_positive(turned(looks.fields[rows], group), covered[rows], drawn)
                boxes.append(pieces.boxes(drawn))
            confidences.append(looks.confidences)
    return TensorResult(images, masks, torch.cat(boxes), torch.cat(confidences))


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
