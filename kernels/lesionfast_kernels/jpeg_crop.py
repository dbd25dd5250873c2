"""Copying a box of an indexed JPEG's blocks into a scan of their own.

Only bits between the ends of indexed blocks are read. The caller sizes the target from those ends,
with `GROWTH` bytes for each stretch of MCUs, and eight to spare. The index holds only DC
coefficients in range, so `dc_words` has a code for every difference.
"""

import numpy as np

from lesionfast_kernels.arrays import Bytes1, Codes1, Longs1, Longs2, Out, Pairs2, Shorts1
from lesionfast_kernels.compiler import inline, kernel
from lesionfast_kernels.intrinsics import peek_bits, store_big_endian
from lesionfast_kernels.jpeg_huffman import read_code
from lesionfast_kernels.jpeg_stream import block_start

#: A stretch begins with three new DC differences of at most 27 bits.
GROWTH = 11
#: Whole bytes that can be read from any bit position at once.
_BYTES_AT_ONCE = 7


@inline
def _put(target: Out[Bytes1], written: int, bits: int, count: int) -> int:
    """Append from 1 to 56 bits."""
    used = written & 7
    earlier = int(target[written >> 3]) >> (8 - used)
    store_big_endian(target, written >> 3, (earlier << count | bits) << (64 - used - count))
    return written + count


@inline
def _copy(stream: Bytes1, start: int, stop: int, target: Out[Bytes1], written: int) -> int:
    to_whole_byte = min(-written & 7, stop - start)
    if to_whole_byte > 0:
        written = _put(target, written, peek_bits(stream, start, to_whole_byte), to_whole_byte)
        start += to_whole_byte
    while start < stop:
        store_big_endian(target, written >> 3, peek_bits(stream, start, 8 * _BYTES_AT_ONCE) << 8)
        count = min(8 * _BYTES_AT_ONCE, stop - start)
        start += count
        written += count
    return written


@inline
def _put_dc(target: Out[Bytes1], written: int, difference: int, words: Longs1) -> int:
    """Append a difference's code and its value bits (F.1.2.1)."""
    size = 0
    while abs(difference) >> size:
        size += 1
    bits = difference if difference >= 0 else difference + (1 << size) - 1
    word = words[size]
    return _put(target, written, word >> 8 << size | bits, (word & 0xFF) + size)


@kernel
def copy_blocks(
    stream: Bytes1,
    offset: int,
    ends: Codes1,
    dc: Shorts1,
    rows: Longs2,
    interval: int,
    layout: Longs2,
    codes: Pairs2,
    dc_words: Longs2,
    target: Out[Bytes1],
) -> int:
    """Copy `rows` of first and stop MCUs as one stream without restarts, and give its bytes.

    The stream begins at bit `offset` of the scan. A DC coefficient is stored as a difference from
    the one before, so it is written anew wherever another MCU now comes before it. `dc_words` has
    each pair of tables' code for each size of difference, times 256, plus the code's length.
    """
    size = layout[-1, 1]
    predictions = np.zeros(len(layout), np.int64)
    written = 0
    for row in range(len(rows)):
        mcu = rows[row, 0]
        while mcu < rows[row, 1]:
            stop = min(rows[row, 1], (mcu // interval + 1) * interval)
            for component in range(len(layout)):
                first, last, pair = layout[component, 0], layout[component, 1], layout[component, 2]
                block = mcu * size + first
                difference = dc[block] - predictions[component]
                written = _put_dc(target, written, difference, dc_words[pair])
                predictions[component] = dc[(stop - 1) * size + last - 1]

                follows_restart = block > 0 and block % (interval * size) == 0
                start = block_start(int(ends[block]), follows_restart) - offset
                length, bits = read_code(codes[2 * pair], stream, start)
                # The last component's blocks run on into the rest of the stretch.
                end = int(ends[stop * size if last == size else mcu * size + last]) - offset
                written = _copy(stream, start + length + bits, end, target, written)
            mcu = stop
    _put(target, written, 0xFF, 8)  # The last byte is padded with ones.
    return (written + 7) // 8
