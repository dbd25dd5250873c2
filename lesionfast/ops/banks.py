"""Texture filter banks.

A response holds only a band of frequencies, so a small inverse FFT gives its exact values on a
coarse grid: every second pixel for the finest scale, and half as many for each next one.
"""

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.types import Field, Shape
from lesionfast.ops.features import Features, Group, grid_shape
from lesionfast.ops.fourier import Indices, Transform, fast_length, new_planes
from lesionfast_kernels import fourier

MAX_SCALES, MAX_DIRECTIONS = 8, 32
_MOST_VALUES = 10**9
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
    _check_values(image, harmonics * sum(1 / step**2 for step in steps))
    spectra, groups = _Spectra(image, channel_axis, steps[-1], steps[0]), []
    for step in steps:
        grid, bands = _Grid(spectra, step, harmonics), spectra.narrowed(step)
        gains, turn = _first_harmonic(*spectra.frequencies(step), step)
        for harmonic in range(harmonics):
            if harmonic:
                fourier.multiply(gains.reshape(2, -1), turn.reshape(2, -1))
            for colour, band in enumerate(bands):
                grid.fill(colour, harmonic, band, gains)
        groups.append(grid.group)
    return Features(spectra.shape, tuple(groups))


def _first_harmonic(down: Field, across: Field, step: int) -> tuple[Field, Field]:
    """The gains of harmonic 0, and what turns each harmonic's into the next one's."""
    gains, turn = new_planes(2, (down.size, across.size)), new_planes(2, (down.size, across.size))
    radius = np.sqrt(
        np.add.outer(down * down + np.float32(1e-18), across * across, out=gains[1]), out=gains[1]
    )
    np.divide(across, radius, out=turn[0])
    np.divide(down[:, None], radius, out=turn[1])
    radius *= 4 * step
    octaves = np.log2(radius.clip(0.5, 2, out=radius), out=radius)
    np.cos(np.multiply(octaves, np.float32(np.pi / 2), out=octaves), out=gains[0]).clip(
        min=0, out=gains[0]
    )
    gains[1] = 0
    return gains, turn


def gabor_bank(
    image: ArrayLike, *, scales: int = 3, orientations: int = 5, channel_axis: int | None = -1
) -> Features:
    """The moduli of Gabor filters an octave apart, from 0.375 cycles a pixel down.

    Neighbours meet at half amplitude. Channels are ordered by scale, finest first, then colour,
    then orientation, in the units of the image.
    """
    check_range("scales", scales, 1, MAX_SCALES, whole=True)
    check_range("orientations", orientations, 1, MAX_DIRECTIONS, whole=True)
    _check_values(image, orientations / 3)
    spectra, groups = _Spectra(image, channel_axis, 1 << int(scales), 1), []
    for step in (2 << scale for scale in range(scales)):
        grid = _Grid(spectra, step, orientations)
        folded = new_planes(2, (spectra.size[0] // step, spectra.size[1] // step))
        for index in range(orientations):
            top, left, gains = _gabor_window(
                spectra.size, step, np.pi * index / orientations, orientations
            )
            for colour, spectrum in enumerate(spectra.colours):
                # Folding a spectrum in half samples its image at every second point, exactly.
                fourier.fold(spectrum, *spectra.size, top, left, gains, folded)
                grid.fill(colour, index, folded)
        groups.append(grid.group)
    return Features(spectra.shape, tuple(groups))


def _check_values(image: ArrayLike, per_value: float) -> None:
    if np.size(image) * per_value > _MOST_VALUES:
        raise ParameterError("these features would take over 4 GB; use fewer, or a smaller image")


def _gabor_window(
    size: Shape, step: int, angle: float, orientations: int
) -> tuple[int, int, Field]:
    """The first bins of a window round a filter's centre, twice its grid's size, and its gains."""
    centre, sine, cosine = 0.75 / step, float(np.sin(angle)), float(np.cos(angle))
    rows, columns = (
        (round(centre * part * side) + np.arange(-side // step, side // step)) % side
        for side, part in zip(size, (sine, cosine), strict=True)
    )
    down, across = (
        np.fft.fftfreq(side)[bins].astype(np.float32)
        for side, bins in zip(size, (rows, columns), strict=True)
    )
    # With few orientations the filters would be too wide for their grid.
    wide = float(np.pi / centre * _HALF_WIDTH / np.tan(np.pi / (2 * max(orientations, 4))))
    deep = float(np.pi / centre * 3 * _HALF_WIDTH)
    radial = np.add.outer(deep * (down * sine - centre), deep * cosine * across)
    angular = np.add.outer(wide * cosine * down, -wide * sine * across)
    radial *= -radial
    radial -= np.square(angular, out=angular)
    gains = np.exp(radial.clip(min=-30, out=radial), out=radial)  # Smaller floats are slow.
    gains[np.ix_(rows == 0, columns == 0)] = 0
    return int(rows[0]), int(columns[0]), gains


class _Spectra:
    """The spectra of an image's mirror-padded channels, as far as the finest step needs them."""

    def __init__(self, image: ArrayLike, channel_axis: int | None, coarsest: int, finest: int):
        ((_, planes),) = Features.from_array(image, channel_axis=channel_axis).groups
        self.shape, self.margin = (planes.shape[1], planes.shape[2]), max(32, coarsest)
        height, width = (
            2 * coarsest * fast_length(-(-(side + 2 * self.margin) // (2 * coarsest)))
            for side in self.shape
        )
        if 2 * len(planes) * height * width > _MOST_VALUES * finest**2:
            raise ParameterError("the spectra would take over 4 GB; use fewer scales or channels")
        self.size, self._step = (height, width), finest
        rows, columns = (
            np.minimum(places := (np.arange(big) - self.margin) % (2 * side), 2 * side - 1 - places)
            for big, side in zip(self.size, self.shape, strict=True)
        )
        # The sum at minus a frequency is the forward transform's at that frequency.
        forward = Transform(
            (rows, columns), (-self._bins(0, finest) % height, -self._bins(1, finest) % width)
        )
        plane, self.colours = new_planes(1, self.shape), []
        for values in planes:
            np.multiply(values, 1 / (height * width), out=plane[0, :, : self.shape[1]])
            self.colours.append(forward(plane, forward.new_output(2)))

    def _bins(self, axis: int, step: int) -> Indices:
        """The signed frequencies that a grid of `step` holds, in cycles over the padded image."""
        count = self.size[axis] // step
        return (np.arange(count) + count // 2) % count - count // 2

    def frequencies(self, step: int) -> tuple[Field, Field]:
        """Cycles a pixel down and across, for every row and column of the `narrowed` spectra."""
        down, across = (
            np.resize(
                self._bins(axis, step) / self.size[axis], self.colours[0].shape[1 + axis]
            ).astype(np.float32)
            for axis in range(2)
        )
        return down, across

    def narrowed(self, step: int) -> list[Field]:
        """Drop all but the frequencies that a grid of `step` holds."""
        if step > self._step:
            (height, width), (rows, columns) = (
                [side // each for side in self.size] for each in (self._step, step)
            )
            for colour, spectrum in enumerate(self.colours):
                kept = spectrum[:, self._bins(0, step) % height]
                self.colours[colour] = band = new_planes(2, (rows, columns))
                band[..., : columns // 2] = kept[..., : columns // 2]
                band[..., columns // 2 : columns] = kept[..., width - columns // 2 : width]
        self._step = step
        return self.colours


class _Grid:
    """The moduli of one scale's responses, at every `step`-th pixel."""

    def __init__(self, spectra: _Spectra, step: int, per_colour: int) -> None:
        self._shape, self._per_colour = grid_shape(spectra.shape, step), per_colour
        rows, columns = (np.arange(side // step) for side in spectra.size)
        first, (height, width) = spectra.margin // step, self._shape
        self._inverse = Transform(
            (rows, columns), (rows[first : first + height], columns[first : first + width])
        )
        self._moduli = self._inverse.new_output(1)
        self.group = Group(
            step, np.empty((len(spectra.colours) * per_colour, height, width), np.float32)
        )

    def fill(self, colour: int, index: int, spectrum: Field, *gains: Field) -> None:
        moduli = self._inverse(spectrum, self._moduli, *gains)
        self.group.maps[colour * self._per_colour + index] = moduli[
            0, : self._shape[0], : self._shape[1]
        ]
