"""Writing masks as PNG files."""

import functools
import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.outline import Outline
from lesionfast.files.orientation import orientation_tag
from lesionfast_kernels import png

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: Deflate with a window of 32 kB, at its fastest.
_ZLIB_HEADER = b"\x78\x01"
_SYMBOLS = 286
_LONGEST_CODE = 12
#: The symbol for the longest copy.
_LAST_SYMBOL = _SYMBOLS - 1


def encode_mask(outline: Outline, orientation: int = 1) -> bytes:
    """A one-bit PNG, compressed straight from the runs, with an EXIF orientation unless it is 1."""
    height, width = outline.shape
    chunks = [_SIGNATURE, _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))]
    if orientation != 1:
        chunks.append(_chunk(b"eXIf", orientation_tag(orientation).removeprefix(b"Exif\0\0")))
    chunks.append(_chunk(b"IDAT", _compress(outline)))
    chunks.append(_chunk(b"IEND", b""))
    return b"".join(chunks)


def _chunk(kind: bytes, data: bytes) -> bytes:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    return len(data).to_bytes(4) + kind + data + checksum.to_bytes(4)


def _compress(outline: Outline) -> bytes:
    height, width = outline.shape
    header, header_bits = _block_header()
    size = height * (1 + (width + 7) // 8)
    output = np.empty(header.size + (size + 8) * _LONGEST_CODE // 8, np.uint8)
    output[: header.size] = header
    size, checksum = png.deflate_runs(outline.runs, height, width, _codes(), output, header_bits)
    return b"".join([_ZLIB_HEADER, output.data[:size], checksum.to_bytes(4)])


def _code_lengths() -> list[int]:
    """One Huffman code serves all masks. It must leave no pattern of bits unused."""
    lengths = [_LONGEST_CODE] * png.END_OF_BLOCK + [7] * (_SYMBOLS - png.END_OF_BLOCK)
    for pixels in range(1, 8):  # The bytes in which a run begins or ends.
        lengths[0xFF >> pixels] = lengths[0xFF ^ 0xFF >> pixels] = 6
    lengths[0x00] = lengths[0xFF] = 3
    lengths[_LAST_SYMBOL] = 2
    lengths[png.END_OF_BLOCK] = 8
    return lengths


@functools.cache
def _block_header() -> tuple[NDArray[np.uint8], int]:
    """The bytes and the number of bits that announce our codes (RFC 1951, section 3.2.7)."""
    # The last block, with codes of its own: for 286 symbols, one distance and all 19 code lengths.
    fields = [(1, 1), (2, 2), (_SYMBOLS - 257, 5), (0, 5), (19 - 4, 4)]
    # The three that stand for repeats go unused, and the lengths 0 to 15 take four bits each.
    fields += [(0, 3)] * 3 + [(4, 3)] * 16
    # The one distance, a byte back, takes one bit.
    fields += [(_reversed(length, 4), 4) for length in [*_code_lengths(), 1]]
    header = 0
    count = 0
    for value, bits in fields:
        header |= value << count
        count += bits
    return np.frombuffer(header.to_bytes(count // 8 + 1, "little"), np.uint8), count


@functools.cache
def _codes() -> NDArray[np.int64]:
    """The bits of each literal and each copy, lowest first, times 256, plus their number."""
    lengths = _code_lengths()
    words = [0] * _SYMBOLS
    pattern = 0  # Section 3.2.2: codes count upwards, the shortest first.
    for symbol in sorted(range(_SYMBOLS), key=lengths.__getitem__):
        words[symbol] = _reversed(pattern >> (_LONGEST_CODE - lengths[symbol]), lengths[symbol])
        pattern += 1 << (_LONGEST_CODE - lengths[symbol])

    codes = [words[symbol] << 8 | lengths[symbol] for symbol in range(png.END_OF_BLOCK + 1)]
    codes += [0] * (png.SHORTEST_COPY - 1)
    for symbol in range(png.END_OF_BLOCK + 1, _SYMBOLS):
        # Section 3.2.5: eight copies have a symbol each, then every four symbols gain an extra bit.
        extra_bits = 0 if symbol == _LAST_SYMBOL else max((symbol - 261) // 4, 0)
        count = lengths[symbol] + extra_bits + 1  # The distance's bit is a zero.
        for extra in range(1 << extra_bits):
            codes.append((extra << lengths[symbol] | words[symbol]) << 8 | count)
    del codes[-2]  # The symbol before the last stops one short.
    return np.array(codes)


def _reversed(code: int, length: int) -> int:
    """Huffman codes go highest bit first into a stream that fills from the lowest."""
    return int(f"{code:0{length}b}"[::-1], 2)
