"""How much more pigment a pixel has than the skin around it, and the grey image made of that."""

import numpy as np

from lesionfast_kernels.arrays import (
    Bools2,
    Bytes2,
    Bytes3,
    Doubles1,
    Doubles2,
    Floats1,
    Floats2,
    Out,
)
from lesionfast_kernels.compiler import inline, kernel
from lesionfast_kernels.smoothing import smooth_row

# Darkness is measured in green and blue, which melanin absorbs most.
_GREEN_SHARE = np.float32(0.35)
_BLUE_SHARE = np.float32(0.65)
_REDNESS_WEIGHT = np.float32(1.5)
# Blue and violet ink absorb red and green, and let blue through.
_INK_RED_SHARE = np.float32(0.4)
_INK_GREEN_SHARE = np.float32(0.6)
_INK_BLUE_WEIGHT = np.float32(1.4)
_ZERO = np.float32(0)


@inline
def _excess_density(
    plane: Bytes2,
    densities: Floats1,
    surface: Doubles1,
    ys: Floats1,
    xs: Floats1,
    valid: Bools2,
    excess: Out[Floats2],
) -> None:
    """Each valid level's density, less a surface with the terms 1, x, y, x², y² and xy."""
    square = np.float32(surface[3])
    for row in range(ys.size):
        y = ys[row]
        constant = np.float32(surface[0] + y * (surface[2] + y * surface[4]))
        linear = np.float32(surface[1] + y * surface[5])
        line = excess[row]
        for column in range(xs.size):
            line[column] = densities[plane[row, column]]
        for column in range(xs.size):
            skin = constant + xs[column] * (linear + xs[column] * square)
            line[column] = line[column] - skin if valid[row, column] else _ZERO


@inline
def _contrast_row(excess: Floats2, ink_weight: np.float32, contrast: Out[Floats1]) -> None:
    """The length of (darker, browner, redder), each where it is positive, less any ink."""
    reds, greens, blues = excess[0], excess[1], excess[2]
    for column in range(contrast.size):
        red, green, blue = reds[column], greens[column], blues[column]
        darker = max(_GREEN_SHARE * green + _BLUE_SHARE * blue, _ZERO)
        browner = max(blue - red, _ZERO)
        redder = _REDNESS_WEIGHT * max(green - red, _ZERO)
        pigment = np.sqrt(darker * darker + browner * browner + redder * redder)
        ink = _INK_RED_SHARE * red + _INK_GREEN_SHARE * green - _INK_BLUE_WEIGHT * max(blue, _ZERO)
        contrast[column] = max(pigment - ink_weight * max(ink, _ZERO), _ZERO)


@kernel
def pigment_contrast(
    planes: Bytes3,
    valid: Bools2,
    densities: Floats1,
    skin: Doubles2,
    ys: Floats1,
    xs: Floats1,
    taps: Floats1,
    ink_weight: float,
    contrast: Out[Floats2],
) -> None:
    """The smoothed contrast against the skin's surface, whose coordinates are `ys` and `xs`."""
    height, width = valid.shape
    excess = np.empty((3, height, width), np.float32)
    smooth = np.empty((3, width), np.float32)
    scratch = np.empty(width + 2 * (taps.size - 1), np.float32)
    for channel in range(3):
        _excess_density(planes[channel], densities, skin[channel], ys, xs, valid, excess[channel])
    for row in range(height):
        for channel in range(3):
            smooth_row(excess[channel], row, taps, scratch, smooth[channel])
        _contrast_row(smooth, np.float32(ink_weight), contrast[row])


@kernel
def bell(places: Doubles1, centre: float, sigma: float) -> Floats1:
    """A Gaussian that is 1 at its centre."""
    values = np.empty(places.size, np.float32)
    for index in range(places.size):
        values[index] = np.exp(-0.5 * ((places[index] - centre) / sigma) ** 2)
    return values


@kernel
def fade(contrast: Floats2, rows: Floats1, columns: Floats1, floor: float, gain: float) -> Floats2:
    """The contrast times a gain, and times a separable window that never falls below a floor."""
    faded = np.empty(contrast.shape, np.float32)
    least = np.float32(gain * floor)
    for row in range(rows.size):
        varying = np.float32(gain * (1 - floor) * rows[row])
        for column in range(columns.size):
            faded[row, column] = contrast[row, column] * (least + varying * columns[column])
    return faded
