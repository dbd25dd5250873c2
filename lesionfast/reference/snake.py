"""Badoual's energy (Eqs. 7, 8, 11 and 12), and a plain optimiser for it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lesionfast.reference import spline
from lesionfast.reference.stages import Array, stage
from lesionfast.reference.texture import bilinear

#: The curve, enlarged by this, bounds a shell of the core's own area.
SHELL = np.sqrt(2)
#: In square pixels. A smaller curve counts as collapsed.
LEAST_AREA = 30
_MEMORY = 6
_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant.

#: From control points to the energy, its gradient and the signed area.
Energy = Callable[[Array], tuple[float, Array, float]]


def pixel_energy(image: Array, points: Array) -> float:
    """Eq. 8 by summing samples of the image: at least 500 across the shell, and one a pixel."""
    curve = spline.bases(len(points), 100)[0] @ points
    extent = np.ptp(curve, axis=0)
    spacing = min(SHELL * extent.min() / 500, 1)
    size = np.ceil(2.5 * extent / spacing).astype(int)
    corner = curve.min(axis=0) - 0.75 * extent
    curve = (curve - corner) / spacing
    core = np.argwhere(spline.rasterize(curve, size))
    centroid = core.mean(axis=0)
    whole = np.argwhere(spline.rasterize(centroid + SHELL * (curve - centroid), size))
    core_sum, whole_sum = (
        bilinear(image, (corner + spacing * part).T, "grid-constant").sum()
        for part in (core, whole)
    )
    return float(-abs(2 * core_sum - whole_sum) / len(core))


def line_energy(
    images: Array, count: int, samples: int, stiffness: float, smoothness: float = 0
) -> Energy:
    """Eq. 11 summed over images, plus the costs of sweeping backwards and of bending."""
    value, slope = spline.bases(count, samples)
    padded = np.pad(images.astype(float), ((0, 0), (1, 1), (1, 2)))
    totals = padded.cumsum(axis=2)
    bends = np.roll(np.eye(count), 1, 0) - 2 * np.eye(count) + np.roll(np.eye(count), -1, 0)

    def look_up(points: Array) -> tuple[Array, Array]:
        """The bilinear images, and Eq. 12: their exact integrals from the far left."""
        y, x = (points + 1).clip(0, np.array(padded.shape[1:]) - (1, 2)).T
        left = x.astype(int)
        u = x % 1
        values = integrals = np.zeros((len(images), len(points)))
        for row, share in ((np.floor(y).astype(int), 1 - y % 1), (np.ceil(y).astype(int), y % 1)):
            west = padded[:, row, left]
            east = padded[:, row, left + 1]
            integral = totals[:, row, left] - west * (1 - u) ** 2 / 2 + east * u**2 / 2
            values = values + share * (west * (1 - u) + east * u)
            integrals = integrals + share * integral
        return values, integrals

    def energy(points: Array) -> tuple[float, Array, float]:
        curve = value @ points
        tangent = slope @ points
        normal = tangent[:, ::-1] * (-1, 1)
        area = (curve * normal).sum() / 2
        centroid = (curve * normal).sum(axis=1) @ curve / (3 * area)
        radial = curve - centroid

        core, core_integral = look_up(curve)
        shell, shell_integral = look_up(centroid + SHELL * radial)
        contrast = (2 * core_integral - SHELL * shell_integral) @ tangent[:, 0] / area

        swept = (radial * normal).sum(axis=1)
        rate = np.where(swept * area < 0, -stiffness / (2 * area), 0)
        bending = smoothness * count**3 / (16 * np.pi**3 * abs(area))
        shape_cost = rate @ swept + bending * np.square(bends @ points).sum()

        # The gradient is a pressure along the normal. The centroid drags the shell with it.
        drag = SHELL * (1 - SHELL) / area * shell @ normal @ radial.T
        pressure = -np.where(contrast >= 0, 1, -1) @ (2 * (core - shell) - drag - contrast[:, None])
        pressure = (pressure - radial @ (rate @ normal) - shape_cost) / area + rate
        gradient = value.T @ (pressure[:, None] * normal) + 2 * bending * bends @ bends @ points
        gradient += slope.T @ (rate[:, None] * radial[:, ::-1] * (1, -1))
        return shape_cost - abs(contrast).sum(), gradient, area

    return energy


def finite_differences(energy: Energy, points: Array, every: int = 1) -> Array:
    """The gradient with respect to every so many control points."""
    step = 1e-3
    units = np.eye(points.size).reshape(*points.shape, *points.shape)
    nudges = step * units[::every].reshape(-1, *points.shape)
    slopes = [(energy(points + each)[0] - energy(points - each)[0]) / (2 * step) for each in nudges]
    return np.reshape(slopes, (-1, 2))


@stage
def descend(images: Array, start: Array, parameters: Any) -> Array:
    """The control points at each step from the start, for the parameters of a `Snake`."""
    optimiser = Optimiser(images, start, parameters)
    path = [start]
    while len(path) <= parameters.max_num_iter:
        points = optimiser.propose()
        if points is None:
            break
        optimiser.move_to(points)
        path.append(points)
    return np.array(path)


class Optimiser:
    """L-BFGS, which backtracks from a bounded step and keeps the curve simple."""

    def __init__(self, images: Array, start: Array, parameters: Any) -> None:
        count = len(start)
        # About one sample per pixel of the shell.
        samples = 16 * max(round(1.3 * spline.length_bound(start) / count / 16), 1)
        self.energy = line_energy(
            images, count, samples, parameters.stiffness, parameters.smoothness
        )
        self.points = start
        self.value, self._slope, self._start_area = self.energy(start)
        radius = np.sqrt(spline.area_and_centroid(start)[0] / np.pi)
        self._longest_step = parameters.max_step * radius
        self._shortest_step = parameters.tolerance
        #: The last steps, each with the change of slope along it.
        self._history: list[tuple[Array, Array]] = []

    def propose(self) -> Array | None:
        """The next control points, or None if not even the steepest descent finds lower ones."""
        points = self._search()
        if points is None and self._history:
            self._history = []
            points = self._search()
        return points

    def move_to(self, points: Array) -> None:
        self.value, slope, _ = self.energy(points)
        step = (points - self.points).ravel()
        change = (slope - self._slope).ravel()
        self._history = [*self._history, (step, change)][-_MEMORY:] if step @ change > 0 else []
        self.points = points
        self._slope = slope

    def _search(self) -> Array | None:
        direction = -(self._inverse_hessian() @ self._slope.ravel()).reshape(self.points.shape)
        reach = np.hypot(*direction.T).max()
        length = min(reach, self._longest_step) if self._history else self._longest_step
        while reach and length > self._shortest_step:
            step = direction * length / reach
            if self._accepts(step):
                return np.asarray(self.points + step)
            length /= 2
        return None

    def _accepts(self, step: Array) -> bool:
        value, _, area = self.energy(self.points + step)
        is_lower = value <= self.value + _SUFFICIENT_DECREASE * (self._slope * step).sum()
        keeps_area = area * np.sign(self._start_area) >= min(LEAST_AREA, abs(self._start_area))
        return bool(is_lower and keeps_area and not spline.crosses(self.points + step))

    def _inverse_hessian(self) -> Array:
        identity = inverse = np.eye(self.points.size)
        if self._history:
            step, change = self._history[-1]
            inverse = identity * (step @ change) / (change @ change)
        for step, change in self._history:
            left = identity - np.outer(step, change) / (step @ change)
            inverse = left @ inverse @ left.T + np.outer(step, step) / (step @ change)
        return inverse
