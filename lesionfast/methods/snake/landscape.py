"""A snake's trained energy, which can be descended again and again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.types import Doubles, Field, Mask, Points, Shape
from lesionfast.methods.base import Detection
from lesionfast.methods.snake import discriminant
from lesionfast.methods.snake.energy import Energy, Fit
from lesionfast.methods.snake.starts import starting_curve
from lesionfast.ops.features import Features
from lesionfast.ops.spline import Spline

if TYPE_CHECKING:
    from lesionfast.methods.snake.method import Snake

_MOST_TABLE_ENTRIES = 1 << 28


@dataclass(frozen=True, eq=False)
class Landscape:
    """A snake's trained energy on one image. Curves are in the image's own coordinates."""

    method: "Snake"
    features: Features
    valid: Mask | None
    shape: Shape
    start: Spline
    weights: Doubles
    #: What the snake sees, at the working size.
    projected: Field
    _energy: Energy

    @classmethod
    def trained(
        cls,
        method: "Snake",
        features: Features,
        valid: Mask | None,
        shape: Shape,
        start: Spline,
        regions: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        if regions is None:
            pixels = method.training_regions(start.rescaled(shape, features.shape), features, valid)
        else:
            pixels = discriminant.given_regions(regions, shape, features.shape, valid)
        core, background = (features.at(*each) for each in pixels)
        weights, origin = method.weigh(core, background), background.mean(axis=1)
        projected = method.project(features, weights, origin, valid)
        if method.energy == "projected":
            energy = Energy.of([projected], 1, features.shape, *method.rigidity)
        elif len(features) * projected.size > _MOST_TABLE_ENTRIES:
            raise ParameterError(
                "the per-channel energy would need over 2 GB; set a smaller max_size"
            )
        else:
            terms = (method.project(features, each, origin, valid) for each in np.diag(weights))
            energy = Energy.of(terms, len(features), features.shape, *method.rigidity)
        return cls(method, features, valid, shape, start, weights, projected, energy)

    def retrained(
        self, start: Any = None, *, regions: tuple[ArrayLike, ArrayLike] | None = None
    ) -> Self:
        """The same features, trained round another start or on a core and a background mask."""
        curve = starting_curve(self.start if start is None else start, self.shape, None)
        return self.trained(self.method, self.features, self.valid, self.shape, curve, regions)

    def energy(self, curve: Spline) -> tuple[float, Points]:
        """The energy, and its gradient with respect to the control points."""
        value, gradient = self._energy(curve.rescaled(self.shape, self.features.shape))
        return value, gradient * np.divide(self.features.shape, self.shape)

    def optimize(self, curve: Spline | None = None, *, pinned: Iterable[int] = ()) -> Fit:
        """Descend from a curve, or from the start, without moving the pinned control points."""
        curve, method = self.start if curve is None else curve, self.method
        if not isinstance(curve, Spline):
            raise ParameterError(f"curve must be a Spline, not {type(curve).__name__}")
        working = curve.rescaled(self.shape, self.features.shape)
        fit = self._energy.descend(
            working, pinned, method.max_step, method.max_num_iter, method.tolerance
        )
        path = curve.control_points + (fit.path - fit.path[0]) * np.divide(
            self.shape, self.features.shape
        )
        return Fit(Spline(path[-1]), fit.status, path)

    def finding(self) -> Detection:
        if not self.weights.any():
            return Detection(Outline.empty(self.shape), (Flag.BLANK,))
        fit = self.optimize()
        stages = {"projected": self.projected, "weights": self.weights, "start": self.start}
        flags = (Flag.NOT_CONVERGED,) if fit.status == "max_num_iter" else ()
        return Detection(fit.curve.outline(self.shape), flags, lambda: stages | fit._asdict())
