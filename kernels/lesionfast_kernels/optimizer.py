"""L-BFGS for the snake, with bounded steps that keep the curve simple."""

import numpy as np

from lesionfast_kernels.arrays import Bools1, Doubles1, Doubles2, Doubles3, Out
from lesionfast_kernels.compiler import inline, kernel
from lesionfast_kernels.energy import energy
from lesionfast_kernels.spline import crosses

CONVERGED, OUT_OF_STEPS, BLOCKED = range(3)
#: How many of the last steps inform the next.
MEMORY = 6
#: Armijo's rule: a step must gain this share of what the slope promises.
_SUFFICIENT_DECREASE = 1e-4
#: In square pixels. A smaller curve counts as collapsed.
LEAST_AREA = 30.0


@inline
def _dot(one: Doubles1, other: Doubles1) -> float:
    total = 0.0
    for index in range(one.size):
        total += one[index] * other[index]
    return total


@inline
def _combine(output: Out[Doubles1], base: Doubles1, factor: float, other: Doubles1) -> None:
    """output = base + factor * other"""
    for index in range(output.size):
        output[index] = base[index] + factor * other[index]


@inline
def _free_part(gradient: Doubles2, free: Bools1, output: Out[Doubles1]) -> None:
    """The gradient in the order of a flat (M, 2) array, with zeros at the pinned points."""
    for point in range(free.size):
        for axis in range(2):
            output[2 * point + axis] = gradient[axis, point] * free[point]


@inline
def _direction(
    slope: Doubles1, history: Doubles3, count: int, factors: Out[Doubles1], direction: Out[Doubles1]
) -> None:
    """The two-loop recursion, over a ring of the last (step, change of slope) pairs."""
    _combine(direction, slope, -2.0, slope)  # Minus the slope.
    for age in range(min(count, MEMORY)):
        step, change = history[(count - 1 - age) % MEMORY]
        factors[age] = _dot(step, direction) / _dot(step, change)
        _combine(direction, direction, -factors[age], change)
    if count:
        step, change = history[(count - 1) % MEMORY]
        scale = _dot(step, change) / _dot(change, change)
        _combine(direction, direction, scale - 1, direction)
    for age in range(min(count, MEMORY) - 1, -1, -1):
        step, change = history[(count - 1 - age) % MEMORY]
        correction = factors[age] - _dot(change, direction) / _dot(step, change)
        _combine(direction, direction, correction, step)


@kernel
def optimize(
    tables: Doubles3,
    stiffness: float,
    smoothness: float,
    bases: Doubles3,
    coarse_basis: Doubles2,
    free: Bools1,
    max_step: float,
    tolerance: float,
    path: Out[Doubles3],
) -> tuple[int, int]:
    """Descend from ``path[0]``, a row of `path` per step. Returns the steps and why it stopped.

    No control point moves more than `max_step` at once. It has converged when not even the steepest
    descent finds a lower energy more than `tolerance` away.
    """
    size = 2 * free.size
    gradient = np.empty((2, free.size))
    history = np.empty((MEMORY, 2, size))
    slope = np.empty(size)
    new_slope = np.empty(size)
    direction = np.empty(size)
    factors = np.empty(MEMORY)
    taken = 0
    remembered = 0
    value, area = energy(tables, stiffness, smoothness, path[0], bases, gradient)
    _free_part(gradient, free, slope)
    while taken < len(path) - 1:
        _direction(slope, history, remembered, factors, direction)
        longest = 0.0
        for index in range(0, size, 2):
            longest = max(longest, np.hypot(direction[index], direction[index + 1]))

        # Halve the step until it lowers the energy and leaves the curve simple.
        length = min(longest, max_step) if remembered else max_step
        moved = False
        blocked = False
        trial = path[taken + 1]
        while longest > 0 and length > tolerance and not moved:
            rate = length / longest
            length /= 2
            _combine(trial.ravel(), path[taken].ravel(), rate, direction)
            new_value, new_area = energy(tables, stiffness, smoothness, trial, bases, gradient)
            if new_value <= value + _SUFFICIENT_DECREASE * rate * _dot(slope, direction):
                collapsed = new_area * np.sign(area) < min(LEAST_AREA, abs(area))
                blocked = collapsed or crosses(trial, coarse_basis)
                moved = not blocked
        if not moved:
            if not remembered:
                return taken, BLOCKED if blocked else CONVERGED
            remembered = 0  # Try the steepest descent before giving up.
            continue

        _free_part(gradient, free, new_slope)
        step, change = history[remembered % MEMORY]
        _combine(step, trial.ravel(), -1.0, path[taken].ravel())
        _combine(change, new_slope, -1.0, slope)
        # Where the energy curves downwards, the history would mislead.
        remembered = remembered + 1 if _dot(step, change) > 0 else 0
        slope, new_slope = new_slope, slope
        value = new_value
        taken += 1
    return taken, OUT_OF_STEPS
