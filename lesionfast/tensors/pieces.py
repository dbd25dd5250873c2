"""Connected pieces of (n, height, width) masks, as runs of pixels that never leave their device."""

import torch
from torch import Tensor
from torch.nn import functional

from lesionfast.methods.auto.pieces import Runs

_JUMPS_PER_TEST = 3  # Each test for the end waits for the device, and a jump does not.


class Pieces:
    """The runs of a batch, as indices into all its masks with a margin of background round each."""

    def __init__(self, masks: Tensor, *, diagonals: bool) -> None:
        padded = functional.pad(masks, (1, 1, 1, 1))
        self._shape = padded.shape
        self._stride = padded.shape[2]
        flat = padded.flatten()
        ends = (flat[1:] != flat[:-1]).nonzero().view(-1, 2) + 1
        self.starts, self.stops = ends.T.contiguous()
        self.images = self.starts // padded[0].numel()
        #: For each run, the first run of its piece.
        self.roots = _join(self._neighbours(reach=1 if diagonals else 0))

    def _neighbours(self, reach: int) -> Tensor:
        """(2, runs): the first run that each touches above and below, or else itself.

        That is enough: of any two runs that touch, one is the first that the other touches.
        """
        own = torch.arange(len(self.starts), device=self.starts.device)
        up_and_down = own.new_tensor([[-self._stride], [self._stride]])
        starts = self.starts + up_and_down - reach
        stops = self.stops + up_and_down + reach
        others = torch.searchsorted(self.stops, starts, right=True).clamp_(max=len(own) - 1)
        touches = (self.starts[others] < stops) & (self.stops[others] > starts)
        return others.where(touches, own)

    def runs(self) -> Runs:
        """The runs in the masks' own rows and columns."""
        rows = self.starts // self._stride % self._shape[1] - 1
        starts = self.starts % self._stride - 1
        stops = self.stops % self._stride - 1
        return Runs(self.images, rows, starts, stops, self._sum_over_piece)

    def sizes(self) -> Tensor:
        """For each run, the number of pixels in its piece."""
        return self._sum_over_piece(self.stops - self.starts)

    def two_largest_sizes(self) -> tuple[Tensor, Tensor]:
        """The sizes of each image's largest and second largest pieces; 0 where there is none."""
        sizes = self.sizes()
        others = sizes.masked_fill(self.best(sizes), 0)
        return self._per_image(sizes, "amax"), self._per_image(others, "amax")

    def best(self, merits: Tensor) -> Tensor:
        """Which runs are in the piece of their image's first run with the highest merit."""
        count = len(merits)
        is_highest = merits == self._per_image(merits, "amax")[self.images]
        candidates = torch.arange(count, device=merits.device).where(is_highest, count)
        first = self._per_image(candidates, "amin")[self.images]
        return self.roots == self.roots[first]

    def masks(self, chosen: Tensor) -> Tensor:
        """The masks of some of the runs."""
        steps = torch.zeros(self._shape.numel(), dtype=torch.int8, device=chosen.device)
        steps[self.starts] = chosen.char()
        steps[self.stops] = -chosen.char()
        return steps.view(self._shape).cumsum(2, dtype=torch.int8)[:, 1:-1, 1:-1] > 0

    def _sum_over_piece(self, values: Tensor) -> Tensor:
        return torch.zeros_like(values).index_add_(0, self.roots, values)[self.roots]

    def _per_image(self, values: Tensor, reduction: str) -> Tensor:
        """A reduction of each image's runs, or 0 if it has none."""
        output = values.new_zeros(self._shape[0])
        return output.scatter_reduce_(0, self.images, values, reduction, include_self=False)


def _join(neighbours: Tensor) -> Tensor:
    """Union-find on all runs at once: the lowest index in each one's connected piece."""
    roots = torch.arange(neighbours.shape[1], device=neighbours.device)
    while True:
        theirs = roots[neighbours]
        ours = roots.expand(2, -1)
        if torch.equal(theirs, ours):
            return roots
        higher = theirs.maximum(ours).flatten()
        lower = theirs.minimum(ours).flatten()
        roots = _flattened(roots.scatter_reduce(0, higher, lower, "amin"))


def _flattened(parents: Tensor) -> Tensor:
    """Pointer jumping, until every run points at its root."""
    while True:
        grandparents = parents[parents]
        if torch.equal(parents, grandparents):
            return parents
        parents = grandparents
        for _ in range(_JUMPS_PER_TEST):
            parents = parents[parents]


def filled(masks: Tensor) -> Tensor:
    """The masks with their holes filled: the background that is not 4-connected to outside."""
    background = Pieces(functional.pad(~masks, (1, 1, 1, 1), value=True), diagonals=False)
    # With that margin, the outside is each image's first piece.
    is_outside = background.best(torch.zeros_like(background.roots))
    return ~background.masks(is_outside)[:, 1:-1, 1:-1]


def boxes(masks: Tensor) -> Tensor:
    """(n, 4) half-open top, left, bottom and right; zeros for an empty mask."""
    rows = masks.view(torch.uint8).amax(2)
    columns = masks.view(torch.uint8).amax(1)
    firsts = [line.argmax(1) for line in (rows, columns)]
    lasts = [line.shape[1] - line.flip(1).argmax(1) for line in (rows, columns)]
    return torch.stack(firsts + lasts, 1).where(rows.amax(1, keepdim=True) > 0, 0)
