"""From a thumbnail to the network's maps, averaged over flips."""

from typing import Any

import numpy as np

from lesionfast_kernels.arrays import Bools2, Bytes3, Floats1, Floats2, Floats3, Longs1, Longs2, Out
from lesionfast_kernels.compiler import at, inline, kernel, strict
from lesionfast_kernels.convolution import Memory, Program, round_input, run_layers
from lesionfast_kernels.elementary import sigmoid
from lesionfast_kernels.thumbnails import normalise

#: Steps along rows and columns: as it is, turned half round, and mirrored either way.
FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
#: The head has a cell for every 2x2 input pixels. Its first four channels are their lesion logits.
PIXELS_PER_CELL = 4
#: Its mean is the log odds that the photograph shows skin.
SKIN_CHANNEL = 4
#: Its mean over a lesion is the log odds of the Jaccard that the network expects of itself.
JACCARD_CHANNEL = 5
HEAD_CHANNELS = 6

#: The inputs, each flip's logits, the mean probability, and the mean of `JACCARD_CHANNEL` by cell.
OutputMaps = tuple[Out[Floats3], Out[Floats3], Out[Floats2], Out[Floats2]]
#: A flat map as the network sees it, in landscape and flipped: its rows and columns, the index of
#: its first pixel, and the steps to the next row and to the next column.
_Walk = tuple[int, int, int, int, int]


@kernel
def from_thumbnail(
    thumbnail: tuple[Bytes3, Bools2, int],
    densities: Floats2,
    program: Program,
    memory: Memory,
    maps: OutputMaps,
) -> tuple[float, bool]:
    """Normalise planes, given their valid pixels and the skin's rank, and fill in all the maps.

    It gives the log odds of skin, and whether the thumbnail is blank. Then nothing is likely.
    """
    planes, valid, rank = thumbnail
    inputs, _, probability, _ = maps
    is_blank = normalise(planes, valid, rank, densities, inputs)
    skin = from_inputs(valid, program, memory, maps)
    if is_blank:
        _clear(probability)
    return skin, is_blank


@kernel
def from_inputs(valid: Bools2, program: Program, memory: Memory, maps: OutputMaps) -> float:
    """Fill in the other maps from the inputs, and give the log odds of skin."""
    inputs, logits, probability, expected = maps
    _, input_map, floats = memory
    words = np.empty(valid.shape, np.int64)
    round_input(inputs, words)
    _clear(expected)
    share = np.float32(1 / len(logits))
    skin = 0.0
    for flip in range(len(logits)):
        _write_input(words.ravel(), _walk(words.shape, flip), input_map)
        run_layers(program, memory)
        _read_logits(floats, _walk(words.shape, flip), logits[flip].ravel())
        skin += _read_judgements(floats, _walk(expected.shape, flip), share, expected.ravel())
    _average(logits.reshape(len(logits), valid.size), valid.ravel(), probability.ravel())
    return skin / (len(logits) * expected.size)


@inline
def _walk(shape: Any, flip: int) -> _Walk:
    height, width = shape
    down, across = FLIPS[flip]
    if height > width:
        rows, columns, row_step, column_step = width, height, down, across * width
    else:
        rows, columns, row_step, column_step = height, width, down * width, across
    first = max(-row_step, 0) * (rows - 1) + max(-column_step, 0) * (columns - 1)
    return rows, columns, first, row_step, column_step


@inline
def _write_input(words: Longs1, walk: _Walk, input_map: Out[Longs2]) -> None:
    rows, columns, first, row_step, column_step = walk
    for row in range(rows):
        line = input_map[row + 1, 1:]
        for column in range(columns):
            line[column] = words[at(first + row * row_step + column * column_step)]


@inline
def _read_logits(head: Floats1, walk: _Walk, logits: Out[Floats1]) -> None:
    """Spread each cell over its 2x2 pixels."""
    rows, columns, first, row_step, column_step = walk
    for row in range(rows // 2):
        for column in range(columns // 2):
            cell = (row * (columns // 2) + column) * HEAD_CHANNELS
            corner = first + 2 * (row * row_step + column * column_step)
            logits[at(corner)] = head[at(cell)]
            logits[at(corner + column_step)] = head[at(cell + 1)]
            logits[at(corner + row_step)] = head[at(cell + 2)]
            logits[at(corner + row_step + column_step)] = head[at(cell + 3)]


@inline
def _read_judgements(
    head: Floats1, walk: _Walk, share: np.float32, expected: Out[Floats1]
) -> float:
    """Add a flip's share to `expected`, and give the sum of the skin's channel."""
    rows, columns, first, row_step, column_step = walk
    skin = np.float32(0)
    for row in range(rows):
        for column in range(columns):
            cell = (row * columns + column) * HEAD_CHANNELS
            place = at(first + row * row_step + column * column_step)
            expected[place] += share * head[at(cell + JACCARD_CHANNEL)]
            skin += head[at(cell + SKIN_CHANNEL)]
    return float(skin)


@strict
def _average(logits: Any, valid: Any, probability: Any) -> None:
    share = np.float32(1 / len(logits))
    for pixel in range(probability.size):
        probability[pixel] = 0
    for flip in range(len(logits)):
        for pixel in range(probability.size):
            weight = share if valid[pixel] else np.float32(0)
            probability[pixel] += weight * sigmoid(logits[flip, pixel])


@inline
def _clear(image: Out[Floats2]) -> None:
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            image[row, column] = 0
