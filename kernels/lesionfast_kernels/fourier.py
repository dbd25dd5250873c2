"""Fourier transforms of sixteen columns at a time, within the first-level cache.

A complex image is two planes, real and imaginary, whose rows are whole vectors long.
"""

import numpy as np

from lesionfast_kernels.arrays import Floats1, Floats2, Floats3, Longs1, Out, Turns1
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import (
    LANES,
    modulus,
    prefetch,
    read_phasors,
    times_i,
    transpose,
    write_phasors,
)

#: The floats of one row of the work area.
ROW = 2 * LANES
_HALF = np.float32(0.5)
_SINE_THIRD = np.float32(np.sin(2 * np.pi / 3))
_COSINE_1, _COSINE_2 = np.cos(2 * np.pi / 5 * np.array([1, 2])).astype(np.float32)
_SINE_1, _SINE_2 = np.sin(2 * np.pi / 5 * np.array([1, 2])).astype(np.float32)


@inline
def _butterflies(work: Out[Floats1], size: int, radix: int, span: int, turns: Turns1) -> None:
    """Join each `radix` transforms of length `span` into one, in place."""
    gap = span * ROW
    rate = size // (span * radix)
    for group in range(rate):
        for offset in range(span):
            first = group * radix * gap + offset * ROW
            turn = offset * rate
            a = read_phasors(work, first, first + LANES)
            b = read_phasors(work, first + gap, first + gap + LANES) * turns[at(turn)]
            if radix == 2:
                write_phasors(work, first, a + b)
                write_phasors(work, first + gap, a - b)
                continue
            third = first + 2 * gap
            fourth = first + 3 * gap
            fifth = first + 4 * gap
            c = read_phasors(work, third, third + LANES) * turns[at(2 * turn)]
            if radix == 3:
                even, odd = a - (b + c) * _HALF, times_i(b - c) * _SINE_THIRD
                write_phasors(work, first, a + (b + c))
                write_phasors(work, first + gap, even + odd)
                write_phasors(work, third, even - odd)
                continue
            d = read_phasors(work, fourth, fourth + LANES) * turns[at(3 * turn)]
            if radix == 4:
                write_phasors(work, first, (a + c) + (b + d))
                write_phasors(work, first + gap, (a - c) + times_i(b - d))
                write_phasors(work, third, (a + c) - (b + d))
                write_phasors(work, fourth, (a - c) - times_i(b - d))
                continue
            e = read_phasors(work, fifth, fifth + LANES) * turns[at(4 * turn)]
            even = a + (b + e) * _COSINE_1 + (c + d) * _COSINE_2
            odd = (b - e) * _SINE_1 + (c - d) * _SINE_2
            write_phasors(work, first + gap, even + times_i(odd))
            write_phasors(work, fifth, even - times_i(odd))
            even = a + (b + e) * _COSINE_2 + (c + d) * _COSINE_1
            odd = (b - e) * _SINE_2 - (c - d) * _SINE_1
            write_phasors(work, third, even + times_i(odd))
            write_phasors(work, fourth, even - times_i(odd))
            write_phasors(work, first, a + (b + e) + (c + d))


@kernel
def transform_columns(
    values: Floats3,
    gains: Floats3,
    sources: Longs1,
    radices: Longs1,
    turns: Turns1,
    kept: Longs1,
    is_first: bool,
    work: Out[Floats1],
    output: Out[Floats3],
) -> None:
    """Sum each column times exp(+2 pi i j k / n), and store it as a row of the output.

    Values of one plane are real, and an output of one plane takes the moduli. Gains, unless empty,
    multiply the values first. `sources` lists the n rows to read, in digit-reversed order, and
    `kept` the places in `work` of the sums to store. Between the first pass and the second, the
    values lie strip after strip, so that both passes move them in long runs.
    """
    planes, height, width = values.shape
    size = sources.size
    inputs = values.ravel()
    factors = gains.ravel()
    outputs = output.ravel()
    imaginary = (planes - 1) * height * width
    _, rows, columns = output.shape
    row_in, column_in = (width, 1) if is_first else (LANES, height)
    row_out, column_out = (LANES, rows) if is_first else (columns, 1)
    real_only = np.complex64(0.5 - 0.5j)  # One plane is read twice, as (1 + i) times itself.
    for column in range(0, width, LANES):
        for row in range(size):
            index = sources[row] * row_in + column * column_in
            value = read_phasors(inputs, index, index + imaginary)
            for ahead in (index + LANES * column_in, index + LANES * column_in + imaginary):
                prefetch(inputs, ahead)
                prefetch(factors if factors.size else inputs, ahead)
            if factors.size:
                value = value * read_phasors(factors, index, index + imaginary)
            write_phasors(work, row * ROW, value if imaginary else value * real_only)
        span = 1
        for radix in radices:
            if radix == 4:  # A constant lets the compiler drop the other cases from the loop.
                _butterflies(work, size, 4, span, turns)
            elif radix == 3:
                _butterflies(work, size, 3, span, turns)
            else:
                _butterflies(work, size, radix, span, turns)
            span *= radix
        if len(output) == 1:
            for index in range(0, size * ROW, ROW):
                write_phasors(work, index, modulus(read_phasors(work, index, index + LANES)))
        for plane in range(len(output)):
            for first in range(0, kept.size, LANES):
                corner = plane * rows * columns + column * row_out + first * column_out
                _store(work, kept, first, plane * LANES, outputs, corner, row_out)


@inline
def _store(
    work: Floats1,
    kept: Longs1,
    first: int,
    shift: int,
    output: Out[Floats1],
    corner: int,
    stride: int,
) -> None:
    """A function of its own, so that the slice counts no references."""
    transpose(work, kept[first:], shift, output, corner, stride)


@kernel
def multiply(values: Out[Floats2], factors: Floats2) -> None:
    """Both are flat complex images."""
    for index in range(values.shape[1]):
        real, imaginary = values[0, index], values[1, index]
        values[0, index] = real * factors[0, index] - imaginary * factors[1, index]
        values[1, index] = real * factors[1, index] + imaginary * factors[0, index]


@kernel
def fold(
    spectrum: Floats3,
    height: int,
    width: int,
    top: int,
    left: int,
    gains: Floats2,
    output: Out[Floats3],
) -> None:
    """Weigh a window of a spectrum that repeats, and add up its four quarters.

    The window begins at `top` and `left`, and is as large as the gains.
    """
    rows, columns = gains.shape[0] // 2, gains.shape[1] // 2
    for plane in range(2):
        for row in range(2 * rows):
            line = spectrum[plane, (top + row) % height]
            sums = output[plane, row % rows]
            if row < rows:
                sums[:] = 0
            done = 0
            while done < 2 * columns:
                start = (left + done) % width
                count = min(columns - done % columns, width - start)
                _add_products(
                    sums[done % columns :], line[start : start + count], gains[row, done:]
                )
                done += count


@inline
def _add_products(sums: Out[Floats1], values: Floats1, weights: Floats1) -> None:
    for index in range(values.size):
        sums[index] += values[index] * weights[index]
