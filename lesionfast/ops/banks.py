"""Texture filter banks.

A response holds only a band of frequencies, so a small inverse FFT gives its exact values on a
coarse grid: every second pixel for the finest scale, and half as many for each next one.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.types import Field, Shape
from lesionfast.ops.features import Features, Group, grid_shape
from lesionfast.ops.fourier import Indices, Transform, fast_length, new_planes
from lesionfast_kernels import fourier

MAX_SCALES = 8
MAX_DIRECTIONS = 32
_MOST_VALUES = 10**9
_LEAST_MARGIN = 32  # Mirrored pixels all round, so that no response wraps round the image.
_TINY = np.float32(1e-18)  # It spares a division by zero at the frequency zero.

# Gabor filters that meet at half amplitude (Bianconi and Fernández).
_HALF_WIDTH = np.sqrt(np.log(2)) / np.pi
_CYCLES_PER_STEP = 0.75
_OCTAVE_WIDTH = 3  # (k + 1) / (k - 1), for frequencies a factor of k = 2 apart.
_LEAST_ORIENTATIONS = 4  # With fewer, the filters would be too wide for their grid.
_LEAST_EXPONENT = -30  # Smaller floats are slow.


def circular_harmonics(
    image: ArrayLike,
    *,
    scales: int = 3,
    harmonics: int = 5,
    first_scale: int = 1,
    channel_axis: int | None = -1,
) -> Features:
    """The moduli of circular harmonic wavelets, which do not change as a texture turns.

    Parameters
    ----------
    image
        A 2-D or 3-D array of finite numbers. It is mirrored at its edges.
    scales
        How many octaves, from 1 to 8. Scale q passes π/2^(q+2) to π/2^q radians a pixel.
    harmonics
        How many harmonics, from 1 to 32. Harmonic p turns its phase p times round.
    first_scale
        The finest q, from 0 to 2.
    channel_axis
        The colour axis of a three-dimensional image.

    Returns
    -------
    Features
        Channels in the image's units, by scale (finest first), then colour, then harmonic.

    Raises
    ------
    ParameterError
        If an argument is out of range, or the features would take over 4 GB.

    References
    ----------
    Badoual, Unser and Depeursinge, "Texture-driven parametric snakes for semi-automatic image
    segmentation", Computer Vision and Image Understanding 188, 2019.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion(shape=(48, 64))
    >>> lesionfast.circular_harmonics(image, scales=2).to_array().shape
    (48, 64, 30)
    """
    check_range("scales", scales, 1, MAX_SCALES, whole=True)
    check_range("harmonics", harmonics, 1, MAX_DIRECTIONS, whole=True)
    check_range("first_scale", first_scale, 0, 2, whole=True)
    steps = [1 << int(scale) for scale in range(first_scale, first_scale + scales)]
    _check_values(image, harmonics * sum(1 / step**2 for step in steps))
    spectra = _Spectra(image, channel_axis, coarsest=steps[-1], finest=steps[0])
    groups = []
    for step in steps:
        grid = _Grid(spectra, step, harmonics)
        bands = spectra.narrowed(step)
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
    gains = new_planes(2, (down.size, across.size))
    turn = new_planes(2, (down.size, across.size))
    real, work = gains  # All is done in place, in the imaginary part until that is cleared.
    np.add.outer(down * down + _TINY, across * across, out=work)
    radius = np.sqrt(work, out=work)
    np.divide(across, radius, out=turn[0])
    np.divide(down[:, None], radius, out=turn[1])

    # The radial profile is a cosine over an octave on either side of the band's centre.
    work *= 4 * step
    work.clip(0.5, 2, out=work)
    np.log2(work, out=work)
    work *= np.float32(np.pi / 2)
    np.cos(work, out=real)
    real.clip(min=0, out=real)
    work[:] = 0
    return gains, turn


def gabor_bank(
    image: ArrayLike, *, scales: int = 3, orientations: int = 5, channel_axis: int | None = -1
) -> Features:
    """The moduli of Gabor filters an octave apart, whose neighbours meet at half amplitude.

    Parameters
    ----------
    image
        A 2-D or 3-D array of finite numbers. It is mirrored at its edges.
    scales
        How many octaves, from 1 to 8. The finest is at 0.375 cycles a pixel.
    orientations
        How many directions share a half turn, from 1 to 32.
    channel_axis
        The colour axis of a three-dimensional image.

    Returns
    -------
    Features
        Channels in the image's units, by scale (finest first), then colour, then orientation.

    Raises
    ------
    ParameterError
        If an argument is out of range, or the features would take over 4 GB.

    References
    ----------
    Badoual, Unser and Depeursinge, "Texture-driven parametric snakes for semi-automatic image
    segmentation", Computer Vision and Image Understanding 188, 2019.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion(shape=(48, 64))
    >>> lesionfast.gabor_bank(image, scales=2).to_array().shape
    (48, 64, 30)
    """
    check_range("scales", scales, 1, MAX_SCALES, whole=True)
    check_range("orientations", orientations, 1, MAX_DIRECTIONS, whole=True)
    _check_values(image, orientations / 3)
    spectra = _Spectra(image, channel_axis, coarsest=1 << int(scales), finest=1)
    groups = []
    for step in (2 << scale for scale in range(scales)):
        grid = _Grid(spectra, step, orientations)
        folded = new_planes(2, (spectra.size[0] // step, spectra.size[1] // step))
        for index in range(orientations):
            angle = np.pi * index / orientations
            top, left, gains = _gabor_window(spectra.size, step, angle, orientations)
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
    centre = _CYCLES_PER_STEP / step
    sine, cosine = float(np.sin(angle)), float(np.cos(angle))
    rows, down = _bins_round(centre * sine, size[0], step)
    columns, across = _bins_round(centre * cosine, size[1], step)

    half_sector = np.pi / (2 * max(orientations, _LEAST_ORIENTATIONS))
    wide = float(np.pi / centre * _HALF_WIDTH / np.tan(half_sector))
    deep = float(np.pi / centre * _OCTAVE_WIDTH * _HALF_WIDTH)
    radial = np.add.outer(deep * (down * sine - centre), deep * cosine * across)
    angular = np.add.outer(wide * cosine * down, -wide * sine * across)

    exponents = np.multiply(radial, -radial, out=radial)
    exponents -= np.square(angular, out=angular)
    exponents.clip(min=_LEAST_EXPONENT, out=exponents)
    gains = np.exp(exponents, out=exponents)
    gains[np.ix_(rows == 0, columns == 0)] = 0  # The mean level would leak through.
    return int(rows[0]), int(columns[0]), gains


def _bins_round(frequency: float, side: int, step: int) -> tuple[Indices, Field]:
    """Along one axis, the bins within 1 / `step` of a frequency, and their own frequencies."""
    bins = (round(frequency * side) + np.arange(-side // step, side // step)) % side
    return bins, np.fft.fftfreq(side)[bins].astype(np.float32)


class _Spectra:
    """The spectra of an image's mirror-padded channels, as far as the finest step needs them."""

    def __init__(self, image: ArrayLike, channel_axis: int | None, coarsest: int, finest: int):
        ((_, planes),) = Features.from_array(image, channel_axis=channel_axis).groups
        self.shape = planes.shape[1], planes.shape[2]
        self.margin = max(_LEAST_MARGIN, coarsest)
        unit = 2 * coarsest  # Every grid then has an even side.
        height, width = (
            unit * fast_length(math.ceil((side + 2 * self.margin) / unit)) for side in self.shape
        )
        if 2 * len(planes) * height * width > _MOST_VALUES * finest**2:
            raise ParameterError("the spectra would take over 4 GB; use fewer scales or channels")
        self.size = height, width
        self._step = finest

        # The sum at minus a frequency is the forward transform's at that frequency.
        wanted = -self._bins(0, finest) % height, -self._bins(1, finest) % width
        forward = Transform((self._mirrored(0), self._mirrored(1)), wanted)
        plane = new_planes(1, self.shape)
        self.colours = []
        for values in planes:
            np.multiply(values, 1 / (height * width), out=plane[0, :, : self.shape[1]])
            self.colours.append(forward(plane, forward.new_output(2)))

    def _mirrored(self, axis: int) -> Indices:
        """The image's index at each of the padded image's."""
        period = 2 * self.shape[axis]
        places = (np.arange(self.size[axis]) - self.margin) % period
        return np.asarray(np.minimum(places, period - 1 - places))

    def _bins(self, axis: int, step: int) -> Indices:
        """The signed frequencies that a grid of `step` holds, in cycles over the padded image."""
        count = self.size[axis] // step
        return (np.arange(count) + count // 2) % count - count // 2

    def frequencies(self, step: int) -> tuple[Field, Field]:
        """Cycles a pixel down and across, for every row and column of the `narrowed` spectra."""
        _, rows, columns = self.colours[0].shape
        down = np.resize(self._bins(0, step) / self.size[0], rows)
        across = np.resize(self._bins(1, step) / self.size[1], columns)
        return down.astype(np.float32), across.astype(np.float32)

    def narrowed(self, step: int) -> list[Field]:
        """Drop all but the frequencies that a grid of `step` holds."""
        if step > self._step:
            height, width = (side // self._step for side in self.size)
            rows, columns = (side // step for side in self.size)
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
        self._shape = grid_shape(spectra.shape, step)
        self._per_colour = per_colour
        rows, columns = (np.arange(side // step) for side in spectra.size)
        height, width = self._shape
        first = spectra.margin // step
        within_margin = rows[first : first + height], columns[first : first + width]
        self._inverse = Transform((rows, columns), within_margin)
        self._moduli = self._inverse.new_output(1)
        channels = len(spectra.colours) * per_colour
        self.group = Group(step, np.empty((channels, height, width), np.float32))

    def fill(self, colour: int, index: int, spectrum: Field, *gains: Field) -> None:
        moduli = self._inverse(spectrum, self._moduli, *gains)
        height, width = self._shape
        self.group.maps[colour * self._per_colour + index] = moduli[0, :height, :width]
