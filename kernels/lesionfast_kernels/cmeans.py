"""Weighted fuzzy c-means. Points are columns, so that every loop runs along them."""

import numpy as np

from lesionfast_kernels.arrays import Doubles1, Doubles2, Out
from lesionfast_kernels.compiler import inline, kernel

_CHUNK = 512  # Points at a time, whose shares stay in the first-level cache.


@inline
def _raise(values: Out[Doubles1], power: float) -> None:
    """The usual fuzziness of 2 needs only the powers 1 and 2, which vectorise."""
    if power == 2:
        for index in range(values.size):
            values[index] *= values[index]
    elif power != 1:
        for index in range(values.size):
            values[index] **= power


@kernel
def update(
    points: Doubles2,
    weights: Doubles1,
    fuzziness: float,
    centres: Doubles2,
    memberships: Out[Doubles2],
    moved: Out[Doubles2],
) -> float:
    """Memberships for the centres, and the centres that those give. Returns the largest change."""
    clusters, dimensions = centres.shape
    shares = np.empty((clusters, _CHUNK))
    nearest = np.empty(_CHUNK)
    total = np.empty(_CHUNK)
    sums = np.zeros((clusters, dimensions))
    masses = np.zeros(clusters)
    change = 0.0
    for first in range(0, weights.size, _CHUNK):
        weight = weights[first : first + _CHUNK]
        nearest[:] = np.inf
        total[:] = 0
        for cluster in range(clusters):  # Squared distances.
            squares = shares[cluster, : weight.size]
            squares[:] = 0
            for axis in range(dimensions):
                values = points[axis, first:]
                centre = centres[cluster, axis]
                for index in range(weight.size):
                    squares[index] += (values[index] - centre) ** 2
            for index in range(weight.size):
                nearest[index] = min(nearest[index], squares[index])
        for cluster in range(clusters):
            # Relative to the nearest centre, so that no power overflows and a hit has a share of 1.
            share = shares[cluster, : weight.size]
            for index in range(weight.size):
                share[index] = nearest[index] / share[index] if share[index] > 0 else 1
            _raise(share, 1 / (fuzziness - 1))
            for index in range(weight.size):
                total[index] += share[index]
        for cluster in range(clusters):  # Memberships, and the sums for the new centres.
            share = shares[cluster, : weight.size]
            membership = memberships[cluster, first:]
            for index in range(weight.size):
                share[index] /= total[index]
                change = max(change, abs(share[index] - membership[index]))
                membership[index] = share[index]
            _raise(share, fuzziness)
            mass = 0.0
            for index in range(weight.size):
                share[index] *= weight[index]
                mass += share[index]
            masses[cluster] += mass
            for axis in range(dimensions):
                values = points[axis, first:]
                moment = 0.0
                for index in range(weight.size):
                    moment += share[index] * values[index]
                sums[cluster, axis] += moment
    for cluster in range(clusters):
        for axis in range(dimensions):
            mass = masses[cluster]
            stay = centres[cluster, axis]
            moved[cluster, axis] = sums[cluster, axis] / mass if mass > 0 else stay
    return change
