"""The filter banks on the same coarse grids as ours, with OpenCV's FFT, which outruns SciPy's.

Each gives a step and (channels, rows, columns) moduli for each of three scales.
"""

import cv2
import numpy as np

MARGIN = 32
STEPS = 2, 4, 8
DIRECTIONS = 5


def spectra_of(rgb):
    """The (colours, rows, columns) spectra of the mirrored image."""
    unit = 2 * STEPS[-1]
    bottom, right = (
        unit * cv2.getOptimalDFTSize(-(-(side + 2 * MARGIN) // unit)) - side - MARGIN
        for side in rgb.shape[:2]
    )
    padded = cv2.copyMakeBorder(rgb, MARGIN, bottom, MARGIN, right, cv2.BORDER_REFLECT)
    flags = cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE
    planes = (plane.astype(np.float32) for plane in cv2.split(padded))
    return [cv2.dft(plane, flags=flags).view(np.complex64)[..., 0] for plane in planes]


def window(spectra, rows, columns):
    """Some bins of each spectrum, and their frequencies as complex numbers."""
    height, width = spectra[0].shape
    down, across = np.fft.fftfreq(height)[rows], np.fft.fftfreq(width)[columns]
    frequencies = across.astype(np.complex64) + (1j * down[:, None]).astype(np.complex64)
    return [each.take(rows, 0).take(columns, 1) for each in spectra], frequencies


def new_maps(rgb, step):
    rows, columns = ((side + step - 2) // step + 1 for side in rgb.shape[:2])
    return np.empty((rgb.shape[2], DIRECTIONS, rows, columns), np.float32)


def write_moduli(spectrum, step, output):
    pairs = spectrum[..., None].view(np.float32)
    response = cv2.idft(pairs, pairs).view(np.complex64)[MARGIN // step :, MARGIN // step :, 0]
    np.abs(response[: output.shape[0], : output.shape[1]], out=output)


def circular_harmonics(rgb):
    spectra = spectra_of(rgb)
    groups = []
    for step in STEPS:
        counts = [side // step for side in spectra[0].shape]
        bins = (np.fft.ifftshift(np.arange(count) - count // 2) for count in counts)
        bands, frequencies = window(spectra, *bins)
        radius = np.maximum(abs(frequencies), 1e-9)
        turn = frequencies / radius
        gain = np.cos(np.pi / 2 * np.log2((4 * step * radius).clip(0.5, 2))).astype(np.complex64)
        maps = new_maps(rgb, step)
        for harmonic in range(DIRECTIONS):
            for band, output in zip(bands, maps[:, harmonic], strict=True):
                write_moduli(band * gain, step, output)
            gain *= turn
        groups.append((step, maps.reshape(-1, *maps.shape[2:])))
    return groups


def gabor_bank(rgb):
    spectra = spectra_of(rgb)
    height, width = spectra[0].shape
    half_width = np.sqrt(np.log(2))
    groups = []
    for step in STEPS:
        centre = 0.75 / step
        radial = np.float32(3 * half_width / centre)
        angular = np.float32(half_width / np.tan(np.pi / (2 * DIRECTIONS)) / centre)
        maps = new_maps(rgb, step)
        for index in range(DIRECTIONS):
            way = complex(np.exp(1j * np.pi * index / DIRECTIONS))
            rows, columns = (
                (round(centre * part * side) + np.arange(-side // step, side // step)) % side
                for part, side in ((way.imag, height), (way.real, width))
            )
            bands, frequencies = window(spectra, rows, columns)
            turned = frequencies * way.conjugate() - centre
            exponent = (radial * turned.real) ** 2 + (angular * turned.imag) ** 2
            gain = np.exp(-np.minimum(exponent, 30)) * (frequencies != 0)
            for band, output in zip(bands, maps[:, index], strict=True):
                # Folding a spectrum in half samples its image at every second point.
                band *= gain
                folded = np.add(*np.split(np.add(*np.split(band, 2)), 2, axis=1))
                write_moduli(folded, step, output)
        groups.append((step, maps.reshape(-1, *maps.shape[2:])))
    return groups
