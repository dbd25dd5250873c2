"""Connected pieces of (n, height, width) masks, without leaving their device."""

import torch
from torch import Tensor
from torch.nn import functional


def label(masks: Tensor, *, diagonals: bool) -> Tensor:
    """One more than the flat index of the last pixel of each pixel's piece; 0 outside the masks.

    Each round hangs every tree on its highest neighbour and flattens it, so few are needed.
    """
    count, height, width = masks.shape
    labels = torch.arange(1, height * width + 1, device=masks.device) * masks.flatten(1)
    while True:
        near = _highest_near(labels.view(masks.shape).float(), diagonals).long() * masks
        if torch.equal(near := near.flatten(1), labels):
            return labels.view(masks.shape)
        parents = torch.arange(height * width + 1, device=masks.device).repeat(count, 1)
        # Pixels that learn nothing write to places of their own, or they would all queue for one.
        places = torch.where(near > labels, labels, parents[:, 1:])
        parents.scatter_reduce_(1, places, near, "amax")
        for _ in range(max(height, width).bit_length()):
            parents = parents.gather(1, parents)
        labels = parents.gather(1, labels)


def _highest_near(values: Tensor, diagonals: bool) -> Tensor:
    padded = functional.pad(values, (1, 1, 1, 1))
    across = torch.maximum(torch.maximum(padded[..., :-2], padded[..., 2:]), padded[..., 1:-1])
    around = across if diagonals else padded[..., 1:-1]
    return torch.maximum(torch.maximum(around[:, :-2], around[:, 2:]), across[:, 1:-1])


def sizes(labels: Tensor, counted: Tensor) -> Tensor:
    """(n, labels): how many of each piece's pixels are counted."""
    flat, counted = labels.flatten(1), (counted & (labels > 0)).flatten(1)
    own = torch.arange(1, flat.shape[1] + 1, device=flat.device)
    totals = flat.new_zeros(len(flat), flat.shape[1] + 1, dtype=torch.int32)
    return totals.scatter_add_(1, torch.where(counted, flat, own), counted.int())


def filled(masks: Tensor) -> Tensor:
    """With the background that is not 4-connected to outside."""
    gaps = label(functional.pad(~masks, (1, 1, 1, 1), value=True), diagonals=False)
    return (gaps != gaps[:, :1, :1])[:, 1:-1, 1:-1]


def boxes(masks: Tensor) -> Tensor:
    """(n, 4) half-open top, left, bottom and right; zeros for an empty mask."""
    lines = [masks.view(torch.uint8).amax(axis) for axis in (2, 1)]
    firsts = [line.argmax(1) for line in lines]
    lasts = [line.shape[1] - line.flip(1).argmax(1) for line in lines]
    return torch.stack(firsts + lasts, 1) * lines[0].amax(1, keepdim=True)
