"""A mask held compactly, as runs of pixels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Box, Field, Grey, Mask, Points, Shape, Weights
from lesionfast_kernels import borders, pieces, polygons, runs
from lesionfast_kernels.pieces import Extent


@dataclass(frozen=True, eq=False)
class Outline:
    """A mask held as runs of pixels, so that its cost follows the border and not the area.

    Attributes
    ----------
    shape
        The mask's height and width.
    runs
        A (K, 3) array of row, first column and the column after the last, in raster order.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> result = lesionfast.segment(draw_lesion().image)
    >>> rows, starts, stops = result.outline.runs.T
    >>> int((stops - starts).sum()) == result.area
    True
    """

    shape: Shape
    runs: NDArray[np.int32]
    #: The area and the box, if they came with the runs.
    _extent: Extent | None = None

    @classmethod
    def empty(cls, shape: Shape) -> Self:
        return cls(shape, np.empty((0, 3), np.int32))

    @classmethod
    def from_mask(cls, mask: Mask) -> Self:
        height, width = mask.shape
        return cls((height, width), runs.encode(np.ascontiguousarray(mask)))

    @classmethod
    def from_box(cls, box: Box, shape: Shape) -> Self:
        """All pixels of a box that lies within the image."""
        top, left, bottom, right = box
        return cls(shape, np.array([(row, left, right) for row in range(top, bottom)], np.int32))

    @classmethod
    def from_field(cls, field: Field, shape: Shape) -> Self:
        """Where a field is positive, once stretched over `shape` by bilinear interpolation."""
        return cls(shape, runs.positive_runs(np.ascontiguousarray(field), *shape))

    @classmethod
    def largest_in_field(
        cls, field: Field, shape: Shape, window: Box | None = None, bounds: Box | None = None
    ) -> Self:
        """The largest piece of `from_field`, filled. The field covers a window, cut to bounds."""
        whole = (0, 0, *shape)
        field = np.ascontiguousarray(field)
        return cls(shape, *pieces.largest_in_field(field, window or whole, bounds or whole))

    @classmethod
    def from_polygon(cls, vertices: Points, shape: Shape) -> Self:
        """The pixel centres inside a closed polygon, by the even-odd rule."""
        return cls(shape, runs.polygon_runs(np.ascontiguousarray(vertices.T, np.float64), *shape))

    @classmethod
    def traced(cls, padded: Grey, threshold: int, start: int, area: int, shape: Shape) -> Self:
        """The filled region of ``padded <= threshold`` that begins at `start`, without the pad."""
        inner, outer = _cracks(padded, threshold, start, area)
        ends = np.sort(np.maximum(inner, outer)[np.abs(inner - outer) == 1])
        return cls(shape, _runs_between(ends, padded.shape[1]) - 1)

    @property
    def area(self) -> int:
        return self._measured()[0]

    @property
    def bbox(self) -> Box | None:
        area, box = self._measured()
        return box if area else None

    def _measured(self) -> Extent:
        return self._extent or pieces.measure(self.runs)

    @property
    def touches_edge(self) -> bool:
        area, (top, left, bottom, right) = self._measured()
        height, width = self.shape
        return area > 0 and (top == 0 or left == 0 or bottom == height or right == width)

    def to_mask(self, buffer: Mask | None = None) -> Mask:
        mask = np.empty(self.shape, bool) if buffer is None else buffer
        runs.decode(self.runs, mask)
        return mask

    def sampled(self, shape: Shape, window: Box | None = None) -> Mask:
        """The mask, or a window of it, at the pixel centres of another size."""
        top, left, bottom, right = window or (0, 0, *self.shape)
        rows = top + (2 * np.arange(shape[0]) + 1) * (bottom - top) // (2 * shape[0])
        columns = left + (2 * np.arange(shape[1]) + 1) * (right - left) // (2 * shape[1])
        # Each new row takes the runs of its old one.
        firsts, stops = np.searchsorted(self.runs[:, 0], [rows, rows + 1])
        counts = stops - firsts
        taken = np.arange(counts.sum()) + np.repeat(stops - np.cumsum(counts), counts)
        scaled = np.empty((len(taken), 3), np.int32)
        scaled[:, 0] = np.repeat(np.arange(shape[0]), counts)
        scaled[:, 1:] = np.searchsorted(columns, self.runs[taken, 1:])
        return type(self)(shape, scaled).to_mask()

    def touched(self, shape: Shape, window: Box) -> Mask:
        """`sampled`, and also wherever a run begins, so that no small mark is lost."""
        mask, (first, last) = self.sampled(shape, window), np.reshape(window, (2, 2))
        starts = self.runs[
            ((first <= self.runs[:, :2]) & (self.runs[:, :2] < last)).all(axis=1), :2
        ]
        mask[*((starts - first) * shape // (last - first)).T] = True
        return mask

    def overlap(self, other: Self) -> int:
        """The number of pixels in both outlines, which must have one shape."""
        return (self.area + other.area - _differing(self._ends(), other._ends())) // 2

    @property
    def perimeter(self) -> float:
        """Crofton's estimate, from the border's crossings of lines in four directions."""
        return polygons.perimeter(self.runs)

    def column_runs(self) -> NDArray[np.int64]:
        """The lengths of the alternating runs down the columns, background first, as in COCO."""
        (height, width), ends = self.shape, self._ends()
        starts, stops = np.sort(np.concatenate([ends, ends + width])).reshape(-1, 2).T
        lengths = stops - starts
        changes = np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
        places, counts = np.unique(changes % width * height + changes // width, return_counts=True)
        lengths = np.diff(
            places[(counts == 1) & (places < height * width)], prepend=0, append=height * width
        )
        return np.asarray(lengths, np.int64)

    def _ends(self, stride: int | None = None) -> NDArray[np.int64]:
        """The runs' starts and stops, as indices into the flat image."""
        return np.ravel(
            self.runs[:, :1].astype(np.int64) * (stride or self.shape[1]) + self.runs[:, 1:]
        )

    def placed(self, corner: tuple[int, int], shape: Shape) -> Self:
        """This outline within a larger image."""
        return type(self)(shape, self.runs + np.array([corner[0], corner[1], corner[1]], np.int32))

    def clipped(self, box: Box) -> Self:
        """The part of this outline that lies in a box."""
        top, left, bottom, right = box
        cut = self.runs.copy()
        cut[:, 1:] = cut[:, 1:].clip(left, right)
        rows, starts, stops = cut.T
        return type(self)(self.shape, cut[(top <= rows) & (rows < bottom) & (starts < stops)])

    def within(self, valid: Mask | None) -> Self:
        """This outline without the invalid pixels."""
        return self if valid is None else self.from_mask(self.to_mask() & valid)

    def pieces(self) -> NDArray[np.int32]:
        """For each run, the index of the first run of its 8-connected piece."""
        return runs.label(self.runs, True)

    def select(self, chosen: Mask) -> Self:
        """The outline of some of the runs."""
        return type(self)(self.shape, self.runs[chosen])

    def piece_sizes(self) -> NDArray[np.float64]:
        """The number of pixels under each value of `pieces`."""
        return np.asarray(np.bincount(self.pieces(), self.runs[:, 2] - self.runs[:, 1]), np.float64)

    def heaviest_piece(self, weights: Weights | None = None) -> Self:
        """The piece with the most pixels, or the most weight; of equals, the first."""
        if weights is None:
            return type(self)(self.shape, pieces.largest(self.runs)[0])
        return type(self)(self.shape, pieces.heaviest(self.runs, *weights))

    def filled(self) -> Self:
        """This outline with its holes filled: the background that is not 4-connected to outside."""
        return type(self)(self.shape, pieces.filled(self.runs))

    def contour(self) -> Points:
        """The largest piece's outer border, clockwise, half-way between pixels in and out."""
        piece = self.heaviest_piece()
        if piece.bbox is None:
            return np.empty((0, 2))
        top, left, bottom, right = piece.bbox
        padded = np.ones((bottom - top + 2, right - left + 2), np.uint8)
        shifted = piece.runs - np.array([top - 1, left - 1, left - 1], np.int32)
        runs.paint(shifted, padded, 0)
        inner, outer = (
            np.column_stack(np.divmod(side, padded.shape[1]))
            for side in _cracks(padded, 0, padded.shape[1] + int(shifted[0, 1]), piece.area)
        )
        return np.asarray((inner + outer) / 2 + (top - 1, left - 1))


def _differing(ends: NDArray[np.int64], others: NDArray[np.int64]) -> int:
    """How many pixels are in just one of two sets of runs."""
    merged = np.sort(np.concatenate([ends, others]), kind="stable")
    return int(merged[1::2].sum() - merged[::2].sum())


def _runs_between(ends: NDArray[np.int64], stride: int) -> NDArray[np.int32]:
    """Runs from their sorted starts and stops, as indices into a flat image."""
    rows, columns = np.divmod(ends.reshape(-1, 2), stride)
    return np.column_stack([rows[:, 0], columns]).astype(np.int32)


def _cracks(
    padded: Grey, threshold: int, start: int, area: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    inner, outer = np.empty((2, min(4 * area, 2 * padded.size)), np.uint32)
    count = borders.trace(padded, threshold, start, inner, outer)
    return inner[:count].astype(np.int64), outer[:count].astype(np.int64)
