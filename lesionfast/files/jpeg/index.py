"""The index of a sequential JPEG: where each block ends, and its DC coefficient."""

import bisect
import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lesionfast.files.jpeg import markers
from lesionfast.files.jpeg.coding import Automaton, automaton
from lesionfast.files.jpeg.header import BLOCK, Frame, Header, Scan
from lesionfast.files.jpeg.integrity import check_integrity, end_of_image
from lesionfast_kernels import jpeg_automaton, jpeg_check, jpeg_index, jpeg_stream
from lesionfast_kernels.jpeg_huffman import LONGEST_CODE
from lesionfast_kernels.jpeg_stream import IN_FILE, IN_STREAM, RESTART_BITS, RESTARTS

#: Bit positions are kept in 32 bits.
_MOST_BYTES = (1 << 29) - 1
#: No MCU is longer: each coefficient of each block takes at most 31 bits.
_LONGEST_MCU = jpeg_automaton.MOST_BLOCKS * BLOCK * BLOCK * 4


class Layout(NamedTuple):
    """How a scan's MCUs are made up."""

    #: A row per component: its first block in the MCU, the stop, and its pair of Huffman tables.
    components: NDArray[np.int64]
    #: The distinct pairs of a DC and an AC table.
    pairs: tuple[tuple[bytes, bytes], ...]
    #: The pair of each block.
    blocks: tuple[int, ...]


@dataclass(frozen=True)
class BlockIndex:
    """Blocks are numbered as the scan holds them, and positions count its unstuffed bits."""

    header: Header
    frame: Frame
    layout: Layout
    automaton: Automaton
    #: The MCUs between restart markers, or all of them.
    interval: int
    #: Zero, and then the position at which each block ends.
    ends: NDArray[np.uint32]
    dc: NDArray[np.int16]
    #: Places in the scan from which `stream` can begin.
    cursors: list[NDArray[np.int64]]
    #: The offset in the file at which the scan ends.
    end: int

    def stream(self, first_mcu: int, stop_mcu: int) -> tuple[NDArray[np.uint8], int]:
        """The unstuffed bits of some MCUs, and the position at which the array begins."""
        size = len(self.layout.blocks)
        first_byte = int(self.ends[first_mcu * size]) // 8
        place = bisect.bisect_right(self.cursors, first_byte, key=lambda each: each[IN_STREAM])
        cursor = self.cursors[place - 1].copy()
        begin = int(cursor[IN_STREAM])
        wanted = int(self.ends[stop_mcu * size]) // 8 + 2 - begin
        stream = np.empty(wanted + jpeg_index.SLACK, np.uint8)
        restarts = (math.prod(self.frame.grid) - 1) // self.interval
        data = np.frombuffer(self.header.data, np.uint8)
        jpeg_stream.unstuff(data, cursor, restarts, stream[:wanted], 0)
        return stream, 8 * begin


def build_index(header: Header, frame: Frame, scan: Scan, offset: int) -> BlockIndex | None:
    """Index the scan at an offset. None if it is of another kind, or irregular in any way.

    Raises
    ------
    ImageError
        If the blocks are all there, but what follows them shows damage.
    """
    layout = _layout(frame, scan)
    if layout is None or not (len(frame.components) == 1 or header.is_ycbcr(frame)):
        return None
    count = math.prod(frame.grid)
    size = len(layout.blocks)
    data = np.frombuffer(header.data, np.uint8)
    has_tables = all(
        each.quantisation_table in header.quantisation_tables for each in frame.components
    )
    # A block takes at least two bits, so a false size in the header costs no memory.
    if not has_tables or not count * size / 4 <= data.size <= _MOST_BYTES:
        return None

    tables = automaton(layout.pairs, layout.blocks)
    interval = min(header.restart_interval or count, count)
    restarts = (count - 1) // interval
    ends = np.empty(count * size + 1, np.uint32)
    dc = np.empty(count * size, np.int16)
    # The scan goes through a small buffer, which stays in the cache and bounds the memory.
    room = min(data.size, jpeg_index.CHUNK)
    stream = np.empty(room + jpeg_index.SLACK, np.uint8)
    records = np.empty(jpeg_index.records_needed(room), np.uint32)
    cursor = np.array([offset, 0, 0])
    cursors = []
    done = filled = position = 0
    while done < count:
        kept = filled - position // 8
        if kept > _LONGEST_MCU:
            return None
        stream[:kept] = stream[filled - kept : filled]
        cursors.append(cursor.copy())
        filled = jpeg_stream.unstuff(data, cursor, restarts, stream[:room], kept)
        blocks = jpeg_index.find_blocks(
            stream, position % 8, 8 * filled, size, tables.transitions, tables.skips, records
        )
        stop = min(done + blocks // size, count)
        origin = 8 * (int(cursor[IN_STREAM]) - filled)
        if stop == done or not jpeg_index.read_dc(
            stream,
            records,
            done,
            stop,
            interval,
            origin,
            layout.components,
            tables.differences,
            tables.codes,
            ends,
            dc,
        ):
            return None
        done = stop
        position = int(ends[done * size]) - origin
    if cursor[RESTARTS] != restarts:
        return None

    end = int(cursor[IN_FILE])
    if filled + 1 < room and jpeg_check.is_padding(stream, position, filled):
        end_of_image(header.data, end)
    else:
        end = check_integrity(header.data)
    return BlockIndex(header, frame, layout, tables, interval, ends, dc, cursors, end)


@functools.lru_cache(maxsize=64)
def _layout(frame: Frame, scan: Scan) -> Layout | None:
    """None unless one sequential scan holds grey, or full-size luma and two chroma planes alike."""
    luma, *chroma = frame.components
    sizes = [each.across * each.down for each in frame.components]
    if (
        frame.process not in (markers.BASELINE_FRAME, markers.EXTENDED_FRAME)
        or scan.components != tuple(range(len(sizes)))
        or len(chroma) not in (0, 2)
        or len({(each.across, each.down) for each in chroma}) > 1
        or any(luma.across % each.across or luma.down % each.down for each in chroma)
        or sum(sizes) > jpeg_automaton.MOST_BLOCKS
        or any(_has_code_like_restart(dc_table) for dc_table, _ in scan.huffman_tables)
    ):
        return None
    pairs = tuple(dict.fromkeys(scan.huffman_tables))
    rows = []
    blocks: list[int] = []
    for size, pair in zip(sizes, scan.huffman_tables, strict=True):
        rows.append((len(blocks), len(blocks) + size, pairs.index(pair)))
        blocks += [pairs.index(pair)] * size
    return Layout(np.array(rows), pairs, tuple(blocks))


def _has_code_like_restart(definition: bytes) -> bool:
    """Codes are given out in rising order, so it is enough to see how far they reach."""
    counts = enumerate(definition[:LONGEST_CODE], 1)
    return sum(count << (LONGEST_CODE - length) for length, count in counts) > RESTART_BITS
