"""The snake's energy by Green's theorem: line integrals over images summed along their rows."""

import numpy as np

from lesionfast_kernels.arrays import Doubles1, Doubles2, Doubles3, Floats2, Out
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.spline import sample_axis

SHELL = 2**0.5
_Point = tuple[float, float]


@kernel
def integrate_rows(image: Floats2, table: Out[Doubles2]) -> None:
    """Running sums of the rows, with zeros round the image: (height + 3, width + 4) in all."""
    height, width = image.shape
    table[0, :] = table[height + 1, :] = table[height + 2, :] = 0
    for row in range(height):
        line, sums, total = image[row], table[row + 1, 2:], 0.0
        table[row + 1, 0] = table[row + 1, 1] = 0
        for column in range(width):
            total += line[column]
            sums[column] = total
        sums[width] = sums[width + 1] = total


@inline
def _look_up(
    table: Doubles2, curve: Doubles2, centre: _Point, scale: float, work: Out[Doubles2]
) -> None:
    """Set ``work[0]`` to the bilinear image along a scaled curve, and ``work[1]`` to its exact
    integral from the far left. The gathering has a loop of its own, so that the others vectorise.
    """
    (height, width), ys, xs = table.shape, curve[0], curve[1]
    values, integrals, lefts, belows, rights = work[0], work[1], work[2], work[3], work[4]
    for index in range(ys.size):
        y = min(max(centre[0] + 1 + scale * ys[index], 0.0), height - 2.0)
        x = min(max(centre[1] + 1 + scale * xs[index], 0.0), width - 3.0)
        top, left = np.floor(y), np.floor(x)
        values[index], lefts[index], belows[index], rights[index] = top, left, y - top, x - left
    for index in range(ys.size):
        row, column, below = int(values[index]), int(lefts[index]), belows[index]
        above, under = table[at(row)], table[at(row + 1)]
        for step in range(3):  # These take the places of the first three rows.
            place = at(column + step)
            work[step, index] = above[place] + below * (under[place] - above[place])
    for index in range(ys.size):
        before, own, after, right = values[index], integrals[index], lefts[index], rights[index]
        west, east = (own - before) * (1 - right), (after - own) * right
        values[index], integrals[index] = (
            west + east,
            own + 0.5 * (east * right - west * (1 - right)),
        )


@inline
def _gather(forces: Doubles1, basis: Doubles2, output: Out[Doubles1]) -> None:
    """Add each sample's force to the control points, by their basis functions."""
    count, samples = output.size, basis.shape[1]
    for span in range(count):
        part, before, own, after = forces[span * samples :], 0.0, 0.0, 0.0
        for index in range(samples):
            before += part[index] * basis[0, index]
            own += part[index] * basis[1, index]
            after += part[index] * basis[2, index]
        output[(span + count - 1) % count] += before
        output[span] += own
        output[(span + 1) % count] += after


@inline
def _contrast(
    table: Doubles2, curve: Doubles2, centre: _Point, area: float, work: Out[Doubles2]
) -> float:
    """|core mean - shell mean|. Adds minus its derivative, per area gained, to ``work[0]``."""
    ys, xs, dys, dxs, pressure = curve[0], curve[1], curve[2], curve[3], work[0]
    cores, core_sums, shells, shell_sums = work[3], work[4], work[5], work[6]
    _look_up(table, curve, centre, 1.0, work[3:])
    _look_up(table, curve, centre, SHELL, work[5:])
    contrast = pull_y = pull_x = 0.0
    for index in range(ys.size):
        contrast += (2 * core_sums[index] - SHELL * shell_sums[index]) * dys[index]
        pull_y, pull_x = pull_y - shells[index] * dxs[index], pull_x + shells[index] * dys[index]
    contrast /= area
    # Moving the curve moves its centroid, and the shell with it.
    scale, shift = (-1 if contrast >= 0 else 1) / area, SHELL * (1 - SHELL) / area
    for index in range(ys.size):
        drag = shift * (ys[index] * pull_y + xs[index] * pull_x)
        pressure[index] += scale * (2 * (cores[index] - shells[index]) - drag - contrast)
    return abs(contrast)


@inline
def _bending(points: Doubles2, weight: float, gradient: Out[Doubles2]) -> float:
    """The weighted sum of squared second differences. Sets the gradient to its derivative."""
    count, total = len(points), 0.0
    for axis in range(2):
        for own in range(count):
            near = points[own - 1, axis] + points[own + 1 - count, axis]
            far = points[own - 2, axis] + points[own + 2 - count, axis]
            total += weight * (near - 2 * points[own, axis]) ** 2
            gradient[axis, own] = 2 * weight * (far - 4 * near + 6 * points[own, axis])
    return total


@kernel
def energy(
    tables: Doubles3,
    stiffness: float,
    smoothness: float,
    points: Doubles2,
    bases: Doubles3,
    gradient: Out[Doubles2],
) -> tuple[float, float]:
    """The energy and the curve's signed area. Fills the (2, M) gradient.

    The energy is minus the tables' summed contrasts, plus `stiffness` times the share of the area
    that a ray from the centroid sweeps backwards, plus `smoothness` times the control polygon's
    bending, which is about 1 for a circle. `bases` holds the basis and its change a sample.
    """
    count = len(points) * bases.shape[2]
    curve, work = np.empty((4, count)), np.empty((10, count))
    ys, xs, dys, dxs, pressure = curve[0], curve[1], curve[2], curve[3], work[0]
    for axis in range(2):
        sample_axis(points, axis, bases[0], curve[axis])
        sample_axis(points, axis, bases[1], curve[axis + 2])
    area = centre_y = centre_x = 0.0
    for index in range(count):
        swept = xs[index] * dys[index] - ys[index] * dxs[index]
        area += swept / 2
        centre_y, centre_x = centre_y + ys[index] * swept, centre_x + xs[index] * swept
    centre_y, centre_x = centre_y / (3 * area), centre_x / (3 * area)
    if not abs(centre_y) + abs(centre_x) < np.inf:
        return np.nan, area
    backwards, total, pull_y, pull_x = -stiffness / (2 * area), 0.0, 0.0, 0.0
    for index in range(count):
        ys[index], xs[index] = ys[index] - centre_y, xs[index] - centre_x
        swept = xs[index] * dys[index] - ys[index] * dxs[index]
        work[2, index] = rate = backwards if swept * area < 0 else 0.0
        total, pull_y, pull_x = (
            total + rate * swept,
            pull_y + rate * dxs[index],
            pull_x - rate * dys[index],
        )
    total += _bending(points, smoothness * (len(points) / np.pi) ** 3 / (16 * abs(area)), gradient)
    for index in range(count):
        pressure[index] = (ys[index] * pull_y + xs[index] * pull_x - total) * (1 / area)
    for table in tables:
        total -= _contrast(table, curve, (centre_y, centre_x), area, work)
    for axis, sign in ((0, -1), (1, 1)):
        others, slopes = curve[1 - axis], curve[3 - axis]
        for index in range(count):
            work[3, index] = sign * (pressure[index] + work[2, index]) * slopes[index]
            work[4, index] = -sign * work[2, index] * others[index]
        _gather(work[3], bases[0], gradient[axis])
        _gather(work[4], bases[1], gradient[axis])
    return total, area
