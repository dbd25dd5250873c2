"""Texture filter banks.

A response holds only a band of frequencies, so a small inverse FFT gives its exact values on a
coarse grid: every second pixel for the finest scale, and half as many for each next one.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.blocks.checks import check_range
from lesionfast.blocks.features import Features, Group, grid_shape
from lesionfast.blocks.inference import Network
from lesionfast.blocks.types import Field, Planes, Shape
from lesionfast.blocks.unet import SIDE_UNIT, normalise
from lesionfast.extras import require
from lesionfast_kernels import features

MAX_SCALES, MAX_DIRECTIONS = 8, 32
_Complex = NDArray[np.complex64]
_HALF_WIDTH = np.sqrt(np.log(2)) / np.pi


def circular_harmonics(
    image: ArrayLike,
    *,
    scales: int = 3,
    harmonics: int = 5,
    first_scale: int = 1,
    channel_axis: int | None = -1,
) -> Features:
    """The moduli of circular harmonic wavelets, which do not change as a texture turns.

    Scale q passes π/2^(q+2) to π/2^q radians a pixel, and harmonic p turns its phase p times round.
    Channels are ordered by scale, then colour, then harmonic, in the units of the image.
    """
    check_range("scales", scales, 1, MAX_SCALES, whole=True)
    check_range("harmonics", harmonics, 1, MAX_DIRECTIONS, whole=True)
    check_range("first_scale", first_scale, 0, 2, whole=True)
    steps = [1 << int(scale) for scale in range(first_scale, first_scale + scales)]
    spectra, groups = _Spectra(image, channel_axis, steps[-1], steps[0]), []
    for step in steps:
        groups.append(spectra.moduli(step, harmonics, _harmonic_products(spectra, step, harmonics)))
    return Features(spectra.shape, tuple(groups))


def _harmonic_products(spectra: "_Spectra", step: int, harmonics: int) -> Iterable[_Complex]:
    down, across = spectra.frequencies(step)
    radius = np.maximum(np.sqrt(down * down + across * across), np.float32(1e-9))
    octaves = np.log2(4 * step * radius)
    profile = np.cos(np.float32(np.pi / 2) * octaves) * (np.abs(octaves) < 1)
    turn = np.empty(radius.shape, np.complex64)
    turn.real, turn.imag = across / radius, down / radius
    for colour in range(spectra.colours):
        product = spectra.band(colour, step) * profile
        for _ in range(harmonics - 1):
            current, product = product, product * turn  # The transform overwrites the current one.
            yield current
        yield product


def gabor_bank(
    image: ArrayLike, *, scales: int = 3, orientations: int = 5, channel_axis: int | None = -1
) -> Features:
    """The moduli of Gabor filters an octave apart, from 0.375 cycles a pixel down.

    Neighbours meet at half amplitude. Channels are ordered by scale, finest first, then colour,
    then orientation, in the units of the image.
    """
    check_range("scales", scales, 1, MAX_SCALES, whole=True)
    check_range("orientations", orientations, 1, MAX_DIRECTIONS, whole=True)
    spectra, groups = _Spectra(image, channel_axis, 1 << int(scales), 1), []
    whole = [spectra.band(colour, 1) for colour in range(spectra.colours)]
    for step in (2 << scale for scale in range(scales)):
        windows = [
            _gabor_window(spectra, step, np.pi * index / orientations, orientations)
            for index in range(orientations)
        ]
        rows, columns = (size // step for size in spectra.padded_shape)
        # Folding a spectrum in half samples its image at every second point, exactly.
        folded = (
            (spectrum[window] * gains).reshape(2, rows, 2, columns).sum(axis=(0, 2))
            for spectrum in whole
            for window, gains in windows
        )
        groups.append(spectra.moduli(step, orientations, folded))
    return Features(spectra.shape, tuple(groups))


def _gabor_window(
    spectra: "_Spectra", step: int, angle: float, orientations: int
) -> tuple[tuple[NDArray[np.intp], ...], Field]:
    """The indices of the bins round a filter's centre, twice its grid's size, and its gains."""
    centre, bins, frequencies = 0.75 / step, [], []
    for size, part in zip(spectra.padded_shape, (np.sin(angle), np.cos(angle)), strict=True):
        bins.append((round(centre * part * size) + np.arange(-size // step, size // step)) % size)
        frequencies.append(np.fft.fftfreq(size)[bins[-1]].astype(np.float32))
    down, across = frequencies[0][:, None], frequencies[1]
    sine, cosine = float(np.sin(angle)), float(np.cos(angle))
    radial = (across * cosine + down * sine - centre) * float(3 * _HALF_WIDTH)
    # With few orientations the filters would be too wide for their grid.
    angular = (down * cosine - across * sine) * float(
        _HALF_WIDTH / np.tan(np.pi / (2 * max(orientations, 4)))
    )
    gains = np.exp(-((np.pi / centre) ** 2) * (radial * radial + angular * angular))
    return np.ix_(*bins), gains * ((down != 0) | (across != 0))


def decoder_maps(planes: Planes, network: Network) -> Features:
    """The decoder's three finest outputs, 96 channels in all, for an image at its own size."""
    shape = planes.shape[1], planes.shape[2]
    pads = [(0, 0), *((0, -(size + 8) % SIDE_UNIT + 8) for size in shape)]
    image = np.pad(normalise(np.broadcast_to(planes, (3, *shape))), pads, "symmetric")
    groups = []
    for step, maps in zip(
        (2, 4, 8), network.feature_maps(image, ["decode1", "decode2", "decode3"]), strict=True
    ):
        rows, columns = grid_shape(shape, step)
        groups.append(Group(step, np.ascontiguousarray(maps[:, :rows, :columns])))
    return Features(shape, tuple(groups))


class _Spectra:
    """The spectra of an image's mirror-padded channels, as far as the finest step needs them."""

    def __init__(self, image: ArrayLike, channel_axis: int | None, coarsest: int, finest: int):
        fft = require("scipy.fft", "snake")
        ((_, planes),) = Features.from_array(image, channel_axis=channel_axis).groups
        self.colours, self.shape = len(planes), (planes.shape[1], planes.shape[2])
        self.margin, unit = max(32, coarsest), 2 * coarsest
        height, width = (
            unit * fft.next_fast_len(-(-(size + 2 * self.margin) // unit), real=True)
            for size in self.shape
        )
        self.padded_shape: Shape = height, width
        pads = [
            (self.margin, big - size - self.margin)
            for big, size in zip(self.padded_shape, self.shape, strict=True)
        ]
        self._halves = []
        for plane in planes:
            # The rows of the margin are copies, so they are mirrored after their transform.
            rows = fft.rfft(np.pad(plane, ((0, 0), pads[1]), "symmetric"), norm="forward")
            rows = np.pad(rows[:, : width // (2 * finest) + 1], (pads[0], (0, 0)), "symmetric")
            self._halves.append(fft.fft(rows, axis=0, norm="forward", overwrite_x=True))

    def frequencies(self, step: int) -> tuple[Field, Field]:
        """Cycles a pixel down and across, for the bins of `band`."""
        down, across = (
            np.fft.fftfreq(size // step, step).astype(np.float32) for size in self.padded_shape
        )
        return down[:, None], across

    def band(self, colour: int, step: int) -> _Complex:
        """The frequencies that a grid of `step` holds, with the half that symmetry implies."""
        rows, columns = (size // step for size in self.padded_shape)
        half, middle = self._halves[colour], columns // 2
        band, low = np.empty((rows, columns), np.complex64), rows // 2
        band[:low, :middle], band[low:, :middle] = half[:low, :middle], half[-low:, :middle]
        mirrored = half[:, middle:0:-1]
        band[0, middle:], band[1:low, middle:] = mirrored[0], mirrored[-1:-low:-1]
        band[low:, middle:] = mirrored[low:0:-1]
        band.imag[:, middle:] *= -1
        return band

    def moduli(self, step: int, per_colour: int, products: Iterable[_Complex]) -> Group:
        fft = require("scipy.fft", "snake")
        maps = np.empty((self.colours * per_colour, *grid_shape(self.shape, step)), np.float32)
        for output, product in zip(maps, products, strict=True):
            response = fft.ifft2(product, norm="forward", overwrite_x=True)
            features.modulus(response.view(np.int64), self.margin // step, output)
        return Group(step, maps)
