"""Weights of format 1, whose network had no prompt plane and made no judgements."""

import numpy as np

from lesionfast.core.types import Field
from lesionfast.network.unet import (
    HEAD_CHANNELS,
    INPUT_PLANES,
    PIXELS_PER_CELL,
    SKIN_CHANNEL,
    Layer,
)

#: Format 1 did not describe its layers. They were always these.
FORMAT_1_LAYERS = (
    Layer("down1", 16, stride=2),
    Layer("down2", 32, stride=2),
    Layer("encode2", 32),
    Layer("down3", 48, stride=2),
    Layer("encode3", 48),
    Layer("down4", 64, stride=2),
    Layer("encode4", 64),
    Layer("down5", 96, stride=2),
    Layer("encode5", 96),
    Layer("decode5", 96),
    Layer("up4", 64, size=1, skip="encode4"),
    Layer("decode4", 64),
    Layer("up3", 48, size=1, skip="encode3"),
    Layer("decode3", 48),
    Layer("up2", 32, size=1, skip="encode2"),
    Layer("decode2", 32),
    Layer("up1", 16, size=1, skip="down1"),
    Layer("decode1", 16),
    Layer("head", PIXELS_PER_CELL, size=1),
)
FORMAT_1_PLANES = 3
FORMAT_1_FEATURES = 6
#: Their masks were always averaged over so many flips.
FORMAT_1_FLIPS = 4
#: The same layers, with today's head.
WIDENED_LAYERS = (*FORMAT_1_LAYERS[:-1], FORMAT_1_LAYERS[-1]._replace(channels=HEAD_CHANNELS))

#: The log odds of skin that such a network gives to every photograph.
_ALWAYS_SKIN = 7.0


def padded(name: str, array: Field) -> Field:
    """A parameter of format 1, or a statistic of one, with zeros for the new planes and outputs."""
    widths = [(0, 0)] * array.ndim
    if name.endswith("down1.conv.weight"):
        widths[1] = (0, INPUT_PLANES - FORMAT_1_PLANES)
    elif "head.conv." in name:
        widths[0] = (0, HEAD_CHANNELS - PIXELS_PER_CELL)
    else:
        return array
    return np.pad(array, widths)


def widened(name: str, array: Field) -> Field:
    """A parameter of format 1 for today's network, which then gives the same masks."""
    array = padded(name, array)
    if name.endswith("head.conv.bias"):
        array[SKIN_CHANNEL] = _ALWAYS_SKIN
    return array
