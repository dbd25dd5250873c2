"""Badoual et al. (2019), with full-size FFTs, scikit-learn's LDA and a plain optimiser."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import fft, ndimage
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lesionfast.reference.threshold import Array

SHELL = np.sqrt(2)


def wavelet_filters(down: Array, across: Array, scale: int, count: int) -> Iterator[Array]:
    rho = 2**scale * 2 * np.pi * np.hypot(down, across)
    band = (np.pi / 4 < rho) & (rho <= np.pi)
    profile = band * np.cos(np.pi / 2 * np.log2(2 * rho / np.pi + 1e-20))
    angle = np.arctan2(down, across)
    return (profile * (np.cos(p * angle) + 1j * np.sin(p * angle)) for p in range(count))


def gabor_filters(down: Array, across: Array, scale: int, count: int) -> Iterator[Array]:
    beta, centre = np.sqrt(np.log(2)) / np.pi, 0.75 / 2**scale
    radial, angular = 3 * beta, beta / np.tan(np.pi / (2 * max(count, 4)))
    for angle in np.pi * np.arange(count) / count:
        u = across * np.cos(angle) + down * np.sin(angle)
        v = down * np.cos(angle) - across * np.sin(angle)
        gain = np.exp(
            -((np.pi / centre) ** 2) * ((radial * (u - centre)) ** 2 + (angular * v) ** 2)
        )
        yield (gain * (np.hypot(u, v) > 0)).astype(np.float32)


def moduli(planes: Array, bank: str, scales: range, count: int) -> list[tuple[int, Array]]:
    """Per scale q, the step 2^q and the responses' moduli at every step-th pixel."""
    margin, unit, shape = max(32, 2 ** scales[-1]), 2 * 2 ** scales[-1], planes.shape[1:]
    sizes = [unit * fft.next_fast_len(int(np.ceil((n + 2 * margin) / unit)), True) for n in shape]
    pads = [(margin, size - n - margin) for size, n in zip(sizes, shape, strict=True)]
    spectra = fft.fft2(np.pad(planes, [(0, 0), *pads], "symmetric"))
    down, across = np.meshgrid(*(fft.fftfreq(n).astype(np.float32) for n in sizes), indexing="ij")
    filters, groups = {"wavelets": wavelet_filters, "gabor": gabor_filters}[bank], []
    for scale in scales:
        step = 2**scale
        grid = (..., *(slice(margin, margin + n + step - 1, step) for n in shape))
        maps = [
            abs(fft.ifft2(spectra * gain)[grid]) for gain in filters(down, across, scale, count)
        ]
        groups.append((step, np.stack(maps, axis=1).reshape(-1, *maps[0].shape[1:])))
    return groups


def pooled(groups: list[tuple[int, Array]], sigma: float) -> list[tuple[int, Array]]:
    options = {"mode": "nearest", "truncate": 3, "axes": (1, 2)}
    return [
        (step, ndimage.gaussian_filter(maps**0.5, sigma / step, **options)) for step, maps in groups
    ]


def bilinear(image: Array, places: Array, mode: str = "nearest") -> Array:
    return np.asarray(ndimage.map_coordinates(image, places, float, order=1, mode=mode))


def sample(groups: list[tuple[int, Array]], pixels: Array) -> Array:
    return np.array([bilinear(each, pixels / step) for step, maps in groups for each in maps])


def project(groups: list[tuple[int, Array]], weights: Array, shape: tuple[int, int]) -> Array:
    total, remaining = np.zeros(shape), iter(weights)
    for step, maps in groups:
        total += bilinear(
            np.sum([next(remaining) * each for each in maps], 0), np.indices(shape) / step
        )
    return total


def fisher_weights(core: Array, background: Array, ridge: float) -> Array:
    gap = core.mean(axis=1) - background.mean(axis=1)
    spread = core.var(axis=1) + background.var(axis=1) + 1e-6 * gap**2
    used = spread > 1e-12 * (core.mean(axis=1) ** 2 + background.mean(axis=1) ** 2)
    weights = np.zeros(len(core))
    if not gap[used].any():
        return weights

    def fit(samples: Array) -> None:
        plain = EmpiricalCovariance(store_precision=False).fit(samples).covariance_
        estimator.covariance_ = plain + ridge / 2 * np.eye(len(plain))

    estimator: Any = EmpiricalCovariance()
    estimator.fit = fit
    analysis = LinearDiscriminantAnalysis("lsqr", priors=[0.5, 0.5], covariance_estimator=estimator)
    samples = np.hstack([background, core])[used].T / np.sqrt(spread[used])
    analysis.fit(samples, np.arange(len(samples)) >= background.shape[1])
    weights[used] = analysis.coef_[0] / np.sqrt(spread[used])
    return np.asarray(weights / (weights @ gap))


def bases(count: int, samples: int) -> tuple[Array, Array]:
    """The matrices that give the curve and its tangent times the sample spacing."""
    alpha, t = 2 * np.pi / count, (np.arange(count * samples)[:, None] + 0.5) / samples - 0.5
    t = (t - np.arange(count) + count / 2) % count - count / 2
    u, kappa = abs(t), 1 - np.cos(alpha)
    inner = (
        np.cos(alpha * u) * np.cos(alpha / 2) - np.cos(alpha),
        np.sin(alpha * u) * np.cos(alpha / 2),
    )
    outer = (1 - np.cos(alpha * (1.5 - u))) / 2, np.sin(alpha * (1.5 - u)) / 2
    value, slope = np.where(u < 0.5, inner, np.where(u < 1.5, outer, 0)) / kappa
    return value, -np.sign(t) * alpha * slope / samples


def rasterize(polygon: Array, shape: tuple[int, ...]) -> Array:
    (y, x), (next_y, next_x), mask = (
        polygon.T,
        np.roll(polygon, -1, axis=0).T,
        np.zeros(shape, bool),
    )
    for row in range(shape[0]):
        for edge in np.flatnonzero((y <= row) != (next_y <= row)):
            along = (row - y[edge]) / (next_y[edge] - y[edge])
            mask[row] ^= np.arange(shape[1]) >= x[edge] + along * (next_x[edge] - x[edge])
    return mask


def pixel_energy(image: Array, points: Array) -> float:
    """Eq. 8 by summing samples of the image: at least 500 across the shell, and one a pixel."""
    curve = bases(len(points), 100)[0] @ points
    spacing = min(SHELL * np.ptp(curve, axis=0).min() / 500, 1)
    size = np.ceil(2.5 * np.ptp(curve, axis=0) / spacing).astype(int)
    corner = curve.min(axis=0) - 0.75 * np.ptp(curve, axis=0)
    curve = (curve - corner) / spacing
    core = np.argwhere(rasterize(curve, size))
    whole = np.argwhere(rasterize(core.mean(axis=0) + SHELL * (curve - core.mean(axis=0)), size))
    sums = [
        bilinear(image, (corner + spacing * part).T, "grid-constant").sum()
        for part in (core, whole)
    ]
    return float(-abs(2 * sums[0] - sums[1]) / len(core))


Energy = Callable[[Array], tuple[float, Array, float]]


def line_energy(
    images: Array, count: int, samples: int, stiffness: float, smoothness: float = 0
) -> Energy:
    """Eq. 11, as a function from control points to the energy, its gradient and the signed area."""
    value, slope = bases(count, samples)
    padded = np.pad(images.astype(float), ((0, 0), (1, 1), (1, 2)))
    totals = padded.cumsum(axis=2)
    bends = np.roll(np.eye(count), 1, 0) - 2 * np.eye(count) + np.roll(np.eye(count), -1, 0)

    def look_up(points: Array) -> tuple[Array, Array]:
        y, x = (points + 1).clip(0, np.array(padded.shape[1:]) - (1, 2)).T
        left, u = x.astype(int), x % 1
        values = integrals = np.zeros((len(images), len(points)))
        for row, share in ((np.floor(y).astype(int), 1 - y % 1), (np.ceil(y).astype(int), y % 1)):
            west, east = padded[:, row, left], padded[:, row, left + 1]
            values = values + share * (west * (1 - u) + east * u)
            integrals = integrals + share * (
                totals[:, row, left] - west * (1 - u) ** 2 / 2 + east * u**2 / 2
            )
        return values, integrals

    def energy(points: Array) -> tuple[float, Array, float]:
        curve, tangent = value @ points, slope @ points
        normal = tangent[:, ::-1] * (-1, 1)
        area = (curve * normal).sum() / 2
        centroid = (curve * normal).sum(axis=1) @ curve / (3 * area)
        radial = curve - centroid
        (core, core_sum), (shell, shell_sum) = look_up(curve), look_up(centroid + SHELL * radial)
        contrast = (2 * core_sum - SHELL * shell_sum) @ tangent[:, 0] / area
        drag = SHELL * (1 - SHELL) / area * shell @ normal @ radial.T
        pressure = -np.where(contrast >= 0, 1, -1) @ (2 * (core - shell) - drag - contrast[:, None])
        swept = (radial * normal).sum(axis=1)
        rate = -stiffness / (2 * area) * (swept * area < 0)
        weight = smoothness * count**3 / (16 * np.pi**3 * abs(area))
        shape_cost = rate @ swept + weight * np.square(bends @ points).sum()
        pressure = (pressure - radial @ (rate @ normal) - shape_cost) / area + rate
        gradient = value.T @ (pressure[:, None] * normal) + 2 * weight * bends @ bends @ points
        gradient += slope.T @ (rate[:, None] * radial[:, ::-1] * (1, -1))
        return shape_cost - abs(contrast).sum(), gradient, area

    return energy


def finite_differences(energy: Energy, points: Array, every: int = 1) -> Array:
    """The gradient with respect to every so many control points."""
    step, units = 1e-3, np.eye(points.size).reshape(*points.shape, *points.shape)
    nudges = step * units[::every].reshape(-1, *points.shape)
    slopes = [(energy(points + each)[0] - energy(points - each)[0]) / (2 * step) for each in nudges]
    return np.reshape(slopes, (-1, 2))


def crosses(points: Array) -> bool:
    starts = bases(len(points), 16)[0] @ points @ [1j, 1]
    ends = np.roll(starts, -1)
    sides = [
        ((tips - starts[:, None]) * (ends - starts).conj()[:, None]).imag for tips in (starts, ends)
    ]
    straddles = sides[0] * sides[1] < -1e-18
    return bool((straddles & straddles.T).any())


def optimize(
    energy: Energy, points: Array, max_step: float, max_num_iter: int, tolerance: float
) -> Array:
    """L-BFGS with a memory of six, which backtracks from a bounded step."""
    (value, slope, start_area), history = energy(points), list[tuple[Array, Array]]()
    while max_num_iter:
        inverse = np.eye(points.size)
        if history:
            inverse *= history[-1][0] @ history[-1][1] / (history[-1][1] @ history[-1][1])
        for step, change in history[-6:]:
            left = np.eye(points.size) - np.outer(step, change) / (step @ change)
            inverse = left @ inverse @ left.T + np.outer(step, step) / (step @ change)
        direction = -(inverse @ slope.ravel()).reshape(points.shape)
        longest = np.hypot(*direction.T).max()
        length = min(longest, max_step) if history else max_step
        while longest and length > tolerance:
            step = direction * length / longest
            new_value, new_slope, area = energy(points + step)
            lower = new_value <= value + 1e-4 * (slope * step).sum()
            if (
                lower
                and area * np.sign(start_area) >= min(30, abs(start_area))
                and not crosses(points + step)
            ):
                break
            length /= 2
        else:
            if not history:
                break
            history = []
            continue
        pair = step.ravel(), (new_slope - slope).ravel()
        history = [*history, pair] if pair[0] @ pair[1] > 0 else []
        points, value, slope, max_num_iter = points + step, new_value, new_slope, max_num_iter - 1
    return points
