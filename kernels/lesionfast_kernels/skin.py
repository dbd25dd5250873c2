"""The robust fit of a smooth surface to the skin's densities."""

import numpy as np

from lesionfast_kernels.arrays import Bools1, Doubles1, Doubles2, Out
from lesionfast_kernels.compiler import at, inline, kernel

#: From the median absolute deviation of a normal distribution to its standard deviation.
_SPREAD_PER_DEVIATION = 1.48
_LEAST_SPREAD = 0.003  # About half a grey level, for skin without noise.
# How many spreads off a sample is when it keeps a quarter of its weight. Darker is likely lesion.
_DARKER_TOLERANCE = 1.5
_LIGHTER_TOLERANCE = 3.0
_TINT_TOLERANCE = 2.0
# Pigment absorbs blue most.
_RED_SHARE, _GREEN_SHARE, _BLUE_SHARE = 0.2, 0.3, 0.5


@inline
def _partition(values: Out[Doubles1], pivot: float, or_equal: bool) -> int:
    """Move what is below the pivot to the front, without a branch, and count it."""
    count = 0
    for index in range(values.size):
        value = values[index]
        values[index] = values[at(count)]
        values[at(count)] = value
        count += (value < pivot) | (or_equal & (value == pivot))
    return count


@inline
def _upper_median(values: Doubles1, chosen: Bools1, scratch: Out[Doubles1]) -> float:
    """Of the chosen values, by quickselect."""
    stop = 0
    for index in range(values.size):
        scratch[at(stop)] = values[index]
        stop += chosen[index]
    rank = stop // 2
    start = 0
    while True:
        pivot = float(scratch[rank])
        split = start + _partition(scratch[start:stop], pivot, False)
        if rank < split:
            stop = split
            continue
        start = split + _partition(scratch[split:stop], pivot, True)
        if rank < start:
            return pivot


@inline
def _spread(values: Doubles1, is_outer: Bools1, scratch: Out[Doubles1]) -> float:
    """A robust standard deviation about zero."""
    for index in range(values.size):
        scratch[index] = abs(values[index])
    return _SPREAD_PER_DEVIATION * _upper_median(scratch, is_outer, scratch) + _LEAST_SPREAD


@inline
def _weighted_dot(one: Doubles1, other: Doubles1, weights: Doubles1) -> float:
    total = 0.0
    for index in range(weights.size):
        total += one[index] * other[index] * weights[index]
    return total


@inline
def _solve(system: Out[Doubles2]) -> None:
    """Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting."""
    for pivot in range(len(system)):
        scale = 1 / system[pivot, pivot]
        for column in range(system.shape[1]):
            system[pivot, column] *= scale
        for row in range(len(system)):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(system.shape[1]):
                system[row, column] -= factor * system[pivot, column]


@inline
def _reweigh(
    residuals: Doubles2,
    trust: Doubles1,
    is_outer: Bools1,
    work: Out[Doubles2],
    weights: Out[Doubles1],
) -> None:
    """Geman and McClure's weights, which fall as a sample's darkness or tint strays."""
    darkness, tint, scratch = work[0], work[1], work[2]
    for sample in range(trust.size):
        red, green, blue = residuals[0, sample], residuals[1, sample], residuals[2, sample]
        darkness[sample] = _RED_SHARE * red + _GREEN_SHARE * green + _BLUE_SHARE * blue
        tint[sample] = blue - red
    darkness_spread = _spread(darkness, is_outer, scratch)
    tint_spread = _spread(tint, is_outer, scratch)
    for sample in range(trust.size):
        tolerance = _DARKER_TOLERANCE if darkness[sample] > 0 else _LIGHTER_TOLERANCE
        darker = darkness[sample] / (tolerance * darkness_spread)
        tinted = tint[sample] / (_TINT_TOLERANCE * tint_spread)
        weights[sample] = trust[sample] / (1 + darker * darker + tinted * tinted) ** 2


@kernel
def fit_surface(
    terms: Doubles2,
    densities: Doubles2,
    trust: Doubles1,
    is_outer: Bools1,
    ridge: Doubles1,
    rounds: int,
    surface: Out[Doubles2],
) -> None:
    """Iteratively reweighted least squares, from the median colour of the outer samples.

    `terms` and the three `densities` have a column per sample, and the first term is the constant.
    The (3, terms) surface gets each channel's coefficients.
    """
    count, samples = terms.shape
    residuals = np.empty((3, samples))
    work = np.empty((3, samples))
    weights = np.empty(samples)
    system = np.empty((count, count + 3))
    surface[:] = 0
    for channel in range(3):
        surface[channel, 0] = _upper_median(densities[channel], is_outer, work[0])
    for _ in range(rounds):
        for channel in range(3):
            for sample in range(samples):
                residuals[channel, sample] = densities[channel, sample]
            for term in range(count):
                coefficient = surface[channel, term]
                for sample in range(samples):
                    residuals[channel, sample] -= coefficient * terms[term, sample]
        _reweigh(residuals, trust, is_outer, work, weights)

        total = _weighted_dot(terms[0], terms[0], weights)
        for row in range(count):
            for column in range(row + 1):
                product = _weighted_dot(terms[row], terms[column], weights)
                system[row, column] = system[column, row] = product
            system[row, row] += total * ridge[row]
            for channel in range(3):
                system[row, count + channel] = _weighted_dot(
                    terms[row], densities[channel], weights
                )
        _solve(system)
        for channel in range(3):
            for term in range(count):
                surface[channel, term] = system[term, count + channel]
