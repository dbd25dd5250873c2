"""Badoual's method on coarse grids like ours: OpenCV's FFT, and line integrals in NumPy."""

import cv2
import numpy as np
from scipy import optimize

from benchmarks.peers import banks
from lesionfast import Snake
from lesionfast.methods.snake.discriminant import fisher_weights
from lesionfast.methods.snake.energy import samples_for
from lesionfast.methods.snake.regions import two_rectangles
from lesionfast.reference.snake import SHELL, descend, line_energy
from lesionfast.reference.spline import bases


def polygon_mask(polygon, shape):
    vertices = (polygon[:, ::-1] * 256).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [vertices], 1, shift=8).view(bool)


def sample(groups, pixels):
    """Every channel at (2, n) pixels, bilinear between its grid's points."""
    rows, columns = pixels[:, None].astype(np.float32)
    return np.vstack(
        [
            cv2.remap(channel, columns / step, rows / step, cv2.INTER_LINEAR)
            for step, maps in groups
            for channel in maps
        ],
        dtype=float,
    )


def project(groups, weights):
    """The weighted sum, from the coarsest grid to the finest, each twice as fine as the last."""
    total = None
    for _, maps in reversed(groups):
        weights, own = np.split(weights, [-len(maps)])
        summed = np.tensordot(own.astype(np.float32), maps, 1)
        if total is not None:
            summed += cv2.warpAffine(total, np.eye(2, 3) * 2, summed.shape[::-1])
        total = summed
    return total


def by_lbfgsb(image, start):
    """The quickest optimiser. Its steps have no bound, so it often folds or collapses the curve."""
    energy = line_energy(image[None], 6, samples_for(start), 0)

    def objective(flat):
        value, gradient, _ = energy(flat.reshape(6, 2))
        return value, gradient.ravel()

    flat = start.control_points.ravel()
    fit = optimize.minimize(objective, flat, jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return fit.x.reshape(6, 2)


def by_bounded_steps(image, start):
    """Our optimiser in NumPy, which ends where we do."""
    return descend(image[None], start.control_points, Snake.paper())[-1]


def segment(rgb, optimise=by_lbfgsb):
    shape = rgb.shape[:2]
    colours = np.ascontiguousarray(np.moveaxis(rgb, -1, 0), np.float32)
    groups = [(1, colours), *banks.circular_harmonics(rgb)]
    start = Snake.paper().centred_circle(shape)
    core, background = (sample(groups, pixels) for pixels in two_rectangles(start, shape, None, 48))
    weights = fisher_weights(core, background, 1e-3)
    projected = project(groups, weights) - np.float32(weights @ background.mean(axis=1))
    return polygon_mask(bases(6, 64)[0] @ optimise(projected, start), shape)


def pixel_energy(image, basis, points):
    """Eq. 8 by summing pixels, with a scanline fill. A gradient needs one more per coordinate."""
    curve = basis @ points
    swept = curve[:, 0] * np.roll(curve[:, 1], 1) - curve[:, 1] * np.roll(curve[:, 0], 1)
    centroid = swept @ (curve + np.roll(curve, 1, axis=0)) / (3 * swept.sum())
    core, whole = (
        _fill(each, image.shape) for each in (curve, centroid + SHELL * (curve - centroid))
    )
    return -abs(2 * image[core].sum() - image[whole].sum()) / np.count_nonzero(core)


def _fill(polygon, shape):
    (y, x), (next_y, next_x) = polygon.T, np.roll(polygon, -1, axis=0).T
    rows, edges = np.nonzero(
        (y <= np.arange(shape[0])[:, None]) != (next_y <= np.arange(shape[0])[:, None])
    )
    columns = x[edges] + (rows - y[edges]) * (next_x - x)[edges] / (next_y - y)[edges]
    toggles = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(toggles, (rows, np.ceil(columns).clip(0, shape[1]).astype(int)), True)
    return np.logical_xor.accumulate(toggles, axis=1)[:, :-1]
