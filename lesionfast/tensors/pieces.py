"""Connected pieces of (n, height, width) masks, as runs of pixels that never leave their device."""

import torch
from torch import Tensor
from torch.nn import functional


class Pieces:
    """The runs of a batch, as indices into all its masks with a margin of background round each."""

    def __init__(self, masks: Tensor, *, diagonals: bool) -> None:
        padded = functional.pad(masks, (1, 1, 1, 1))
        self._shape, flat, self._stride = padded.shape, padded.flatten(), padded.shape[2]
        ends = (flat[1:] != flat[:-1]).nonzero().view(-1, 2) + 1
        self.starts, self.stops = ends.T.contiguous()
        self.images = self.starts // padded[0].numel()
        #: For each run, the first run of its piece.
        self.roots = self._join(int(diagonals))

    def _join(self, reach: int) -> Tensor:
        """Of any two runs that touch, one is the first that the other touches on that side."""
        own = roots = torch.arange(len(self.starts), device=self.starts.device)
        steps = own.new_tensor([[-self._stride], [self._stride]])
        others = torch.searchsorted(self.stops, self.starts + steps - reach, right=True)
        others = others.clamp_(max=len(own) - 1)
        touch = (self.starts[others] < self.stops + steps + reach) & (
            self.stops[others] > self.starts + steps - reach
        )
        others = others.where(touch, own)
        while not torch.equal(near := roots[others], mine := roots.expand(2, -1)):
            roots = roots.scatter_reduce(
                0, near.maximum(mine).flatten(), near.minimum(mine).flatten(), "amin"
            )
            while not torch.equal(roots, flatter := roots[roots]):
                for _ in range(3):  # Each test waits for the device, and a jump does not.
                    flatter = flatter[flatter]
                roots = flatter
        return roots

    def sizes(self, within: Tensor | None = None) -> Tensor:
        """For each run, its piece's pixels, or those within its image's (n, 4) box."""
        lengths = self.stops - self.starts
        if within is not None:
            top, left, bottom, right = within[self.images].T + 1
            rows, first = self.starts // self._stride % self._shape[1], self.starts % self._stride
            lengths = ((first + lengths).minimum(right) - first.maximum(left)).clamp(min=0)
            lengths *= (top <= rows) & (rows < bottom)
        return torch.zeros_like(lengths).index_add_(0, self.roots, lengths)[self.roots]

    def highest(self, values: Tensor) -> Tensor:
        """Of each image's runs; 0 if it has none."""
        return values.new_zeros(self._shape[0]).scatter_reduce_(0, self.images, values, "amax")

    def best(self, merits: Tensor) -> Tensor:
        """Which runs are of their image's piece with the most merit; of equals, the first."""
        ranks = (merits + 1) * len(merits) - self.roots
        return ranks == self.highest(ranks)[self.images]

    def masks(self, chosen: Tensor) -> Tensor:
        steps = torch.zeros(self._shape.numel(), dtype=torch.int8, device=chosen.device)
        steps[self.starts], steps[self.stops] = chosen.char(), -chosen.char()
        return steps.view(self._shape).cumsum(2, dtype=torch.int8)[:, 1:-1, 1:-1] > 0


def filled(masks: Tensor) -> Tensor:
    """With the background that is not 4-connected to outside."""
    gaps = Pieces(functional.pad(~masks, (1, 1, 1, 1), value=True), diagonals=False)
    return ~gaps.masks(gaps.best(torch.zeros_like(gaps.roots)))[:, 1:-1, 1:-1]


def boxes(masks: Tensor) -> Tensor:
    """(n, 4) half-open top, left, bottom and right; zeros for an empty mask."""
    lines = [masks.view(torch.uint8).amax(axis) for axis in (2, 1)]
    firsts = [line.argmax(1) for line in lines]
    lasts = [line.shape[1] - line.flip(1).argmax(1) for line in lines]
    return torch.stack(firsts + lasts, 1) * lines[0].amax(1, keepdim=True)
