"""A whole convolutional network on 8-bit integers.

All maps lie in one buffer, channels last, each with a border. Tables say where each pixel's window
begins, where its output goes, and which bytes make up a window. Sizes and strides are thus only
other tables, and one loop runs every layer.
"""

from typing import Any

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Floats1, Floats3, Ints1, Ints2, Longs2, Out
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.tiles import (
    GROUP,
    LARGEST_TILE,
    STEP,
    add_activations,
    convolve,
    load_lanes,
    store_activations,
    store_floats,
)

# Seven bits are too coarse for the input, so each of its values is two digits: a coarse one that
# counts sixteens, and a fine one. A pixel is one 64-bit word: four coarse digits, then four fine.
INPUT_PLANES = 4
#: The integer that stands for an input of 1.
INPUT_UNIT = 160
FINE_STEPS = 16
#: The two digits of zero.
COARSE_ZERO = 64
FINE_ZERO = 8
_INPUT_ZERO = COARSE_ZERO * FINE_STEPS + FINE_ZERO
_INPUT_LIMIT = 6 * INPUT_UNIT


#: The tables of layers, pixels and steps, the weights and the constants: see `run_layers`.
Program = tuple[Longs2, Ints2, Ints1, Bytes1, Ints2]
#: All maps, the input's among them as a word for each pixel, and the head.
Memory = tuple[Out[Bytes1], Out[Longs2], Out[Floats1]]


@kernel
def round_input(planes: Floats3, words: Out[Longs2]) -> None:
    """Round three or four planes to a word for each pixel. A missing plane is zero."""
    values = planes.reshape(len(planes), words.size)
    has_prompt = len(planes) == INPUT_PLANES
    prompt = values[len(planes) - 1]
    halves = words.reshape(words.size).view(np.uint32)
    for pixel in range(words.size):
        coarse = fine = np.uint32(0)
        for plane in range(INPUT_PLANES - 1):
            coarse, fine = _with_digits(values[plane, pixel], plane, coarse, fine)
        last = prompt[pixel]
        last = last if has_prompt else np.float32(0)
        coarse, fine = _with_digits(last, INPUT_PLANES - 1, coarse, fine)
        halves[2 * pixel] = coarse
        halves[2 * pixel + 1] = fine


@inline
def _with_digits(value: np.float32, plane: int, coarse: Any, fine: Any) -> tuple[Any, Any]:
    """A pixel's coarse and fine digits, with one more plane's."""
    limit = np.float32(_INPUT_LIMIT)
    scaled = min(max(np.rint(value * np.float32(INPUT_UNIT)), -limit), limit)
    number = np.uint32(np.int32(scaled) + _INPUT_ZERO)
    return (
        np.uint32(coarse | np.uint32(number // FINE_STEPS) << 8 * plane),
        np.uint32(fine | np.uint32(number % FINE_STEPS) << 8 * plane),
    )


@kernel
def run_layers(program: Program, memory: Memory) -> None:
    """Run every layer on the input that lies in `maps`, and write the last one's output to `head`.

    Each table holds its entries for one layer after another. The parts of the arguments are:

    layers
        A row for each layer: how many pixels, steps and channels it has. Then, for a layer that
        doubles its output and adds a skip connection, the distance from its own map to the skipped
        one, and the length of a row of either; else zeros.
    pixels
        Two rows: where each pixel's window begins, and where its output goes. A layer's last pixel
        is repeated `LARGEST_TILE` times, to fill its last tile.
    steps
        Where each `STEP` bytes of a window lie, from its beginning.
    weights
        Signed bytes, by group of output channels and then by step.
    constants
        Three rows, with an entry for each channel: its bias, the factor of its skip connection,
        and the bits of the float that scales its sum.
    maps
        Every layer's activations.
    head
        The last layer's floats, channels last, and room for `GROUP` more.
    """
    layers, pixels, steps, weights, constants = program
    maps, _, head = memory
    first_pixel = first_step = first_channel = first_weight = 0
    for layer in range(len(layers)):
        pixel_count, step_count, channels, to_skip, row_bytes = layers[layer]
        windows = pixels[0, first_pixel:]
        targets = pixels[1, first_pixel:]
        offsets = steps[first_step : first_step + step_count]
        for group in range(0, channels, GROUP):
            biases = load_lanes(constants[0], first_channel)
            factors = load_lanes(constants[1], first_channel)
            scales = load_lanes(constants[2], first_channel)
            filters = weights[first_weight:]
            first = 0
            while first < pixel_count:
                tile = convolve(biases, filters, maps, windows[at(first) :], offsets)
                if layer == len(layers) - 1:
                    for pixel, sums in enumerate(tile):
                        store_floats(sums, scales, head, targets[at(first + pixel)])
                elif to_skip:
                    for shift in (0, channels, row_bytes, row_bytes + channels):
                        for pixel, sums in enumerate(tile):
                            target = targets[at(first + pixel)] + group + shift
                            joined = add_activations(sums, factors, maps, target + to_skip)
                            store_activations(joined, scales, maps, target)
                else:
                    for pixel, sums in enumerate(tile):
                        store_activations(sums, scales, maps, targets[at(first + pixel)] + group)
                first += len(tile)
            first_channel += GROUP
            first_weight += step_count * STEP * GROUP
        first_pixel += pixel_count + LARGEST_TILE
        first_step += step_count
