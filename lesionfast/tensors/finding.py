"""`Auto.find` for a batch: a look at each whole image, and a closer one at small lesions."""

import itertools
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from lesionfast.core.errors import ParameterError
from lesionfast.methods import auto
from lesionfast.methods.auto import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.network.unet import INPUT_SHAPE, input_shape
from lesionfast.network.weights import load_weights
from lesionfast.tensors import pieces, windows
from lesionfast.tensors.looks import Looks, look

#: (n, channels, height, width), or (channels, height, width) each.
Images = Tensor | Sequence[Tensor]
_MOST_PIXELS = 1 << 28


def on_tensors(method: str | Method | None) -> Auto:
    if not isinstance(chosen := resolve(method), Auto):
        raise ParameterError(f"only auto runs on a GPU or on tensors, not {type(chosen).__name__}")
    return chosen


def groups(images: Images) -> Iterator[tuple[Tensor, slice]]:
    """Batches of one size and of bounded memory, each with its place among the images."""
    if not isinstance(images, Tensor):
        alike = [
            (shape, len(list(same)))
            for shape, same in itertools.groupby(each.shape for each in images)
        ]
    else:
        alike = [(images.shape[1:], len(images))]
    start = 0
    for (_, height, width), count in alike:
        step, stop = max(_MOST_PIXELS // (height * width), 1), start + count
        for first in range(start, stop, step):
            group = images[rows := slice(first, min(first + step, stop))]
            yield group if isinstance(group, Tensor) else torch.stack(list(group)), rows
        start = stop


def whole_windows(images: Images) -> Tensor:
    listed = images[:1] if isinstance(images, Tensor) else images
    corners = [[0, 0, *image.shape[1:]] for image in listed]
    return torch.tensor(corners, device=images[0].device).expand(len(images), 4).clone()


def turned(maps: Tensor, images: Tensor) -> Tensor:
    """Between the images' orientation and the network's."""
    return maps.mT if images.shape[-2] > images.shape[-1] else maps


def find(images: Images, method: Auto) -> tuple[Looks, Tensor]:
    """Each image's final look, and the window that it covers."""
    weights, covered = load_weights(method.weights), whole_windows(images)
    looks, shapes = look(_levels(images, None), method, weights), covered[:, None, 2:]
    if not method.zoom:
        return looks, covered
    grid, is_landscape = covered.new_tensor(INPUT_SHAPE), shapes[..., :1] <= shapes[..., 1:]
    shares = pieces.boxes(looks.regions).view(-1, 2, 2) / grid
    corners = (shares.where(is_landscape, shares.flip(2)) * shapes).round().long()
    box = corners[:, 0], corners[:, 1], shapes[:, 0]
    closer, is_small = auto.close_up(*box, 0, torch), auto.span(*box, torch) < auto.SMALL
    chosen = (is_small & (looks.confidences > 0) & (closer != covered).any(1)).nonzero()[:, 0]
    if not chosen.numel():
        return looks, covered
    shares = (corners - closer[:, None, :2]) / (closer[:, None, 2:] - closer[:, None, :2])
    meant = (shares.where(is_landscape, shares.flip(2)) * grid).round().long().flatten(1)[chosen]
    part = [images[each] for each in chosen.tolist()]
    second = look(_levels(part, closer := closer[chosen]), method, weights, meant)
    kept = (second.confidences > 0).nonzero()[:, 0]
    # Only the whole view can see other lesions, so its flags stay.
    for whole, close in zip((*looks[:3], covered), (*second[:3], closer), strict=True):
        whole[chosen[kept]] = close[kept]
    return looks, covered


def _levels(images: Images, within: Tensor | None) -> Tensor:
    parts = []
    for group, rows in groups(images):
        shape = input_shape((group.shape[2], group.shape[3]))
        window = None if within is None else within[rows]
        parts.append(turned(windows.resample(group, window, shape, windows.area), group))
    levels = torch.cat(parts).float().mul_(255 if images[0].is_floating_point() else 1)
    return levels.add_(0.5).floor_().clamp_(0, 255).expand(-1, 3, -1, -1)
