"""The snake's energy on some images, and descending it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.errors import ParameterError
from lesionfast.core.types import Field, Points, Shape
from lesionfast.ops.spline import CROSSING_SAMPLES, Spline, span_bases
from lesionfast_kernels import energy, optimizer

Status = Literal["converged", "max_num_iter", "blocked"]
_STATUSES: dict[int, Status] = {
    optimizer.CONVERGED: "converged",
    optimizer.OUT_OF_STEPS: "max_num_iter",
    optimizer.BLOCKED: "blocked",
}
LEAST_AREA = optimizer.LEAST_AREA

#: The shell's length, as a multiple of the control polygon's.
_SHELL_PER_POLYGON = 1.3
_SAMPLE_STEP = 16


class Fit(NamedTuple):
    """Where a snake came to rest, and how it got there.

    Attributes
    ----------
    curve
        The final spline.
    status
        Why it stopped: "converged", "max_num_iter", or "blocked" if any further descent would cross
        or collapse the curve.
    path
        The (steps + 1, M, 2) control points on the way, from the start on.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> fit = lesionfast.Snake().prepare(draw_lesion().image).optimize()
    >>> fit.path[-1].tolist() == fit.curve.control_points.tolist()
    True
    """

    curve: Spline
    status: Status
    path: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Energy:
    """Minus the contrast between a curve's inside and a shell of equal area, summed over images.

    The images are zero beyond their edges. An evaluation costs in proportion to the perimeter.
    """

    tables: NDArray[np.float64]
    #: The cost of hiding part of the border from the centroid, where the shell is no shell.
    stiffness: float
    #: The cost of sharp bends, and of control points that bunch together.
    smoothness: float

    @classmethod
    def of(
        cls,
        images: Iterable[Field],
        count: int,
        shape: Shape,
        stiffness: float = 0,
        smoothness: float = 0,
    ) -> Self:
        tables = np.empty((count, shape[0] + 3, shape[1] + 4))
        for image, table in zip(images, tables, strict=True):
            energy.integrate_rows(image, table)
        return cls(tables, float(stiffness), float(smoothness))

    def __call__(self, curve: Spline, samples_per_span: int | None = None) -> tuple[float, Points]:
        """The energy, and its gradient with respect to the control points."""
        bases = span_bases(len(curve), samples_per_span or samples_for(curve))
        gradient = np.zeros((2, len(curve)))
        value, _ = energy.energy(
            self.tables, self.stiffness, self.smoothness, curve.control_points, bases, gradient
        )
        return value, gradient.T

    def descend(
        self,
        curve: Spline,
        pinned: Iterable[int],
        max_step: float,
        max_num_iter: int,
        tolerance: float,
    ) -> Fit:
        """Move the control points that are not pinned, by at most `max_step` radii at a time."""
        if curve.crosses_itself() or not curve.area:
            raise ParameterError("the starting curve crosses itself, or has no area")
        pinned = list(pinned) if isinstance(pinned, Iterable) else [pinned]
        if not all(
            isinstance(index, int | np.integer) and 0 <= index < len(curve) for index in pinned
        ):
            raise ParameterError(f"pinned must hold indices from 0 to {len(curve) - 1}")
        free = np.ones(len(curve), bool)
        free[pinned] = False
        path = np.empty((max_num_iter + 1, len(curve), 2))
        path[0] = curve.control_points
        bases = span_bases(len(curve), samples_for(curve))
        coarse = span_bases(len(curve), CROSSING_SAMPLES)[0]
        longest = max_step * np.sqrt(curve.area / np.pi)
        steps, status = optimizer.optimize(
            self.tables,
            self.stiffness,
            self.smoothness,
            bases,
            coarse,
            free,
            longest,
            tolerance,
            path,
        )
        return Fit(Spline(path[steps]), _STATUSES[status], path[: steps + 1])


def samples_for(curve: Spline) -> int:
    """Samples a span: about one per pixel of the shell, in steps that keep the bases cached."""
    pixels_a_span = _SHELL_PER_POLYGON * curve.length_bound / len(curve)
    return _SAMPLE_STEP * max(round(pixels_a_span / _SAMPLE_STEP), 1)
