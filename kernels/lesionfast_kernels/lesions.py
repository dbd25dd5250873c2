"""A region of the network's maps: its choice, the sums that judge it, and its field."""

from typing import Any

import numpy as np

from lesionfast_kernels import pieces, runs
from lesionfast_kernels.arrays import Bools2, Doubles2, Floats2, Floats3, Out
from lesionfast_kernels.compiler import inline, kernel, strict
from lesionfast_kernels.elementary import log, sigmoid
from lesionfast_kernels.pieces import Extent

#: Probabilities stay this far from 0 and 1, where the log odds are infinite.
LEAST_PROBABILITY = 1e-3
#: The rows of the sums: three colours, the expected Jaccard, two soft masks, and a mask per flip.
COLOURS = 3
EXPECTED_ROW = 3
PROBABILITY_ROW = 4
SOFTENED_ROW = 5
FIRST_FLIP_ROW = 6

#: Those of `prediction.OutputMaps`.
Maps = tuple[Floats3, Floats3, Floats2, Floats2]
_ONE = np.float32(1)


@kernel
def examine(
    maps: Maps,
    threshold: float,
    softening: tuple[float, float],
    is_given: bool,
    region: Out[Bools2],
    field: Out[Floats2],
    sums: Out[Doubles2],
) -> tuple[Extent, tuple[int, int]]:
    """Give a region's extent, and the sizes of the two largest pieces above the threshold.

    Unless the region is given, it becomes the largest piece with its holes filled. `field` gets
    its `signed_log_odds`, and `sums` each map's total over the image and over the region.
    """
    inputs, logits, probability, expected = maps
    likely = np.empty(region.shape, np.bool_)
    _exceeds(probability.ravel(), np.float32(threshold), likely.ravel())
    piece, largest, second_largest = pieces.largest(runs.encode(likely))
    if not is_given:
        runs.decode(pieces.filled(piece), region)
    signed_log_odds(probability, region, threshold, field)

    inside = region.ravel()
    scratch = np.empty(region.shape, np.float32)
    values = scratch.ravel()
    for colour in range(COLOURS):
        _add_up(inputs[colour].ravel(), inside, sums[colour])
    _double(expected, scratch)
    _add_up(values, inside, sums[EXPECTED_ROW])
    _add_up(probability.ravel(), inside, sums[PROBABILITY_ROW])
    _soften(logits.reshape(len(logits), region.size), softening, values)
    _add_up(values, inside, sums[SOFTENED_ROW])
    for flip in range(len(logits)):
        _exceeds(logits[flip].ravel(), np.float32(0), values)
        _add_up(values, inside, sums[FIRST_FLIP_ROW + flip])
    return pieces.measure(runs.encode(region)), (largest, second_largest)


@kernel
def signed_log_odds(
    probability: Floats2, region: Bools2, threshold: float, field: Out[Floats2]
) -> None:
    """How far the log odds are from the threshold's: positive in the region, else negative."""
    odds_against = np.float32(1 / threshold - 1)
    shares = probability.ravel()
    inside = region.ravel()
    values = field.ravel()
    for pixel in range(values.size):
        distance = _distance(shares[pixel], odds_against)
        values[pixel] = distance if inside[pixel] else -distance


@strict
def _distance(probability: np.float32, odds_against: np.float32) -> np.float32:
    least = np.float32(LEAST_PROBABILITY)
    clipped = min(max(probability, least), _ONE - least)
    return abs(log(odds_against * clipped / (_ONE - clipped)))


@inline
def _exceeds(values: Any, threshold: np.float32, answers: Any) -> None:
    for pixel in range(values.size):
        answers[pixel] = values[pixel] > threshold


@inline
def _add_up(values: Any, inside: Any, sums: Any) -> None:
    total = within = np.float32(0)
    for pixel in range(values.size):
        value = values[pixel]
        total += value
        within += value if inside[pixel] else np.float32(0)
    sums[0] = total
    sums[1] = within


@inline
def _double(cells: Floats2, image: Out[Floats2]) -> None:
    for row in range(image.shape[0]):
        source = cells[row // 2]
        line = image[row]
        for column in range(source.size):
            line[2 * column] = line[2 * column + 1] = source[column]


@inline
def _soften(logits: Any, softening: tuple[float, float], shares: Any) -> None:
    """The sigmoid of the mean logit over a temperature, less what that gives to the background."""
    temperature, background = softening
    scale = np.float32(1 / (temperature * len(logits)))
    floor = np.float32(background)
    gain = np.float32(1 / (1 - background))
    for pixel in range(shares.size):
        shares[pixel] = 0
    for flip in range(len(logits)):
        for pixel in range(shares.size):
            shares[pixel] += logits[flip, pixel]
    for pixel in range(shares.size):
        shares[pixel] = max(sigmoid(scale * shares[pixel]) - floor, np.float32(0)) * gain
