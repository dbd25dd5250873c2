"""Colour conversion."""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Bytes2, Floats1, Floats2, Out
from lesionfast_kernels.compiler import at, inline, kernel

_CHUNK = 1024  # Pixels at a time, which stay in the first-level cache.

# CIE's lightness curve is a line below the toe.
_TOE = np.float32(0.008856)
_TOE_SLOPE = np.float32(7.787)
_TOE_OFFSET = np.float32(16 / 116)


@kernel
def look_up(table: Bytes1, levels: Bytes1, output: Out[Bytes1]) -> None:
    for index in range(levels.size):
        output[index] = table[levels[index]]


@kernel
def split(rgb: Bytes1, red: Out[Bytes1], green: Out[Bytes1], blue: Out[Bytes1]) -> None:
    for pixel in range(red.size):
        colour = rgb[at(3 * pixel)], rgb[at(3 * pixel + 1)], rgb[at(3 * pixel + 2)]
        red[pixel], green[pixel], blue[pixel] = colour


@kernel
def merge(red: Bytes1, green: Bytes1, blue: Bytes1, rgb: Out[Bytes1]) -> None:
    for pixel in range(red.size):
        colour = red[pixel], green[pixel], blue[pixel]
        rgb[at(3 * pixel)], rgb[at(3 * pixel + 1)], rgb[at(3 * pixel + 2)] = colour


@inline
def _compress(value: np.float32) -> np.float32:
    """CIE's cube root with its linear toe. Halley's method vectorises, where `cbrt` does not."""
    square_root = np.sqrt(value)
    root = np.float32(0.5) * (square_root + np.sqrt(square_root))  # A first guess.
    for _ in range(2):
        cube = root * root * root
        root *= (cube + value + value) / (cube + cube + value)
    return root if value > _TOE else _TOE_SLOPE * value + _TOE_OFFSET


@kernel
def lab(rgb: Bytes2, linear: Floats1, to_xyz: Floats2, output: Out[Floats2]) -> None:
    """CIE L*a*b* of (3, n) levels, given their linear light and a matrix to white-scaled XYZ."""
    light = np.empty((3, _CHUNK), np.float32)
    roots = np.empty((3, _CHUNK), np.float32)
    for first in range(0, rgb.shape[1], _CHUNK):
        count = min(_CHUNK, rgb.shape[1] - first)
        for channel in range(3):
            levels = rgb[channel, first:]
            for index in range(count):
                light[channel, index] = linear[levels[index]]
        for axis in range(3):
            red, green, blue = to_xyz[axis, 0], to_xyz[axis, 1], to_xyz[axis, 2]
            for index in range(count):
                value = red * light[0, index] + green * light[1, index] + blue * light[2, index]
                roots[axis, index] = _compress(value)
        lightness, a, b = output[0, first:], output[1, first:], output[2, first:]
        for index in range(count):
            lightness[index] = np.float32(116) * roots[1, index] - np.float32(16)
        for index in range(count):
            a[index] = np.float32(500) * (roots[0, index] - roots[1, index])
        for index in range(count):
            b[index] = np.float32(200) * (roots[1, index] - roots[2, index])
