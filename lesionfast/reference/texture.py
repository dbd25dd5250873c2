"""Badoual's channels (Eqs. 1 to 4), with full-size FFTs, and their weighted sum (Eq. 14)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import fft, ndimage

from lesionfast.reference import integers
from lesionfast.reference.network import Network, normalise
from lesionfast.reference.photographs import gaussian
from lesionfast.reference.stages import Array, stage

#: Groups of channels. Each has a step, and (channels, rows, columns) at every step-th pixel.
Features = list[tuple[int, Array]]

_DECODER_STEPS = {"decode1": 2, "decode2": 4, "decode3": 8}


def responses(planes: Array, bank: str, parameters: Any, network: Network | None) -> Features:
    """The texture channels, for the parameters of a `lesionfast.Snake`."""
    if bank == "none":
        return []
    if bank == "unet":
        if network is None:
            raise ValueError('the "unet" bank needs a network')
        features = _decoder_features(planes, network)
    else:
        first = parameters.first_scale if bank == "wavelets" else 1
        scales = range(first, first + parameters.scales)
        features = moduli(planes, bank, scales, parameters.directions)
    return features if parameters.pooling is None else pooled(features, parameters.pooling)


def pooled(features: Features, sigma: float) -> Features:
    """The square roots of moduli, smoothed."""
    return [(step, smoothed(np.sqrt(maps), sigma / step)) for step, maps in features]


def wavelet_filters(down: Array, across: Array, scale: int, count: int) -> Iterator[Array]:
    """Eqs. 2 and 3: circular harmonic wavelets, at frequencies in cycles a pixel."""
    rho = 2**scale * 2 * np.pi * np.hypot(down, across)
    band = (np.pi / 4 < rho) & (rho <= np.pi)
    profile = band * np.cos(np.pi / 2 * np.log2(2 * rho / np.pi + 1e-20))
    angle = np.arctan2(down, across)
    return (profile * (np.cos(p * angle) + 1j * np.sin(p * angle)) for p in range(count))


def gabor_filters(down: Array, across: Array, scale: int, count: int) -> Iterator[Array]:
    """Eq. 4: Gabor filters whose neighbours meet at half amplitude."""
    half_width = np.sqrt(np.log(2)) / np.pi
    centre = 0.75 / 2**scale
    radial = 3 * half_width
    angular = half_width / np.tan(np.pi / (2 * max(count, 4)))
    for angle in np.pi * np.arange(count) / count:
        u = across * np.cos(angle) + down * np.sin(angle)
        v = down * np.cos(angle) - across * np.sin(angle)
        squared_distance = (radial * (u - centre)) ** 2 + (angular * v) ** 2
        gain = np.exp(-((np.pi / centre) ** 2) * squared_distance)
        yield (gain * (np.hypot(u, v) > 0)).astype(np.float32)


@stage
def moduli(planes: Array, bank: str, scales: range, count: int) -> Features:
    """Eq. 1 on the mirrored image. Scale q is kept at every 2^q-th pixel."""
    shape = planes.shape[1:]
    margin = max(32, 2 ** scales[-1])
    unit = 2 * 2 ** scales[-1]
    sizes = [unit * fft.next_fast_len(int(np.ceil((n + 2 * margin) / unit)), True) for n in shape]
    pads = [(margin, size - n - margin) for size, n in zip(sizes, shape, strict=True)]
    spectra = fft.fft2(np.pad(planes.astype(np.float32), [(0, 0), *pads], "symmetric"))
    down, across = np.meshgrid(*(fft.fftfreq(n).astype(np.float32) for n in sizes), indexing="ij")
    filters = {"wavelets": wavelet_filters, "gabor": gabor_filters}[bank]
    features = []
    for scale in scales:
        step = 2**scale
        grid = (..., *(slice(margin, margin + n + step - 1, step) for n in shape))
        gains = filters(down, across, scale, count)
        maps = np.stack([abs(fft.ifft2(spectra * gain)[grid]) for gain in gains], axis=1)
        features.append((step, maps.reshape(-1, *maps.shape[2:])))
    return features


@stage
def fine_moduli(image: Array) -> Features:
    """Gabor filters of 7x7 pixels in four orientations, kept at every second pixel."""
    down, across = np.mgrid[-3:4, -3:4]
    envelope = np.exp(-(down**2 + across**2) / (2 * 1.35**2))
    # The last sample may lie one pixel beyond the image.
    padded = np.pad(image.astype(float), (0, 1), "edge")
    maps = []
    for angle in np.pi * np.arange(4) / 4:
        wave = np.exp(2j * np.pi * 0.375 * (down * np.sin(angle) + across * np.cos(angle)))
        taps = envelope / envelope.sum() * (wave - np.average(wave, weights=envelope))
        maps.append(abs(ndimage.correlate(padded, taps, mode="nearest"))[::2, ::2])
    return [(2, np.array(maps))]


def _decoder_features(planes: Array, network: Network) -> Features:
    """Section 2.1.3: the U-Net's finest decoder maps, for the image at its own size."""
    height, width = shape = planes.shape[1:]
    densities = normalise(np.broadcast_to(planes, (3, *shape)), np.ones(shape, bool))
    pads = [(0, 0), *((0, 8 + -(size + 8) % 32) for size in shape)]
    outputs = layer_outputs(network, np.pad(densities, pads, "symmetric"), list(_DECODER_STEPS))
    return [
        (step, maps[:, : (height + step - 2) // step + 1, : (width + step - 2) // step + 1])
        for step, maps in zip(_DECODER_STEPS.values(), outputs, strict=True)
    ]


@stage
def layer_outputs(network: Network, image: Array, names: list[str]) -> list[Array]:
    outputs = integers.forward(network, image)
    return [outputs[name] for name in names]


@stage
def smoothed(maps: Array, sigma: float) -> Array:
    return gaussian(maps.astype(float), sigma)


def bilinear(image: Array, places: Array, mode: str = "nearest") -> Array:
    return np.asarray(ndimage.map_coordinates(image, places, float, order=1, mode=mode))


@stage
def sample(features: Features, pixels: Array) -> Array:
    """The (channels, points) values at (2, points) rows and columns."""
    return np.array([bilinear(each, pixels / step) for step, maps in features for each in maps])


@stage
def project(
    features: Features,
    weights: Array,
    origin: Array,
    valid: Array,
    level: float,
    ramp: float | None,
) -> Array:
    """Eq. 14, less its value at `origin`, and clipped to a `ramp` of this width round `level`."""
    total = np.full(valid.shape, -weights @ origin)
    remaining = iter(weights)
    for step, maps in features:
        weighted = np.sum([next(remaining) * each for each in maps], axis=0)
        total += bilinear(weighted, np.indices(valid.shape) / step)
    if ramp:
        total = np.interp(total, [level - ramp / 2, level + ramp / 2], [0, 1])
    return np.asarray(total * valid)
