"""`Auto.find` for a batch: the network on each whole image, then on close-ups of small lesions."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lesionfast.core.errors import ParameterError
from lesionfast.methods.auto.detection import CoarseDetection
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.auto.zoom import plan_zoom
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.network.confidence import to_quality
from lesionfast.network.unet import INPUT_SHAPE, input_shape
from lesionfast.network.weights import load_weights
from lesionfast.tensors import pieces, windows
from lesionfast.tensors.batches import Images, groups, shapes_of, transposed_if_portrait
from lesionfast.tensors.prediction import Predictions, predict


def as_auto(method: str | Method | None) -> Auto:
    """The method's parameters, if it is `auto`."""
    chosen = resolve(method)
    if not isinstance(chosen, Auto):
        raise ParameterError(f"only auto runs on a GPU or on tensors, not {type(chosen).__name__}")
    return chosen


def detect(images: Images, method: Auto) -> tuple[Predictions, Tensor]:
    """Each image's final prediction, and the (n, 4) windows that those cover."""
    weights = load_weights(method.weights)
    shapes = shapes_of(images)
    covered = torch.cat([torch.zeros_like(shapes), shapes], 1)
    whole = predict(_thumbnails(images, None), method, weights)
    if not method.zoom:
        return whole, covered

    is_wanted, close_ups = plan_zoom(_boxes_at_full_size(whole.regions, shapes), shapes, torch)
    zoomed = is_wanted.nonzero()[:, 0]
    if not zoomed.numel():
        return whole, covered
    close_ups = close_ups[zoomed]
    marks = _within_windows(whole.regions[zoomed], close_ups, shapes[zoomed])
    thumbnails = _thumbnails([images[index] for index in zoomed.tolist()], close_ups)
    close = predict(thumbnails, method, weights, marks)

    # Only the whole view can see other lesions, so its flags stay.
    found = (close.confidences > 0).nonzero()[:, 0]
    replaced = zoomed[found]
    whole.regions[replaced] = close.regions[found]
    whole.fields[replaced] = close.fields[found]
    whole.confidences[replaced] = close.confidences[found]
    covered[replaced] = close_ups[found]
    return whole, covered


def coarse_detections(images: Sequence[Tensor], method: Auto) -> list[CoarseDetection]:
    """`detect`, with the results on the host, for workers that draw and write them."""
    predictions, covered = detect(images, method)
    qualities = map(
        to_quality,
        predictions.confidences.tolist(),
        predictions.low_contrast.tolist(),
        predictions.several_lesions.tolist(),
    )
    fields = [
        transposed_if_portrait(field, image).numpy()
        for field, image in zip(predictions.fields.cpu(), images, strict=True)
    ]
    boxes = map(tuple, covered.tolist())
    return list(map(CoarseDetection, fields, boxes, qualities, predictions.is_blank.tolist()))


def _thumbnails(images: Images, within: Tensor | None) -> Tensor:
    """The images, or a window of each, at the network's size, as RGB levels in landscape."""
    parts = []
    for group, place in groups(images):
        shape = input_shape((group.shape[2], group.shape[3]))
        window = None if within is None else within[place]
        resized = windows.resample(group, window, shape, windows.area)
        parts.append(transposed_if_portrait(resized, group))
    levels = torch.cat(parts).float()
    if images[0].is_floating_point():
        levels *= 255
    rounded = levels.add_(0.5).floor_().clamp_(0, 255)
    return rounded.expand(-1, 3, -1, -1)


def _boxes_at_full_size(regions: Tensor, shapes: Tensor) -> Tensor:
    """The boxes of regions at the network's size, in the pixels of their images."""
    shares = pieces.boxes(regions).view(-1, 2, 2) / shapes.new_tensor(INPUT_SHAPE)
    corners = _swapped_if_portrait(shares, shapes) * shapes[:, None]
    return corners.round().long().flatten(1)


def _within_windows(regions: Tensor, close_ups: Tensor, shapes: Tensor) -> Tensor:
    """Regions of whole images, as their close-ups show them."""
    shares = _swapped_if_portrait(close_ups.view(-1, 2, 2) / shapes[:, None], shapes)
    indices = []
    for axis, size in enumerate(INPUT_SHAPE):
        first, last = shares[..., axis].split(1, dim=1)
        centres = torch.arange(size, device=regions.device) + 0.5
        indices.append((first * size + centres * (last - first)).long())
    rows, columns = indices
    images = torch.arange(len(regions), device=regions.device)
    return regions[images[:, None, None], rows[:, :, None], columns[:, None, :]]


def _swapped_if_portrait(corners: Tensor, shapes: Tensor) -> Tensor:
    """`transposed_if_portrait` for (n, 2, 2) corners of boxes."""
    is_portrait = shapes[:, 0] > shapes[:, 1]
    return torch.where(is_portrait[:, None, None], corners.flip(2), corners)
