"""Badoual's method on SciPy: single-precision FFTs, NumPy line integrals and L-BFGS-B."""

import itertools

import cv2
import numpy as np
from scipy import fft, optimize

from lesionfast import Snake
from lesionfast.methods.snake.discriminant import fisher_weights
from lesionfast.methods.snake.energy import samples_for
from lesionfast.methods.snake.regions import two_rectangles
from lesionfast.reference.snake import SHELL, line_energy
from lesionfast.reference.spline import bases


def bank(rgb, filters):
    """Each colour, and its moduli under the 15 filters that are made from the frequencies."""
    height, width = rgb.shape[:2]
    sizes = [fft.next_fast_len(size + 64, real=True) for size in (height, width)]
    pads = (0, 0), (32, sizes[0] - height - 32), (32, sizes[1] - width - 32)
    planes = np.moveaxis(rgb, -1, 0).astype(np.float32)
    spectra = fft.fft2(np.pad(planes, pads, "symmetric"))
    down, across = (fft.fftfreq(size).astype(np.float32) for size in sizes)
    stack = np.empty((16, *planes.shape), np.float32)
    stack[0] = planes
    for output, gain in zip(stack[1:], filters(across + 1j * down[:, None]), strict=True):
        response = fft.ifft2(spectra * gain, overwrite_x=True)
        np.abs(response[:, 32 : 32 + height, 32 : 32 + width], out=output)
    return stack.reshape(48, height, width)


def features(rgb):
    def wavelets(frequency):
        radius = np.maximum(abs(frequency), 1e-9)
        turn = frequency / radius
        for scale in range(3):
            octaves = np.log2(8 * radius) + scale
            gain = np.cos(np.pi / 2 * octaves) * (abs(octaves) < 1)
            for _ in range(5):
                yield gain
                gain = gain * turn

    return bank(rgb, wavelets)


def gabor_features(rgb):
    def filters(frequency):
        for centre, index in itertools.product((0.375, 0.1875, 0.09375), range(5)):
            turned = (frequency * complex(np.exp(-0.2j * np.pi * index)) - centre) * (
                np.pi / centre
            )
            yield np.exp(-np.minimum((0.795 * turned.real) ** 2 + (0.8156 * turned.imag) ** 2, 30))

    return bank(rgb, filters)


def polygon_mask(polygon, shape):
    vertices = (polygon[:, ::-1] * 256).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [vertices], 1, shift=8).view(bool)


def segment(rgb):
    stack, start = features(rgb), Snake.paper().centred_circle(rgb.shape[:2])
    core, background = (
        stack[:, *each].astype(float) for each in two_rectangles(start, rgb.shape[:2], None, 48)
    )
    weights = fisher_weights(core, background, 1e-3)
    projected = np.tensordot(weights.astype(np.float32), stack, 1) - weights @ background.mean(
        axis=1
    )
    energy = line_energy(projected[None], 6, samples_for(start), 0)

    def objective(flat):
        value, gradient, _ = energy(flat.reshape(6, 2))
        return value, gradient.ravel()

    fit = optimize.minimize(
        objective,
        start.control_points.ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 200},
    )
    return polygon_mask(bases(6, 64)[0] @ fit.x.reshape(6, 2), rgb.shape[:2])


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
