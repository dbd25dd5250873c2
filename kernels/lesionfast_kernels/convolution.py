"""A whole convolutional network on 16-bit integers.

All maps lie in one buffer, channels last, each with a border of zeros. A table gives each output
pixel the offsets of its input window, of a value to add, and of itself. Strides, upsampling and
skip connections are thus only other tables, and one loop runs every layer.
"""

import numpy as np

from lesionfast_kernels.arrays import Floats1, Floats2, Floats3, Ints1, Ints2, Longs2, Out, Shorts1
from lesionfast_kernels.compiler import at, kernel
from lesionfast_kernels.intrinsics import LANES, add_products, finish, load

#: Output pixels whose sums are in registers together.
TILE = 8


@kernel
def load_input(planes: Floats3, one: int, most: int, maps: Out[Shorts1]) -> None:
    """Round three planes into a bordered map of four channels."""
    height, width = planes.shape[1:]
    words = maps[: 4 * (height + 2) * (width + 2)].view(np.int64)
    scale = np.float32(one)
    limit = np.float32(most)
    for row in range(height):
        line = words[(row + 1) * (width + 2) + 1 :]
        for column in range(width):
            word = 0
            for channel in range(3):
                value = min(max(planes[channel, row, column] * scale, -limit), limit)
                bits = int(np.int32(np.rint(value))) & 0xFFFF
                word |= bits << 16 * channel
            line[column] = word


@kernel
def unshuffle(cells: Shorts1, one: int, logits: Out[Floats2]) -> None:
    """Spread the first four channels of a bordered map over 2x2 pixels each."""
    height = logits.shape[0] // 2
    width = logits.shape[1] // 2
    scale = np.float32(1 / one)
    for row in range(2 * height):
        source = cells[((row // 2 + 1) * (width + 2) + 1) * LANES + row % 2 * 2 :]
        line = logits[row]
        for column in range(width):
            line[2 * column] = source[column * LANES] * scale
            line[2 * column + 1] = source[column * LANES + 1] * scale


@kernel
def run_layers(
    layers: Longs2,
    pixels: Ints2,
    weights: Ints1,
    biases: Ints1,
    scales: Floats1,
    maps: Out[Shorts1],
) -> None:
    """Each row of `layers` holds the names that it is unpacked to below.

    Weights come in pairs, in the order of use: by group of output channels, window row, and pair of
    inputs. Pixels come in whole tiles.
    """
    pixel = weight = channel = 0
    for layer in range(len(layers)):
        count, channels, rows, row_values, row_stride, least, most = layers[layer]
        sources = pixels[0, pixel:]
        addends = pixels[1, pixel:]
        targets = pixels[2, pixel:]
        for group in range(0, channels, LANES):
            bias = load(biases, channel + group)
            scale = load(scales, channel + group)
            for tile in range(0, count, TILE):
                # A variable per pixel of the tile, since an array would not stay in registers.
                a = b = c = d = e = f = g = h = bias
                at_a, at_b = sources[at(tile)], sources[at(tile + 1)]
                at_c, at_d = sources[at(tile + 2)], sources[at(tile + 3)]
                at_e, at_f = sources[at(tile + 4)], sources[at(tile + 5)]
                at_g, at_h = sources[at(tile + 6)], sources[at(tile + 7)]
                next_weight = weight
                for row in range(rows):
                    for pair in range(row_values // 2):
                        offset = row * row_stride + 2 * pair
                        pairs = load(weights, next_weight)
                        next_weight += LANES
                        a = add_products(a, pairs, maps, at_a + offset)
                        b = add_products(b, pairs, maps, at_b + offset)
                        c = add_products(c, pairs, maps, at_c + offset)
                        d = add_products(d, pairs, maps, at_d + offset)
                        e = add_products(e, pairs, maps, at_e + offset)
                        f = add_products(f, pairs, maps, at_f + offset)
                        g = add_products(g, pairs, maps, at_g + offset)
                        h = add_products(h, pairs, maps, at_h + offset)
                for index, sums in enumerate((a, b, c, d, e, f, g, h)):
                    addend = addends[at(tile + index)]
                    target = targets[at(tile + index)]
                    finish(sums, scale, maps, addend + group, target + group, (least, most))
            weight += rows * row_values // 2 * LANES
        pixel = pixel + count
        channel = channel + channels
