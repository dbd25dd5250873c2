"""`auto`'s search for a batch: margins, a pass over each picture, and close-ups of some."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lesionfast.core.errors import ParameterError
from lesionfast.methods.auto import zoom
from lesionfast.methods.auto.detection import CoarseDetection
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.network.confidence import Judgement
from lesionfast.network.prompts import click_prompt, prompt_plane
from lesionfast.network.unet import INPUT_SHAPE
from lesionfast.ops import margins
from lesionfast.tensors import windows
from lesionfast.tensors.batches import Images, groups, shapes_of
from lesionfast.tensors.prediction import Predictions, predict
from lesionfast.tensors.windows import in_landscape


class Found(NamedTuple):
    """An entry per image."""

    predictions: Predictions
    #: The windows that the predictions cover.
    windows: Tensor
    #: The parts of the images within their flat margins.
    pictures: Tensor


def as_auto(method: str | Method | None) -> Auto:
    """The method's parameters, if it is `auto`."""
    chosen = resolve(method)
    if not isinstance(chosen, Auto):
        raise ParameterError(f"only auto runs on a GPU or on tensors, not {type(chosen).__name__}")
    return chosen


def detect(
    images: Images, method: Auto, points: Tensor | None = None, boxes: Tensor | None = None
) -> Found:
    """Each image's main lesion, or that at one of (n, 2) points or in one of (n, 4) boxes."""
    pictures, levels = _within_margins(images)
    marks = boxes if points is None else torch.cat([points, points + 1], 1)
    if boxes is not None:
        covered = (
            zoom.close_up(boxes, pictures, 0, torch, zoom.BOX_SPAN) if method.zoom else pictures
        )
        _update_thumbnails(levels, images, covered, _indices((covered != pictures).any(1)))
        allowed = _cells_under(boxes, covered)
        return Found(_look(levels, covered, method, marks, boxes, allowed), covered, pictures)

    prompts = None if points is None else click_prompt(points, torch)
    found = Found(_look(levels, pictures, method, marks, prompts), pictures.clone(), pictures)
    if marks is not None:
        _look_round_missed_marks(images, method, found, marks, prompts)
    if method.zoom:
        _zoom_in(images, method, found, prompts)
    return found


def coarse_detections(images: Sequence[Tensor], method: Auto) -> list[CoarseDetection]:
    """`detect`, with the results on the host, for workers that draw and write them."""
    predictions, covered, pictures = detect(images, method)
    judgements = map(Judgement, *(part.tolist() for part in predictions.judgement))
    qualities = [judgement.quality() for judgement in judgements]
    is_portrait = windows.is_portrait(covered).tolist()
    fields = [
        field.T if is_turned else field
        for field, is_turned in zip(predictions.fields.cpu().numpy(), is_portrait, strict=True)
    ]
    boxes = map(tuple, covered.tolist())
    is_blank = predictions.is_blank.tolist()
    return list(
        map(CoarseDetection, fields, boxes, qualities, is_blank, map(tuple, pictures.tolist()))
    )


def _within_margins(images: Images) -> tuple[Tensor, Tensor]:
    """Each image's picture, and a thumbnail of that."""
    shapes = shapes_of(images)
    pictures = torch.cat([torch.zeros_like(shapes), shapes], 1)
    levels = _thumbnails(images, None)
    for _ in range(margins.MOST_NESTED):
        flat = _indices(margins.has_flat_side(levels, torch))
        if not flat.numel():
            break
        outer = pictures[flat]
        inner = in_landscape(
            margins.trimmed(in_landscape(outer, outer), levels[flat], torch), outer
        )
        cut = flat[(inner != outer).any(1)]
        if not cut.numel():
            break
        pictures[flat] = inner
        _update_thumbnails(levels, images, pictures, cut)
    return pictures, levels


def _look_round_missed_marks(
    images: Images, method: Auto, found: Found, marks: Tensor, prompts: Tensor | None
) -> None:
    """Where no lesion lies under a mark, take that of a close-up if it does."""
    close_ups = zoom.close_up(marks, found.pictures, zoom.LEAST_SHARE_ROUND_MARK, torch)
    is_missed = ~_overlap(found.predictions.regions, _cells_under(marks, found.pictures))
    missed = _indices(is_missed & (close_ups != found.pictures).any(1))
    if not missed.numel():
        return
    close = _look_closely(images, method, missed, close_ups, marks, prompts)
    is_hit = _overlap(close.regions, _cells_under(marks, close_ups)[missed])
    _adopt(found, missed, close, close_ups, is_hit)


def _zoom_in(images: Images, method: Auto, found: Found, prompts: Tensor | None) -> None:
    """Take each small lesion from a close-up, if that finds it again."""
    wide = found.predictions
    landscape = in_landscape(found.windows, found.windows)
    boxes = zoom.to_image(wide.candidates, landscape, landscape.new_tensor(INPUT_SHAPE), torch)
    boxes = in_landscape(boxes, found.windows)
    is_wanted, close_ups = zoom.plan_zoom(boxes, found.windows, torch)
    zoomed = _indices(is_wanted)
    if not zoomed.numel():
        return
    close = _look_closely(images, method, zoomed, close_ups, boxes, prompts)
    judgement = close.judgement.within(Judgement(*(part[zoomed] for part in wide.judgement)))
    is_found = close.regions.flatten(1).any(1)
    _adopt(found, zoomed, close._replace(judgement=judgement), close_ups, is_found)


def _look_closely(
    images: Images,
    method: Auto,
    chosen: Tensor,
    close_ups: Tensor,
    marks: Tensor,
    prompts: Tensor | None,
) -> Predictions:
    """A pass over the close-ups of the images with some indices."""
    levels = _thumbnails([images[index] for index in chosen.tolist()], close_ups[chosen])
    prompts = None if prompts is None else prompts[chosen]
    return _look(levels, close_ups[chosen], method, marks[chosen], prompts)


def _look(
    levels: Tensor,
    covered: Tensor,
    method: Auto,
    marks: Tensor | None,
    prompts: Tensor | None,
    allowed: Tensor | None = None,
) -> Predictions:
    """A pass over the thumbnails of some windows. Marks and prompts are in the images' pixels."""
    marked = None if marks is None else _cells_under(marks, covered)
    planes = None if prompts is None else prompt_plane(_cells(prompts, covered), INPUT_SHAPE, torch)
    return predict(levels, method, marked, planes, allowed)


def _adopt(
    found: Found, chosen: Tensor, close: Predictions, close_ups: Tensor, is_better: Tensor
) -> None:
    """Put the better ones of the predictions for the `chosen` images into `found`."""
    better = _indices(is_better)
    replaced = chosen[better]
    for ours, theirs in zip(found.predictions.tensors(), close.tensors(), strict=True):
        ours[replaced] = theirs[better]
    found.windows[replaced] = close_ups[replaced]


def _thumbnails(images: Images, within: Tensor | None) -> Tensor:
    """The images, or a window of each, at the network's size, as RGB levels in landscape."""
    parts = [
        windows.shrink(group, None if within is None else within[place], INPUT_SHAPE)
        for group, place in groups(images)
    ]
    levels = torch.cat(parts).float()
    if images[0].is_floating_point():
        levels *= 255
    rounded = levels.add_(0.5).floor_().clamp_(0, 255)
    return rounded.expand(-1, 3, -1, -1).contiguous()


def _update_thumbnails(levels: Tensor, images: Images, within: Tensor, chosen: Tensor) -> None:
    if chosen.numel():
        levels[chosen] = _thumbnails([images[index] for index in chosen.tolist()], within[chosen])


def _cells(boxes: Tensor, covered: Tensor) -> Tensor:
    """Boxes of the images, in the cells of the maps that cover some windows."""
    landscape = [in_landscape(each, covered) for each in (boxes, covered)]
    cells: Tensor = zoom.to_cells(
        landscape[0], landscape[1], covered.new_tensor(INPUT_SHAPE), torch
    )
    return cells


def _cells_under(boxes: Tensor, covered: Tensor) -> Tensor:
    masks: Tensor = zoom.cells_under(_cells(boxes, covered), INPUT_SHAPE, torch)
    return masks


def _overlap(masks: Tensor, others: Tensor) -> Tensor:
    return (masks & others).flatten(1).any(1)


def _indices(is_chosen: Tensor) -> Tensor:
    return is_chosen.nonzero()[:, 0]
