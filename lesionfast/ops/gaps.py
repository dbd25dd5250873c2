"""Bridging thin gaps among the valid pixels."""

import numpy as np

from lesionfast.core.types import Mask, Planes
from lesionfast.ops.filters import blur
from lesionfast.ops.morphology import dilate, square


def bridge_gaps(planes: Planes, valid: Mask) -> tuple[Planes, Mask]:
    """Fill invalid strips up to an eighth of the long side wide from their sides, as if valid.

    A masked hair or ruler would otherwise cut a lesion in two.
    """
    if valid.all():
        return planes, valid
    radius = max(max(valid.shape) // 16, 1)
    closed = ~dilate(~dilate(valid, square(radius)), square(radius))
    gaps = closed & ~valid
    weights = valid.astype(np.float32)
    shares = blur(weights, radius / 2)[gaps]
    filled = planes.copy()
    for plane in filled:
        plane[gaps] = blur(plane * weights, radius / 2)[gaps] / shares + 0.5
    return filled, valid | gaps
