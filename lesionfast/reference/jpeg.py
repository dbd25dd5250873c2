"""A sequential JPEG, decoded bit by bit as ITU T.81 describes it, and reduced from there."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_HUFFMAN, _QUANTISATION, _RESTARTS, _SCAN = 0xC4, 0xDB, 0xDD, 0xDA
_SEQUENTIAL_FRAMES = (0xC0, 0xC1)


class Component(NamedTuple):
    #: (block rows, block columns, 8, 8), times their quantisers.
    coefficients: NDArray[np.int64]
    #: The blocks down and across a minimum coded unit.
    sampling: tuple[int, int]


def read_coefficients(data: bytes) -> tuple[tuple[int, int], list[Component]]:
    """The shape and the components of an intact file with one scan and its own tables."""
    quantisers: dict[int, NDArray[np.int64]] = {}
    codes: dict[int, dict[str, int]] = {}
    interval = 0
    offset = 2
    while True:
        while data[offset] != 0xFF or data[offset + 1] in (0x00, 0xFF):
            offset += 1
        marker = data[offset + 1]
        length = int.from_bytes(data[offset + 2 : offset + 4])
        payload = data[offset + 4 : offset + 2 + length]
        offset += 2 + length
        if marker == _QUANTISATION:
            quantisers |= _quantisers(payload)
        elif marker == _HUFFMAN:
            codes |= _codes(payload)
        elif marker == _RESTARTS:
            interval = int.from_bytes(payload)
        elif marker in _SEQUENTIAL_FRAMES:
            frame = payload
        elif marker == _SCAN:
            break

    shape = int.from_bytes(frame[1:3]), int.from_bytes(frame[3:5])
    samplings = [(each & 15, each >> 4) for each in frame[7::3]] if frame[5] > 1 else [(1, 1)]
    rows, columns = (
        math.ceil(side / (8 * most)) for side, most in zip(shape, samplings[0], strict=True)
    )
    blocks = [np.zeros((rows * down, columns * across, 64), np.int64) for down, across in samplings]
    stretches = _stretches(data[offset:])
    for mcu, (row, column) in enumerate(np.ndindex(rows, columns)):
        if mcu % (interval or rows * columns) == 0:  # E.2.4: a restart resets the predictions.
            bits = next(stretches)
            predictions = [0] * len(samplings)
        for place, (down, across) in enumerate(samplings):
            dc_table, ac_table = divmod(payload[2 + 2 * place], 16)
            for below, beside in np.ndindex(down, across):
                block = _block(bits, codes[dc_table], codes[16 + ac_table])
                block[0] += predictions[place]
                predictions[place] = block[0]
                blocks[place][row * down + below, column * across + beside] = block

    # Figure A.6: the zigzag runs along the antidiagonals, by turns upwards and downwards.
    zigzag = sorted(np.ndindex(8, 8), key=lambda at: (sum(at), at[1 - sum(at) % 2]))
    order = np.reshape([zigzag.index(at) for at in np.ndindex(8, 8)], (8, 8))
    return shape, [
        Component((values * quantisers[table])[..., order], sampling)
        for values, table, sampling in zip(blocks, frame[8::3], samplings, strict=True)
    ]


def reduced(
    shape: tuple[int, int], components: list[Component], reduction: int
) -> NDArray[np.uint8]:
    """The picture as RGB, at an eighth or a quarter of its size, from that many low frequencies."""
    side = 8 // reduction
    # A.3.3: each frequency's cosine, averaged over the samples that one reduced pixel covers.
    frequencies = np.arange(side)[:, None]
    cosines = np.cos((2 * np.arange(8) + 1) * frequencies * np.pi / 16)
    cosines = np.where(frequencies, cosines / 2, 1 / np.sqrt(8))
    means = cosines.reshape(side, side, reduction).mean(axis=-1)

    planes = []
    for coefficients, sampling in components:
        pixels = np.einsum("rcvu,vy,ux->rycx", coefficients[..., :side, :side], means, means)
        plane = _levels(pixels.reshape(len(pixels) * side, -1) + 128)
        for axis in (0, 1):
            plane = plane.repeat(components[0].sampling[axis] // sampling[axis], axis)
        planes.append(plane[: math.ceil(shape[0] / reduction), : math.ceil(shape[1] / reduction)])
    if len(planes) == 1:
        return np.dstack(planes * 3).astype(np.uint8)
    luma = planes[0]
    blue = planes[1] - 128
    red = planes[2] - 128
    rgb = luma + 1.402 * red, luma - 0.34414 * blue - 0.71414 * red, luma + 1.772 * blue
    return _levels(np.dstack(rgb)).astype(np.uint8)


def _levels(values: NDArray[Any]) -> NDArray[np.float64]:
    """Halves round up. The first rounding keeps an exact half from falling short of it."""
    return np.asarray(np.floor(values.round(9) + 0.5).clip(0, 255))


def _quantisers(payload: bytes) -> dict[int, NDArray[np.int64]]:
    tables = {}
    while payload:
        is_wide, number = divmod(payload[0], 16)
        table = np.frombuffer(payload, ">u2" if is_wide else "u1", 64, 1)
        tables[number] = table.astype(np.int64)
        payload = payload[1 + table.nbytes :]
    return tables


def _codes(payload: bytes) -> dict[int, dict[str, int]]:
    """Annex C: codes count upwards, and gain a zero at each new length."""
    tables: dict[int, dict[str, int]] = {}
    values = iter(payload)
    for number in values:
        counts = [next(values) for _ in range(16)]
        tables[number] = {}
        code = 0
        for length, count in enumerate(counts, 1):
            for _ in range(count):
                tables[number][f"{code:0{length}b}"] = next(values)
                code += 1
            code *= 2
    return tables


def _stretches(coded: bytes) -> Iterator[Iterator[str]]:
    """The bits from each marker to the next, without stuffed zeros."""
    for stretch in re.split(b"\xff+[^\x00\xff]", coded):
        yield iter("".join(f"{byte:08b}" for byte in stretch.replace(b"\xff\x00", b"\xff")))


def _block(bits: Iterator[str], dc_codes: dict[str, int], ac_codes: dict[str, int]) -> list[int]:
    """F.2.2: the DC difference and the AC coefficients, in zigzag order."""
    block = [_value(bits, _symbol(bits, dc_codes))]
    while len(block) < 64:
        zeros, size = divmod(_symbol(bits, ac_codes), 16)
        if not size and zeros < 15:
            break
        block += [0] * zeros + [_value(bits, size)]
    return block + [0] * (64 - len(block))


def _symbol(bits: Iterator[str], codes: dict[str, int]) -> int:
    code = ""
    while code not in codes:
        code += next(bits)
    return codes[code]


def _value(bits: Iterator[str], size: int) -> int:
    """Figure F.12: values that begin with a zero are negative."""
    digits = "".join(next(bits) for _ in range(size))
    value = int(digits or "0", 2)
    return value - (1 << size) + 1 if digits.startswith("0") else value
