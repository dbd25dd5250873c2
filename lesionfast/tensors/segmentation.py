"""Tensors in, tensors out. Only a few numbers about a batch are ever copied to the host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lesionfast.core.boxes import CROP_MARGIN, crop_shape, fitted_boxes
from lesionfast.core.checks import check_range
from lesionfast.core.flags import Flag
from lesionfast.core.types import Shape
from lesionfast.methods.auto.zoom import cells_under
from lesionfast.methods.base import Method
from lesionfast.methods.prompts import checked_boxes, checked_points
from lesionfast.network.confidence import Judgement
from lesionfast.tensors import pieces, windows
from lesionfast.tensors.batches import Images, check_images, groups, shapes_of
from lesionfast.tensors.detection import as_auto, detect

#: How many are worked on at once, which bounds the memory beside the images and their masks.
_MOST_IMAGES = 2048


@dataclass(frozen=True, eq=False, repr=False)
class TensorResult:
    """What `segment_tensors` returns. Everything is on the images' device.

    Attributes
    ----------
    images
        The input, which is kept for `crops`.
    masks
        (n, height, width) booleans, or a list of masks for a list of images.
    boxes
        (n, 4) half-open min_row, min_column, max_row and max_column; zeros if nothing was found.
    confidences
        (n,) estimates of each mask's Jaccard, from 0 to 1.
    flags
        (n,) booleans under "several_lesions" and "not_skin".

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> import torch
    >>> image = torch.tensor(draw_lesion().image).permute(2, 0, 1)
    >>> lesionfast.segment_tensors([image]).crops(64).shape
    torch.Size([1, 3, 64, 64])
    """

    images: Images
    masks: Tensor | list[Tensor]
    boxes: Tensor
    confidences: Tensor
    flags: dict[Flag, Tensor]

    def crops(self, size: int | Shape = 224, *, margin: float = CROP_MARGIN) -> Tensor:
        """Cut out each lesion, or the whole image where there is none, at one size.

        Nothing is distorted: the boxes are those of `CropToLesion` and of ``--crop-size``.

        Parameters
        ----------
        size
            The crops' height and width, or one number for both.
        margin
            How far each box grows on every side, as a share of its longer side.

        Returns
        -------
        Tensor
            (n, channels, height, width), of the images' type.
        """
        shape = crop_shape(size)
        check_range("margin", margin, 0, 100)
        check_images(self.images)  # They may have been normalised in place since.
        boxes = fitted_boxes(self.boxes, shapes_of(self.images), margin, shape, torch)
        with torch.autocast(boxes.device.type, enabled=False):
            parts = [
                windows.resample(group, boxes[place], shape, windows.tent)
                for group, place in groups(self.images)
            ]
        crops = torch.cat(parts)
        dtype = self.images[0].dtype
        if dtype.is_floating_point:
            return crops.clamp_(0, 1).to(dtype)
        return crops.round_().clamp_(0, 255).to(dtype)


def segment_tensors(
    images: Images, method: str | Method | None = None, *, point: Any = None, box: Any = None
) -> TensorResult:
    """Outline a batch of images with `auto`, on whichever device they lie.

    Parameters
    ----------
    images
        (n, channels, height, width), or a list of (channels, height, width) of any sizes. They are
        RGB or grey, as uint8 or floats in [0, 1], and are never changed.
    method
        `auto`, or its parameters such as ``Auto(flips=4)``.
    point, box
        As for `segment`: (n, 2) clicks or (n, 4) boxes, or one for all images.

    Returns
    -------
    TensorResult
        The masks, boxes, confidences and flags, on the images' device.

    Raises
    ------
    ImageError
        If the images have another layout or type, or hold values out of range.
    ParameterError
        If the method is not `auto`, or a point or a box lies outside its image.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> import torch
    >>> image = torch.tensor(draw_lesion().image).permute(2, 0, 1)
    >>> lesionfast.segment_tensors(torch.stack([image, image])).masks.shape
    torch.Size([2, 480, 640])
    """
    auto = as_auto(method)
    check_images(images)
    points = _checked(point, checked_points, images)
    bounds = _checked(box, checked_boxes, images)
    masks: Any = _new_masks(images) if isinstance(images, Tensor) else []
    boxes = []
    judgements = []
    with torch.no_grad(), torch.autocast(images[0].device.type, enabled=False):
        for first in range(0, len(images), _MOST_IMAGES):
            taken = slice(first, first + _MOST_IMAGES)
            part = images[taken]
            prompts = [None if each is None else each[taken] for each in (points, bounds)]
            predictions, covered, _ = detect(part, auto, *prompts)
            judgements.append(predictions.judgement)
            for group, place in groups(part):
                if isinstance(masks, Tensor):
                    drawn = masks[first:][place]
                else:
                    drawn = _new_masks(group)
                    masks += drawn.unbind()
                windows.draw_positive(predictions.fields[place], covered[place], drawn)
                if bounds is not None:
                    drawn &= cells_under(
                        bounds[taken][place], (group.shape[2], group.shape[3]), torch
                    )
                boxes.append(pieces.boxes(drawn))
    judgement = Judgement(*map(torch.cat, zip(*judgements, strict=True)))
    flags = {Flag.SEVERAL_LESIONS: judgement.several_lesions, Flag.NOT_SKIN: judgement.not_skin}
    return TensorResult(images, masks, torch.cat(boxes), judgement.confidence, flags)


def _checked(prompts: Any, check: Callable[[Any, Any], Any], images: Images) -> Tensor | None:
    """Points or boxes as whole numbers on the images' device, one for each image."""
    if prompts is None:
        return None
    numbers = prompts.tolist() if isinstance(prompts, Tensor) else prompts
    return torch.tensor(check(numbers, shapes_of(images).tolist()), device=images[0].device)


def _new_masks(images: Tensor) -> Tensor:
    return images.new_empty((len(images), *images.shape[2:]), dtype=torch.bool)
