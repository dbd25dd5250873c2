"""Closed exponential B-splines (Delgado-Gonzalo et al., 2012), which hold ellipses exactly."""

import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.atomic import write_atomic
from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.formats import check_format
from lesionfast.core.outline import Outline
from lesionfast.core.photo import as_mask, check_size
from lesionfast.core.types import Mask, Points, Shape
from lesionfast_kernels import spline

FORMAT = 1
MAX_CONTROL_POINTS = 256
#: Samples a span in the test for crossings.
CROSSING_SAMPLES = 16
_FITTING_SAMPLES = 16
_GAUSS_NODES = 12
_FARTHEST = 1e6


@functools.lru_cache(maxsize=32)
def span_bases(count: int, samples: int, offset: float = 0.5) -> NDArray[np.float64]:
    """(2, 3, samples): the weights of a span's three control points, and their change per sample.

    Span m runs from t = m - 1/2 to m + 1/2. Each sample lies `offset` of the way through its part.
    """
    alpha = 2 * np.pi / count
    along = (np.arange(samples) + offset) / samples
    before = 1 - np.cos(alpha * (1 - along))
    after = 1 - np.cos(alpha * along)
    falling = -alpha * np.sin(alpha * (1 - along))
    rising = alpha * np.sin(alpha * along)
    scale = 2 * (1 - np.cos(alpha))
    values = np.array([before, scale - before - after, after])
    changes = np.array([falling, -falling - rising, rising]) / samples
    bases = np.array([values, changes]) / scale
    bases.flags.writeable = False
    return np.asarray(bases)


def _spread(basis: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
    axes = np.empty((points.shape[1], len(points) * basis.shape[1]))
    spline.sample(points, np.ascontiguousarray(basis), axes)
    return axes.T


@dataclass(frozen=True, eq=False, init=False)
class Spline:
    """A closed exponential B-spline: a smooth curve that a few control points steer.

    It is immutable. `len` gives the number of control points.

    Parameters
    ----------
    control_points
        (M, 2) points, row first, with M from 3 to 256. They lie off the curve.

    Raises
    ------
    ParameterError
        If the points have another shape, or are not finite.

    Examples
    --------
    >>> import lesionfast
    >>> circle = lesionfast.Spline.ellipse((50, 60), 10)
    >>> round(circle.area, 2)
    314.16
    >>> circle.moved(0, (50, 90)).to_mask((100, 120)).shape
    (100, 120)
    >>> circle.save("curve.json")
    >>> len(lesionfast.Spline.load("curve.json"))
    6
    """

    control_points: Points

    def __init__(self, control_points: ArrayLike) -> None:
        points = as_points(control_points, "control_points")
        check_range("the number of control points", len(points), 3, MAX_CONTROL_POINTS)
        points.flags.writeable = False
        object.__setattr__(self, "control_points", points)

    @classmethod
    def ellipse(
        cls,
        centre: ArrayLike,
        radii: float | ArrayLike,
        *,
        angle: float = 0,
        control_points: int = 6,
    ) -> Self:
        """An exact ellipse.

        Parameters
        ----------
        centre
            Its row and column.
        radii
            Its radii along the rows and the columns, or one for both.
        angle
            How far it is turned, in radians.
        control_points
            How many control points to use.

        Returns
        -------
        Spline
            The ellipse.
        """
        check_range("control_points", control_points, 3, MAX_CONTROL_POINTS, whole=True)
        phases = 2 * np.pi * np.arange(control_points) / control_points
        upright = np.column_stack([np.sin(phases), np.cos(phases)]) * np.asarray(radii)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        return cls(upright @ turn / np.cos(np.pi / control_points) + np.asarray(centre))

    @classmethod
    def from_polygon(cls, vertices: ArrayLike, *, control_points: int = 6) -> Self:
        """The least-squares fit to a closed polygon, resampled evenly along its length.

        Parameters
        ----------
        vertices
            (K, 2) points, row first.
        control_points
            How many control points to use.

        Returns
        -------
        Spline
            The fit. It may cross itself where the polygon is narrow.
        """
        check_range("control_points", control_points, 3, MAX_CONTROL_POINTS, whole=True)
        corners = as_points(vertices, "vertices")
        closed = np.concatenate([corners, corners[:1]])
        lengths = np.append(0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T)))
        fitting = _fitting_matrix(control_points)
        count = fitting.shape[1]
        places = (np.arange(count) + 0.5) * lengths[-1] / count
        targets = np.column_stack([np.interp(places, lengths, axis) for axis in closed.T])
        return cls(fitting @ targets)

    @classmethod
    def from_mask(cls, mask: ArrayLike, *, control_points: int = 6) -> Self:
        """The fit to the outer border of a mask's largest piece.

        Parameters
        ----------
        mask
            A 2-D array that is not zero on the region, and not empty.
        control_points
            How many control points to use.

        Returns
        -------
        Spline
            The fit.
        """
        contour = Outline.from_mask(as_mask(mask, "mask")).contour()
        if not contour.size:
            raise ParameterError("the mask is empty")
        return cls.from_polygon(contour, control_points=control_points)

    def sample(self, samples_per_span: int = 32) -> Points:
        """Points along the curve, evenly spaced in its parameter, with no repeated end.

        Parameters
        ----------
        samples_per_span
            How many points to give for each control point.

        Returns
        -------
        ndarray
            (M * samples_per_span, 2) points, row first.
        """
        check_range("samples_per_span", samples_per_span, 1, 100_000, whole=True)
        return _spread(span_bases(len(self), samples_per_span)[0], self.control_points)

    @property
    def area(self) -> float:
        """The exact enclosed area."""
        return abs(self._moments[0])

    @property
    def centroid(self) -> tuple[float, float]:
        """The exact centre of the enclosed area, or NaN if there is none."""
        area, row, column = self._moments
        return (row / (3 * area), column / (3 * area)) if area else (np.nan, np.nan)

    @functools.cached_property
    def _moments(self) -> tuple[float, float, float]:
        # The integrands are smooth within a span, so Gauss's rule is exact to rounding.
        weights, bases = _gauss_rule(len(self))
        (y, x), (dy, dx) = (_spread(basis, self.control_points).T for basis in bases)
        swept = (x * dy - y * dx) * weights
        return float(swept.sum() / 2), float(y @ swept), float(x @ swept)

    @functools.cached_property
    def length_bound(self) -> float:
        """The control polygon's length, which the curve's does not exceed."""
        points = self.control_points
        sides = points - points[np.arange(len(points)) - 1]
        return float(np.hypot(*sides.T).sum())

    def crosses_itself(self) -> bool:
        """Whether two parts of the curve cross."""
        return spline.crosses(self.control_points, span_bases(len(self), CROSSING_SAMPLES)[0])

    def moved(self, index: int, point: ArrayLike) -> Self:
        """Move one control point.

        Parameters
        ----------
        index
            Which one.
        point
            Its new row and column.

        Returns
        -------
        Spline
            A new curve.
        """
        points = self.control_points.copy()
        points[index] = np.asarray(point)
        return type(self)(points)

    def rescaled(self, shape: Shape, new_shape: Shape) -> Self:
        """The same curve on a resized image.

        Parameters
        ----------
        shape, new_shape
            The image's height and width, before and after.

        Returns
        -------
        Spline
            The curve in the new coordinates.
        """
        if shape == new_shape:
            return self
        return type(self)((self.control_points + 0.5) * np.divide(new_shape, shape) - 0.5)

    def outline(self, shape: Shape) -> Outline:
        """`to_mask`, as runs of pixels.

        Parameters
        ----------
        shape
            The image's height and width.

        Returns
        -------
        Outline
            The pixels inside the curve.
        """
        check_size(*shape)
        # Chords then stray from the curve by about a thousandth of a pixel.
        samples = int(40 * np.sqrt(self.length_bound) / len(self)) + 4
        vertices = _spread(span_bases(len(self), samples)[0], self.control_points)
        return Outline.from_polygon(vertices, (int(shape[0]), int(shape[1])))

    def to_mask(self, shape: Shape) -> Mask:
        """Draw the filled curve.

        Parameters
        ----------
        shape
            The image's height and width.

        Returns
        -------
        ndarray
            True at the pixel centres inside the curve, by the even-odd rule.
        """
        return self.outline((shape[0], shape[1])).to_mask()

    def to_json(self) -> str:
        """The curve as JSON, with its format's version."""
        points = self.control_points.tolist()
        return json.dumps({"type": "lesionfast.Spline", "format": FORMAT, "control_points": points})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read what `to_json` gave.

        Parameters
        ----------
        text
            The JSON.

        Returns
        -------
        Spline
            The stored curve.
        """
        try:
            stored = json.loads(text)
            if stored["type"] != "lesionfast.Spline":
                raise KeyError("type")
            points = stored["control_points"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ParameterError(f"not a stored spline: {error!r}") from error
        check_format(stored, FORMAT, "the stored spline", ParameterError)
        try:
            return cls(points)
        except (ValueError, TypeError) as error:
            raise ParameterError(f"not a stored spline: {error!r}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the curve to a file as JSON, atomically.

        Parameters
        ----------
        path
            The file.
        """
        write_atomic(Path(path), self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote.

        Parameters
        ----------
        path
            The file.

        Returns
        -------
        Spline
            The stored curve.
        """
        return cls.from_json(Path(path).read_bytes())

    def __len__(self) -> int:
        return len(self.control_points)


def basis_matrix(count: int, samples: int) -> NDArray[np.float64]:
    """The matrix that turns control points into `Spline.sample`."""
    return _spread(span_bases(count, samples)[0], np.eye(count))


@functools.lru_cache(maxsize=4)
def _fitting_matrix(count: int) -> NDArray[np.float64]:
    """From evenly spaced samples to the control points of their least-squares fit."""
    design = basis_matrix(count, _FITTING_SAMPLES)
    return np.asarray(np.linalg.solve(design.T @ design, design.T))


@functools.lru_cache(maxsize=32)
def _gauss_rule(count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    nodes, weights = np.polynomial.legendre.leggauss(_GAUSS_NODES)
    bases = np.concatenate([span_bases(count, 1, (node + 1) / 2) for node in nodes], axis=2)
    return np.tile(weights / 2, count), bases


def as_points(values: ArrayLike, name: str) -> Points:
    try:
        points = np.array(values, np.float64, order="C")
    except (ValueError, TypeError, OverflowError) as error:
        raise ParameterError(f"{name} must be (K, 2) numbers") from error
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 3:
        raise ParameterError(f"{name} must be three or more (row, column), not {points.shape}")
    if not (np.abs(points) <= _FARTHEST).all():
        raise ParameterError(f"{name} holds NaN, or values beyond {_FARTHEST:g}")
    return points
