"""How much more pigment a pixel has than the skin around it."""

import numpy as np

from lesionfast_kernels.arrays import Bools2, Bytes2, Floats1, Floats2, Floats3, Out
from lesionfast_kernels.compiler import kernel

# Darkness is measured in green and blue, which melanin absorbs most.
_GREEN_SHARE = np.float32(0.4)
_BLUE_SHARE = np.float32(0.6)
#: Blue less red counts half, since it partly repeats the darkness.
_BROWNNESS_WEIGHT = np.float32(0.5)


@kernel
def excess_density(
    plane: Bytes2, densities: Floats1, surface: Floats2, valid: Bools2, excess: Out[Floats2]
) -> None:
    """Each valid level's density, less a surface that each row gives as a parabola over [-1, 1]."""
    height, width = plane.shape
    step = np.float32(2 / max(width - 1, 1))
    for row in range(height):
        constant, linear, square = surface[row, 0], surface[row, 1], surface[row, 2]
        for column in range(width):
            excess[row, column] = densities[plane[row, column]]
        for column in range(width):
            across = np.float32(np.int32(column)) * step - np.float32(1)
            skin = constant + across * (linear + across * square)
            above_skin = excess[row, column] - skin
            excess[row, column] = above_skin if valid[row, column] else np.float32(0)


@kernel
def pigment_contrast(excess: Floats3, contrast: Out[Floats2]) -> None:
    """The length of (darker, browner, redder), each counted only where it is positive."""
    zero = np.float32(0)
    for row in range(contrast.shape[0]):
        reds, greens, blues = excess[0, row], excess[1, row], excess[2, row]
        for column in range(contrast.shape[1]):
            red, green, blue = reds[column], greens[column], blues[column]
            darker = max(_GREEN_SHARE * green + _BLUE_SHARE * blue, zero)
            browner = _BROWNNESS_WEIGHT * max(blue - red, zero)
            redder = max(green - red, zero)
            contrast[row, column] = np.sqrt(darker * darker + browner * browner + redder * redder)
