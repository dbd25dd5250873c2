"""The twin of the snake's descent, which is judged one step at a time.

A whole descent magnifies the smallest difference, until two right ones end in different minima.
"""

import numpy as np

from lesionfast.core.types import Doubles, Field, Points
from lesionfast.methods.snake.energy import Energy, samples_for
from lesionfast.methods.snake.method import Snake
from lesionfast.ops.spline import Spline
from lesionfast.reference import snake as slow
from lesionfast.reference.photographs import gaussian
from lesionfast.reference.spline import crosses
from lesionfast.verification.comparing import DOUBLE, Check, compare
from lesionfast.verification.twins import Twin

#: Line integrals, sums of pixels and finite differences sample the same image differently.
_SAMPLING = 0.005
_MARGIN = 8


def _descend(images: Field, start: Points, method: Snake) -> Doubles:
    energy = Energy.of(images, len(images), images.shape[1:], *method.rigidity)
    fit = energy.descend(Spline(start), (), method.max_step, method.max_num_iter, method.tolerance)
    return fit.path


def _largest_energy_gap(
    path: Doubles, _slow_path: Doubles, images: Field, start: Points, method: Snake
) -> float:
    """Between each step of the fast path and the reference's step from the same point.

    Stopping is a step of no length. The unit is the contrast of core and background, or the
    energy itself where that is larger.
    """
    if not 0 < len(path) <= method.max_num_iter + 1 or not np.array_equal(path[0], start):
        return np.inf
    optimiser = slow.Optimiser(images, start, method)
    has_stopped = len(path) <= method.max_num_iter
    gaps = [0.0]
    for points in [*path[1:], path[-1]] if has_stopped else path[1:]:
        if crosses(points):
            return np.inf
        proposed = optimiser.propose()
        expected = optimiser.value if proposed is None else optimiser.energy(proposed)[0]
        optimiser.move_to(points)
        gaps.append(abs(optimiser.value - expected) / max(abs(expected), 1))
    return float(np.max(gaps))


def _check_formulas(images: Field, start: Points, method: Snake) -> list[Check]:
    """The energy against Eq. 8 as a sum of pixels, and its gradient against finite differences."""
    # Smoothed, and faded to zero at the edge, where the image would otherwise end in a step.
    image = gaussian(np.pad(images[0], _MARGIN), 3).astype(np.float32)
    image /= np.abs(image).max() or 1
    curve = Spline(start + _MARGIN)
    samples = 64 * samples_for(curve)
    every = max(len(curve) // 3, 1)
    # Near the optimum the gradient vanishes, so its unit is the pull of a full contrast.
    unit = curve.length_bound / len(curve) / curve.area

    plain = Energy.of([image], 1, image.shape)
    stiff = Energy.of([image], 1, image.shape, *method.rigidity)
    twin = slow.line_energy(image[None], len(curve), samples, *method.rigidity)
    energy = compare(
        "energy",
        lambda: plain(curve)[0],
        lambda: slow.pixel_energy(image, curve.control_points),
        _SAMPLING,
    )
    gradient = compare(
        "gradient",
        lambda: stiff(curve, samples)[1][::every] / unit,
        lambda: slow.finite_differences(twin, curve.control_points, every) / unit,
        _SAMPLING,
    )
    return [energy, gradient]


DESCENT = Twin("descent", _descend, DOUBLE, _largest_energy_gap, _check_formulas)
