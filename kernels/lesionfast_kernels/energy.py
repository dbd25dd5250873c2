"""The snake's energy by Green's theorem: line integrals over images summed along their rows.

A curve is held as its samples: rows of y, of x, and of the steps dy and dx to the next sample. The
gradient comes from a pressure per sample, which is the energy's change per area gained there.
"""

import numpy as np

from lesionfast_kernels.arrays import Doubles1, Doubles2, Doubles3, Floats2, Out
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.spline import sample_axis

#: The curve enlarged by this factor about its centroid bounds a shell of the core's own area.
SHELL = 2**0.5

# The rows of a sampled curve.
_Y, _X, _DY, _DX = range(4)
# The rows that `_interpolate` fills. Those from `_SCRATCH` on are free again when it returns.
_VALUES, _INTEGRALS, _SCRATCH = range(3)
_INTERPOLATION_ROWS = _SCRATCH + 3
# The shell's rows follow the core's results, and so reuse its scratch, which keeps all in cache.
_CORE_ROW, _SHELL_ROW = 0, _SCRATCH
_WORK_ROWS = _SHELL_ROW + _INTERPOLATION_ROWS

_Point = tuple[float, float]


@kernel
def integrate_rows(image: Floats2, table: Out[Doubles2]) -> None:
    """Running sums of the rows, with zeros round the image: (height + 3, width + 4) in all."""
    height, width = image.shape
    table[0, :] = table[height + 1, :] = table[height + 2, :] = 0
    for row in range(height):
        line = image[row]
        sums = table[row + 1, 2:]
        table[row + 1, 0] = table[row + 1, 1] = 0
        total = 0.0
        for column in range(width):
            total += line[column]
            sums[column] = total
        sums[width] = sums[width + 1] = total


@inline
def _interpolate(
    table: Doubles2, curve: Doubles2, centre: _Point, scale: float, output: Out[Doubles2]
) -> None:
    """The bilinear image along a scaled curve, and its exact integral from the far left.

    The gathering has a loop of its own, so that the other two vectorise. Each loop's results take
    the place of the previous one's.
    """
    height, width = table.shape
    ys, xs = curve[_Y], curve[_X]
    values = output[_VALUES]
    integrals = output[_INTEGRALS]
    tops, lefts = values, output[_SCRATCH]
    downs, rights = output[_SCRATCH + 1], output[_SCRATCH + 2]
    for index in range(ys.size):  # Each sample's cell of the table, and its place within that.
        y = min(max(centre[0] + 1 + scale * ys[index], 0.0), height - 2.0)
        x = min(max(centre[1] + 1 + scale * xs[index], 0.0), width - 3.0)
        top, left = np.floor(y), np.floor(x)
        tops[index] = top
        lefts[index] = left
        downs[index] = y - top
        rights[index] = x - left

    for index in range(ys.size):  # Three neighbouring sums, interpolated between two rows.
        row, column = int(tops[index]), int(lefts[index])
        down = downs[index]
        above, below = table[at(row)], table[at(row + 1)]
        for step in range(3):
            place = at(column + step)
            output[step, index] = above[place] + down * (below[place] - above[place])

    sums_before, own_sums, sums_after = values, integrals, lefts
    for index in range(ys.size):  # Their differences are the pixels on either side.
        before, own, after = sums_before[index], own_sums[index], sums_after[index]
        right = rights[index]
        west = (own - before) * (1 - right)
        east = (after - own) * right
        values[index] = west + east
        integrals[index] = own + 0.5 * (east * right - west * (1 - right))


@inline
def _contrast(
    table: Doubles2,
    curve: Doubles2,
    centre: _Point,
    area: float,
    work: Out[Doubles2],
    pressure: Out[Doubles1],
) -> float:
    """|core mean - shell mean|. Subtracts its change per area gained from the pressure."""
    ys, xs = curve[_Y], curve[_X]
    dys, dxs = curve[_DY], curve[_DX]
    core_values = work[_CORE_ROW + _VALUES]
    core_integrals = work[_CORE_ROW + _INTEGRALS]
    shell_values = work[_SHELL_ROW + _VALUES]
    shell_integrals = work[_SHELL_ROW + _INTEGRALS]
    _interpolate(table, curve, centre, 1.0, work[_CORE_ROW:])
    _interpolate(table, curve, centre, SHELL, work[_SHELL_ROW:])

    # The shell is what the enlarged curve holds less the core, so the core counts twice.
    contrast = pull_y = pull_x = 0.0
    for index in range(ys.size):
        contrast += (2 * core_integrals[index] - SHELL * shell_integrals[index]) * dys[index]
        pull_y -= shell_values[index] * dxs[index]
        pull_x += shell_values[index] * dys[index]
    contrast /= area

    # Moving the curve moves its centroid, and the shell with it.
    scale = (-1 if contrast >= 0 else 1) / area
    shift = SHELL * (1 - SHELL) / area
    for index in range(ys.size):
        drag = shift * (ys[index] * pull_y + xs[index] * pull_x)
        step = core_values[index] - shell_values[index]
        pressure[index] += scale * (2 * step - drag - contrast)
    return abs(contrast)


@inline
def _area_and_centroid(curve: Doubles2) -> tuple[float, float, float]:
    """The signed area, and the centroid's y and x."""
    ys, xs = curve[_Y], curve[_X]
    dys, dxs = curve[_DY], curve[_DX]
    area = moment_y = moment_x = 0.0
    for index in range(ys.size):
        swept = xs[index] * dys[index] - ys[index] * dxs[index]
        area += swept / 2
        moment_y += ys[index] * swept
        moment_x += xs[index] * swept
    return area, moment_y / (3 * area), moment_x / (3 * area)


@inline
def _centre_and_find_folds(
    curve: Out[Doubles2], centre: _Point, area: float, stiffness: float, rates: Out[Doubles1]
) -> tuple[float, float, float]:
    """Move the origin to the centroid, and penalise the area that a ray from it sweeps backwards.

    Sets each sample's rate of penalty. Returns the penalty, and its pull on the centroid's y and x.
    """
    ys, xs = curve[_Y], curve[_X]
    dys, dxs = curve[_DY], curve[_DX]
    backward_rate = -stiffness / (2 * area)
    penalty = pull_y = pull_x = 0.0
    for index in range(ys.size):
        ys[index], xs[index] = ys[index] - centre[0], xs[index] - centre[1]
        swept = xs[index] * dys[index] - ys[index] * dxs[index]
        rate = backward_rate if swept * area < 0 else 0.0
        rates[index] = rate
        penalty += rate * swept
        pull_y += rate * dxs[index]
        pull_x -= rate * dys[index]
    return penalty, pull_y, pull_x


@inline
def _bending(points: Doubles2, weight: float, gradient: Out[Doubles2]) -> float:
    """The weighted sum of squared second differences. Sets the gradient to its derivative."""
    count = len(points)
    total = 0.0
    for axis in range(2):
        for own in range(count):  # Negative indices wrap round the closed curve.
            near = points[own - 1, axis] + points[own + 1 - count, axis]
            far = points[own - 2, axis] + points[own + 2 - count, axis]
            total += weight * (near - 2 * points[own, axis]) ** 2
            gradient[axis, own] = 2 * weight * (far - 4 * near + 6 * points[own, axis])
    return total


@inline
def _add_to_control_points(forces: Doubles1, basis: Doubles2, output: Out[Doubles1]) -> None:
    """Share each sample's force among the control points, by their basis functions."""
    count = output.size
    samples = basis.shape[1]
    for span in range(count):
        part = forces[span * samples :]
        before = own = after = 0.0
        for index in range(samples):
            before += part[index] * basis[0, index]
            own += part[index] * basis[1, index]
            after += part[index] * basis[2, index]
        output[(span + count - 1) % count] += before
        output[span] += own
        output[(span + 1) % count] += after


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
    basis, step_basis = bases[0], bases[1]
    count = len(points) * bases.shape[2]
    curve = np.empty((4, count))
    work = np.empty((_WORK_ROWS + 2, count))
    pressure = work[_WORK_ROWS]
    fold_rates = work[_WORK_ROWS + 1]
    for axis in range(2):
        sample_axis(points, axis, basis, curve[_Y + axis])
        sample_axis(points, axis, step_basis, curve[_DY + axis])
    area, centre_y, centre_x = _area_and_centroid(curve)
    if not abs(centre_y) + abs(centre_x) < np.inf:
        return np.nan, area
    centre = centre_y, centre_x

    # The two penalties. Both are shares of the area, so they fall as it grows.
    total, pull_y, pull_x = _centre_and_find_folds(curve, centre, area, stiffness, fold_rates)
    # A circle's M second differences have squares that sum to about 16 pi³ area / M³.
    bending_weight = smoothness * (len(points) / np.pi) ** 3 / (16 * abs(area))
    total += _bending(points, bending_weight, gradient)
    ys, xs = curve[_Y], curve[_X]
    for index in range(count):
        pressure[index] = (ys[index] * pull_y + xs[index] * pull_x - total) * (1 / area)

    for table in tables:
        total -= _contrast(table, curve, centre, area, work, pressure)

    # Pressure pushes along the normal, which is (-dx, dy). Folds also depend on the steps.
    on_positions, on_steps = work[0], work[1]
    for axis, sign in ((0, -1), (1, 1)):
        other_positions = curve[_X - axis]
        other_steps = curve[_DX - axis]
        for index in range(count):
            on_positions[index] = sign * (pressure[index] + fold_rates[index]) * other_steps[index]
            on_steps[index] = -sign * fold_rates[index] * other_positions[index]
        _add_to_control_points(on_positions, basis, gradient[axis])
        _add_to_control_points(on_steps, step_basis, gradient[axis])
    return total, area
