"""The U-Net's feature maps as a filter bank."""

import numpy as np

from lesionfast.core.types import Planes
from lesionfast.network.inference import Network
from lesionfast.network.unet import SIDE_UNIT, normalise
from lesionfast.ops.features import Features, Group, grid_shape


def decoder_maps(planes: Planes, network: Network) -> Features:
    """The decoder's three finest outputs, 96 channels in all, for an image at its own size."""
    shape = planes.shape[1], planes.shape[2]
    pads = [(0, 0), *((0, -(size + 8) % SIDE_UNIT + 8) for size in shape)]
    image = np.pad(normalise(np.broadcast_to(planes, (3, *shape))), pads, "symmetric")
    groups = []
    for step, maps in zip(
        (2, 4, 8), network.feature_maps(image, ["decode1", "decode2", "decode3"]), strict=True
    ):
        rows, columns = grid_shape(shape, step)
        groups.append(Group(step, np.ascontiguousarray(maps[:, :rows, :columns])))
    return Features(shape, tuple(groups))
