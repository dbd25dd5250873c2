"""A snake's trained energy, which can be minimised again and again."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.types import Doubles, Field, Mask, Points, Shape
from lesionfast.methods.base import Detection
from lesionfast.methods.snake.discriminant import channel_weights, project
from lesionfast.methods.snake.energy import Energy, Fit
from lesionfast.methods.snake.parameters import SnakeParameters
from lesionfast.methods.snake.regions import given_regions, training_regions
from lesionfast.methods.snake.starts import starting_curve
from lesionfast.ops.features import Features
from lesionfast.ops.spline import Spline

_MOST_TABLE_ENTRIES = 1 << 28  # 2 GB of doubles.


@dataclass(frozen=True, eq=False)
class Landscape:
    """A snake's energy landscape on one image, as `Snake.prepare` returns it.

    The features are computed and weighed once, so each optimisation is quick enough for a dragged
    point. Curves are in the image's own coordinates.

    Attributes
    ----------
    method
        The snake's parameters.
    features
        The channels of colour and texture, at the working size.
    valid
        The pixels that count, at the working size, or None for all.
    shape
        The image's height and width.
    start
        The curve round which the weights were trained.
    weights
        A weight per channel.
    projected
        The weighted sum of the channels, at the working size: about 1 on the lesion and 0 on skin.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> landscape = lesionfast.Snake().prepare(draw_lesion().image)
    >>> curve = landscape.optimize().curve
    >>> landscape.energy(curve)[0] < landscape.energy(landscape.start)[0]
    True
    >>> dragged = curve.moved(2, curve.control_points[2] + 10)
    >>> fit = landscape.retrained(curve).optimize(dragged, pinned=[2])
    >>> fit.curve.control_points[2].tolist() == dragged.control_points[2].tolist()
    True
    """

    method: SnakeParameters
    features: Features
    valid: Mask | None
    shape: Shape
    start: Spline
    weights: Doubles
    projected: Field
    _energy: Energy

    @classmethod
    def trained(
        cls,
        method: SnakeParameters,
        features: Features,
        valid: Mask | None,
        shape: Shape,
        start: Spline,
        regions: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """Weigh features that are already computed. `Snake.prepare` also computes them.

        Parameters
        ----------
        method, features, valid, shape, start
            As the attributes.
        regions
            A core and a background mask to train on, in place of the pixels round the start.

        Returns
        -------
        Landscape
            The trained energy.
        """
        if regions is None:
            working_start = start.rescaled(shape, features.shape)
            pixels = training_regions(method, working_start, features, valid)
        else:
            pixels = given_regions(regions, shape, features.shape, valid)
        core = features.at(*pixels.core)
        background = features.at(*pixels.background)
        weights = channel_weights(method, core, background)
        background_mean = background.mean(axis=1)
        projected = project(method, features, weights, background_mean, valid)

        if method.energy == "projected":
            energy = Energy.of([projected], 1, features.shape, *method.rigidity)
        elif len(features) * projected.size > _MOST_TABLE_ENTRIES:
            raise ParameterError(
                "the per-channel energy would need over 2 GB; set a smaller max_size"
            )
        else:
            terms = (
                project(method, features, one_weight, background_mean, valid)
                for one_weight in np.diag(weights)
            )
            energy = Energy.of(terms, len(features), features.shape, *method.rigidity)
        return cls(method, features, valid, shape, start, weights, projected, energy)

    def retrained(
        self, start: Any = None, *, regions: tuple[ArrayLike, ArrayLike] | None = None
    ) -> Self:
        """Weigh the same features anew.

        Parameters
        ----------
        start
            A spline, (K, 2) vertices or a mask to train round, or None for the same start.
        regions
            A core and a background mask to train on instead.

        Returns
        -------
        Landscape
            A new landscape, which shares this one's features.
        """
        curve = starting_curve(self.start if start is None else start, self.shape, None)
        return self.trained(self.method, self.features, self.valid, self.shape, curve, regions)

    def energy(self, curve: Spline) -> tuple[float, Points]:
        """Evaluate one curve.

        Parameters
        ----------
        curve
            A curve with M control points.

        Returns
        -------
        tuple
            The energy, and its (M, 2) gradient with respect to the control points.
        """
        value, gradient = self._energy(curve.rescaled(self.shape, self.features.shape))
        return value, gradient * np.divide(self.features.shape, self.shape)

    def optimize(self, curve: Spline | None = None, *, pinned: Iterable[int] = ()) -> Fit:
        """Move a curve down to a local minimum of the energy.

        Parameters
        ----------
        curve
            Where to begin, or None for the start.
        pinned
            The indices of control points that must not move.

        Returns
        -------
        Fit
            The final curve, why it stopped, and the way there.

        Raises
        ------
        ParameterError
            If the curve crosses itself or has no area, or an index is out of range.
        """
        if curve is None:
            curve = self.start
        if not isinstance(curve, Spline):
            raise ParameterError(f"curve must be a Spline, not {type(curve).__name__}")
        method = self.method
        working = curve.rescaled(self.shape, self.features.shape)
        fit = self._energy.descend(
            working, pinned, method.max_step, method.max_num_iter, method.tolerance
        )
        # Only the moves are scaled back, so that a pinned point stays exactly where it was.
        moves = (fit.path - fit.path[0]) * np.divide(self.shape, self.features.shape)
        path = curve.control_points + moves
        return Fit(Spline(path[-1]), fit.status, path)

    def finding(self) -> Detection:
        """Optimise from the start, as `segment` does.

        Returns
        -------
        Detection
            The final curve's `outline` at the image's size, its `flags`, and its `stages()`.
        """
        if not self.weights.any():
            return Detection(Outline.empty(self.shape), (Flag.BLANK,))
        fit = self.optimize()
        stages = {"projected": self.projected, "weights": self.weights, "start": self.start}
        flags = (Flag.NOT_CONVERGED,) if fit.status == "max_num_iter" else ()
        return Detection(fit.curve.outline(self.shape), flags, lambda: stages | fit._asdict())
