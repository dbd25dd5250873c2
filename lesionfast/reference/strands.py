"""Hair as chains of short, dark ridges on a grid of cells, and its replacement."""

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce

from lesionfast.reference.stages import Array

_HEADINGS = 24
_MARGIN = 9


def find_hair(grey: Array, threshold: float, scale: float) -> Array:
    """The pixels on or beside a strand that are clearly darker than the skin round them."""
    side = max(round(1.5 * scale), 1)
    thickened = ndimage.minimum_filter(grey, 2, mode="nearest", origin=-1) if side == 1 else grey
    cells = block_reduce(thickened, side, np.min, cval=255).astype(int)
    near_strand = ndimage.maximum_filter(_trace_strands(cells, threshold), 3)

    skin = ndimage.grey_closing(cells, 9, mode="nearest")
    depth = skin - ndimage.minimum_filter(cells, 3)
    levels = np.where(near_strand & (depth > threshold), skin - depth // 4, 0)
    rows, columns = np.indices(grey.shape) // side
    blur = max(round(0.75 * scale), 1)
    return np.asarray(ndimage.maximum_filter(grey < levels[rows, columns], 2 * blur + 1))


def _trace_strands(cells: Array, threshold: float) -> Array:
    forwards = np.exp(2j * np.pi * np.arange(_HEADINGS) / _HEADINGS)
    inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    inside = np.pad(np.ones(cells.shape, bool), _MARGIN)
    cells = np.pad(cells, _MARGIN, "edge")

    clear, crowded = [], []
    for way in np.tile(forwards[: _HEADINGS // 2], 2):
        samples = np.array([_at(cells, way * step) for step in (-3, -1, 1, 3)])
        typical = (samples[::2].max(axis=0) + samples[1::2].max(axis=0) + 1) // 2
        clear.append(inside & (_flanks(samples.min(axis=0), way) - typical > threshold))
        crowded.append(inside & (_flanks(typical, way) - typical > 1.5 * threshold))

    def leads_to(ridges: Array) -> Array:
        """Whether the next link, straight on or turned by one heading, is among the ridges."""
        found = np.zeros_like(ridges)
        for heading, turn in np.ndindex(_HEADINGS, 3):
            turned = (heading + turn - 1) % _HEADINGS
            found[heading] |= _at(ridges[turned], 3 * (forwards[heading] + forwards[turned]))
        return found

    chains = np.array(clear)
    for _ in range(2):
        chains = clear & leads_to(chains)
    strands = chains & np.roll(chains, _HEADINGS // 2, axis=0)
    for _ in range(16):
        strands |= crowded & leads_to(strands)
    covered = [
        _at(middles, way * step)
        for middles, way in zip(strands, forwards, strict=True)
        for step in (-3, 0, 3)
    ]
    return np.asarray(np.any(covered, axis=0))[inner]


def _flanks(levels: Array, way: complex) -> Array:
    """The darker of the two sides, each of which is the lighter of a near and a far segment."""
    left, right = (
        np.maximum(_at(levels, 2 * way * side), _at(levels, 4 * way * side)) for side in (1j, -1j)
    )
    return np.asarray(np.minimum(left, right))


def _at(image: Array, step: complex) -> Array:
    """For each cell, the value that lies one step (columns + i rows) away."""
    return np.roll(image, (-round(step.imag + 1e-6), -round(step.real + 1e-6)), (0, 1))


def fill_hair(rgb: Array, hair: Array, blend: bool) -> Array:
    """Each hair pixel from the first skin in four directions, unrounded."""
    filled = rgb.astype(float)
    for row, column in np.argwhere(hair):
        rays = (
            np.s_[row, column::-1],
            np.s_[row, column:],
            np.s_[row::-1, column],
            np.s_[row:, column],
        )
        # Beyond the image, all is white and far away.
        distances = np.array([hair[ray].argmin() or 1e9 for ray in rays])
        colours = np.array(
            [[255] * 3 if hair[ray].all() else rgb[ray][hair[ray].argmin()] for ray in rays]
        )
        mean = np.average(colours, axis=0, weights=distances**-2.0)
        second_lightest = np.sort(colours, axis=0)[-2]
        nearest = colours[distances.argmin()]
        filled[row, column] = np.minimum(mean, second_lightest) if blend else nearest
    return filled
