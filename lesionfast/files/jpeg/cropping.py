"""A box of an indexed JPEG's blocks as a JPEG of its own, with no second compression."""

import functools
import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Box
from lesionfast.files.jpeg import markers
from lesionfast.files.jpeg.index import BlockIndex
from lesionfast_kernels import jpeg_crop, jpeg_stream
from lesionfast_kernels.intrinsics import STRIDE
from lesionfast_kernels.jpeg_automaton import LARGEST_DC_SIZE
from lesionfast_kernels.jpeg_huffman import LONGEST_CODE

#: Version 1.1, square pixels and no thumbnail. It says that the colours are luma and chroma.
_JFIF = markers.segment(markers.JFIF, b"JFIF\0\1\1\0\0\1\0\1\0\0")
#: A scan of all coefficients and all their bits.
_WHOLE_BAND = bytes([0, 63, 0])
_BASELINE_PAIRS = 2


class _DcTable(NamedTuple):
    definition: bytes
    #: For each size of difference, its code times 256, plus the code's length.
    words: NDArray[np.int64]


def crop(index: BlockIndex, mcus: Box, exif: bytes = b"") -> bytes | None:
    """A file that holds a box of MCUs, and no tag but the given EXIF block.

    None in the rare case that a Huffman table has no room for the codes that the crop may need.
    """
    tables = [_with_every_size(dc) for dc, _ in index.layout.pairs]
    dc_tables = [table for table in tables if table]
    if len(dc_tables) < len(tables):
        return None
    parts: list[bytes | memoryview] = [markers.START, _JFIF]
    if exif:
        parts.append(markers.segment(markers.EXIF, exif))
    parts += _headers(index, mcus, dc_tables)
    parts.append(_coded_data(index, mcus, dc_tables).data)
    parts.append(markers.END)
    return b"".join(parts)


def _headers(index: BlockIndex, mcus: Box, dc_tables: list[_DcTable]) -> list[bytes]:
    frame = index.frame
    top, left, bottom, right = frame.pixels_of(mcus)
    size = struct.pack(">BHHB", 8, bottom - top, right - left, len(frame.components))
    components = b""
    selectors = b""
    for place, each in enumerate(frame.components):
        pair = int(index.layout.components[place, 2])
        components += bytes([place + 1, each.across << 4 | each.down, each.quantisation_table])
        selectors += bytes([place + 1, pair << 4 | pair])

    numbers = sorted({each.quantisation_table for each in frame.components})
    quantisation = [index.header.quantisation_tables[number] for number in numbers]
    huffman = b""
    for pair, (_, ac_table) in enumerate(index.layout.pairs):
        huffman += bytes([pair]) + dc_tables[pair].definition + bytes([0x10 | pair]) + ac_table
    process = frame.process if len(dc_tables) <= _BASELINE_PAIRS else markers.EXTENDED_FRAME
    scan = bytes([len(frame.components)]) + selectors + _WHOLE_BAND
    return [
        markers.segment(markers.QUANTISATION_TABLES, b"".join(quantisation)),
        markers.segment(process, size + components),
        markers.segment(markers.HUFFMAN_TABLES, huffman),
        markers.segment(markers.START_OF_SCAN, scan),
    ]


def _coded_data(index: BlockIndex, mcus: Box, dc_tables: list[_DcTable]) -> NDArray[np.uint8]:
    top, left, bottom, right = mcus
    row_starts = np.arange(top, bottom, dtype=np.int64) * index.frame.grid[1]
    rows = np.add.outer(row_starts, [left, right])
    starts, stops = index.ends[rows.T * len(index.layout.blocks)]
    stretches = len(rows) * (2 + (right - left) // index.interval)
    most = int((stops - starts).sum()) // 8 + stretches * jpeg_crop.GROWTH
    copied = np.empty(most + 2 * STRIDE, np.uint8)
    stream, offset = index.stream(int(rows[0, 0]), int(rows[-1, 1]))
    size = jpeg_crop.copy_blocks(
        stream,
        offset,
        index.ends,
        index.dc,
        rows,
        index.interval,
        index.layout.components,
        index.automaton.codes,
        np.array([table.words for table in dc_tables]),
        copied,
    )
    del stream
    data = np.empty(2 * (size + STRIDE), np.uint8)
    return data[: jpeg_stream.stuff(copied, size, data)]


@functools.lru_cache(maxsize=64)
def _with_every_size(definition: bytes) -> _DcTable | None:
    """A DC table with a code for each size of difference; None if they do not fit.

    An optimised table lacks the sizes that its file never needed. They get codes of the greatest
    length, which come last, so the others stay as they are.
    """
    counts = list(definition[:LONGEST_CODE])
    symbols = definition[LONGEST_CODE:]
    missing = bytes(size for size in range(LARGEST_DC_SIZE + 1) if size not in symbols)
    counts[-1] += len(missing)
    symbols += missing
    lengths = [length for length, count in enumerate(counts, 1) for _ in range(count)]
    words = {}
    pattern = 0  # The next code, padded with zeros to the greatest length.
    for length, size in zip(lengths, symbols, strict=True):
        words[size] = pattern >> (LONGEST_CODE - length) << 8 | length
        pattern += 1 << (LONGEST_CODE - length)
    if pattern >= 1 << LONGEST_CODE or len(symbols) > 255:
        return None
    ordered = np.array([words[size] for size in range(LARGEST_DC_SIZE + 1)])
    return _DcTable(bytes(counts) + symbols, ordered)
