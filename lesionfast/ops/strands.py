"""Hair as chains of short, dark ridges, which may bend from one link to the next.

The search runs on a grid of square cells, a few hundred along the image's long side, so that it
costs the same at any size and with any amount of hair. Lengths are in cells.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.outline import Outline
from lesionfast.core.padding import padded
from lesionfast.core.types import Grey, Mask, Rgb
from lesionfast.ops.morphology import dilate, erode, square
from lesionfast_kernels import strands as kernels

Offsets = NDArray[np.int64]
#: A row of 64-bit words for each heading, with a bit for each cell.
CellSets = NDArray[np.int64]

THRESHOLD = 8
_CELL_PER_UNIT = 1.5
_DIRECTIONS = 12  # Each has two headings, forwards and backwards.
_SAMPLES = np.array([-3, -1, 1, 3])  # Along a segment.
_FLANKS = np.array([2, 4, -2, -4])  # Across it: near ones for close hairs, far for thick.
_REACH = 4  # The farthest of either.
_MARGIN = 2 * _REACH + 1  # The samples of an edge cell's flanks lie within it.
_LINK_LENGTH = 6
#: A strand starts with so many clear links either way. A pigment network has no such chains.
_CLEAR_LINKS = 2
#: It is then followed for so many links, which other hair may cross or crowd.
_CROWDED_LINKS = 16
_CROWDED_CONTRAST = 1.5  # In thresholds.
_WIDEST = 4  # The radius of the closing that gives the skin's level under a hair.
_BLUR = 0.75  # The width of a hair's blurred edge, in units of `scale`.


class _Layout(NamedTuple):
    """Offsets within a flattened grid of one width."""

    samples: Offsets
    flanks: Offsets
    #: For each heading, the heading and offset of the next link: straight on, or turned by one.
    next_links: Offsets
    #: The same for each segment's ends and middle, all in one row.
    covered: Offsets


def find_hair(grey: Grey, threshold: float, scale: float) -> Mask:
    """The pixels of hair that is darker than the skin on both sides by more than `threshold`."""
    side = max(round(_CELL_PER_UNIT * scale), 1)
    rows, columns = (-(-size // side) for size in grey.shape)
    cells = np.empty((rows + 2 * _MARGIN, columns + 2 * _MARGIN), np.uint8)
    kernels.darkest_in_cells(grey, side, _MARGIN, cells)

    strands = _trace_strands(cells, threshold)
    hair = np.zeros(grey.shape, bool)
    if not strands.any():
        return hair
    inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    levels = _hair_levels(cells[inner], threshold) * dilate(strands[inner], square(1))
    kernels.darker_than_cells(grey, levels, side, hair)
    return dilate(hair, square(max(round(_BLUR * scale), 1)))


def fill_hair(rgb: Rgb, hair: Mask, *, blend: bool) -> Rgb:
    """A copy with the hair replaced from the skin in its row and its column."""
    filled = rgb.copy()
    kernels.fill_from_sides(filled, hair, Outline.from_mask(hair).runs, blend)
    return filled


def _trace_strands(cells: Grey, threshold: float) -> Mask:
    layout = _layout(cells.shape[1])
    clear, crowded = _find_ridges(cells, layout, threshold)

    chains = clear
    for _ in range(_CLEAR_LINKS):
        chains = clear & _gather(chains, layout.next_links)
    strands = chains & np.roll(chains, _DIRECTIONS, axis=0)  # A chain leads either way.
    kernels.follow(strands, crowded, layout.next_links, _CROWDED_LINKS)

    covered = _gather(strands, layout.covered).view(np.uint8)
    bits = np.unpackbits(covered, count=cells.size, bitorder="little")
    return bits.view(bool).reshape(cells.shape)


def _find_ridges(cells: Grey, layout: _Layout, threshold: float) -> CellSets:
    """The clear and the crowded ridges of each heading, whose middles lie within the image.

    A clear one is darker than every sample of its flanks, and a crowded one than their lighter.
    """
    width = cells.shape[1]
    reach = _REACH * (width + 1)
    darkest, typical = np.zeros((2, cells.size), np.uint8)
    tests = (darkest, threshold), (typical, _CROWDED_CONTRAST * threshold)
    marks = np.zeros((len(tests), (cells.size // 64 + 3) * 64), bool)  # Whole words, and spare.
    ridges = np.empty((len(tests), 2 * _DIRECTIONS, marks.shape[1] // 64), np.int64)
    for direction, (along, across) in enumerate(zip(layout.samples, layout.flanks, strict=True)):
        kernels.measure_segments(cells.ravel(), along, reach, darkest, typical)
        for (flanks, contrast), output in zip(tests, marks, strict=True):
            kernels.mark_ridges(typical, flanks, across, reach, min(int(contrast), 255), output)
        ridges[:, direction] = _packed(marks)

    image = np.ones((len(cells) - 2 * _MARGIN, width - 2 * _MARGIN), bool)
    marks[0, : cells.size] = padded(image, _MARGIN, False).ravel()
    ridges[:, :_DIRECTIONS] &= _packed(marks[0])
    ridges[:, _DIRECTIONS:] = ridges[:, :_DIRECTIONS]
    return ridges


def _hair_levels(cells: Grey, threshold: float) -> Grey:
    """The level below which a pixel is hair, were its cell on a strand; 0 where nothing is dark."""
    skin = erode(dilate(cells, square(_WIDEST)), square(_WIDEST))
    depth = skin - erode(cells, square(1))
    return np.asarray((skin - depth // 4) * (depth > int(threshold)))


def _packed(marks: Mask) -> CellSets:
    return np.packbits(marks, axis=-1, bitorder="little").view(np.int64)


def _gather(sets: CellSets, links: Offsets) -> CellSets:
    output = np.empty((len(links), sets.shape[1]), np.int64)
    kernels.gather(sets, links, output)
    return output


@functools.lru_cache(maxsize=16)
def _layout(width: int) -> _Layout:
    def offsets(steps: NDArray[np.complex128]) -> Offsets:
        nudged = steps + 1e-6 * (1 + 1j)  # Halves must round alike on every processor.
        return np.asarray(nudged.imag.round() * width + nudged.real.round(), np.int64)

    headings = np.arange(2 * _DIRECTIONS)[:, None]
    forwards = np.exp(1j * np.pi * headings / _DIRECTIONS)
    turned = (headings + np.arange(-1, 2)) % len(headings)
    links = offsets(_LINK_LENGTH / 2 * (forwards + forwards[turned, 0]))
    ends = offsets(forwards * np.array([-1, 0, 1]) * _SAMPLES[-1])
    return _Layout(
        samples=offsets(forwards[:_DIRECTIONS] * _SAMPLES),
        flanks=offsets(forwards[:_DIRECTIONS] * 1j * _FLANKS),
        next_links=np.dstack([turned, links]),
        covered=np.dstack(np.broadcast_arrays(headings, ends)).reshape(1, -1, 2),
    )
