"""A mole of a few pixels, which the network may pass over for a larger, doubtful patch.

Maps are (..., height, width) arrays of NumPy or of PyTorch, whichever `xp` is.
"""

import functools
from typing import Any

import numpy as np

#: A lesion with at least this mean probability is not in doubt, and needs no search.
SURE = 0.9
#: In the network's input units: about 15% darker than all that lies round it.
_LEAST_DARKNESS = 0.4
#: What lies round a pixel. Hair and edges are as dark as the pixel at some of these places.
_RING = ((3, 0), (-3, 0), (0, 3), (0, -3), (2, 2), (2, -2), (-2, 2), (-2, -2))
_REACH = 3
#: Added to the box of a spot's darkest pixels, it gives the box of the spot.
FRINGE = (-1, -1, 1, 1)


def rival_spots(green: Any, probability: Any, regions: Any, xp: Any = np) -> Any:
    """A mask of each map's darkest spot, if that is likelier than its region, which is in doubt.

    `green` is the network's input. Any dark spot is likelier than an empty region.
    """
    pixels = (-2, -1)
    darkness = _darkness(green, xp)
    is_darkest = darkness == xp.amax(darkness, axis=pixels, keepdims=True)
    areas = regions.sum(axis=pixels, keepdims=True).clip(1)
    certainty = (probability * regions).sum(axis=pixels, keepdims=True) / areas
    is_likelier = (probability >= certainty) & (certainty < SURE) & ~regions
    return is_darkest & (darkness > _LEAST_DARKNESS) & is_likelier


def _darkness(green: Any, xp: Any) -> Any:
    """How much darker each pixel is than the darkest on its ring. It is zero along the edges."""
    height, width = green.shape[-2:]

    def shifted(down: int, across: int) -> Any:
        rows = slice(_REACH + down, height - _REACH + down)
        columns = slice(_REACH + across, width - _REACH + across)
        return green[..., rows, columns]

    ring = functools.reduce(xp.minimum, (shifted(*step) for step in _RING))
    darkness = xp.zeros_like(green)
    darkness[..., _REACH:-_REACH, _REACH:-_REACH] = ring - shifted(0, 0)
    return darkness
