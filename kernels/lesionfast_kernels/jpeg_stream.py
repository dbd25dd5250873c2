"""Between a JPEG's coded bytes and a plain stream of bits (ITU T.81, B.1.1.5 and F.1.2.3).

In a file, each 0xFF of the coded data is followed by a stuffed zero, and any other pair that begins
with 0xFF is a marker.
"""

from lesionfast_kernels.arrays import Bytes1, Longs1, Out
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import STRIDE, copy_until_ff

#: The second byte of the first of the eight restart markers, which take turns.
RESTART = 0xD0
#: A restart marker in a stream: twelve ones, which begin no DC code, and four zeros.
RESTART_BITS = 0xFFF0
#: The fields of a cursor: its byte in the file, its byte in the stream, and the restarts before it.
IN_FILE, IN_STREAM, RESTARTS = range(3)


@inline
def unstuff_to_marker(
    data: Bytes1, offset: int, stream: Out[Bytes1], filled: int
) -> tuple[int, int]:
    """Copy coded bytes until a marker or the end of either array, and give the new places.

    Each turn of either loop tests the room for what it touches, and moves `offset` on or leaves.
    """
    while offset + STRIDE < data.size and filled + STRIDE <= stream.size:
        plain = copy_until_ff(data, offset, stream, filled)
        has_ff = plain < STRIDE
        if has_ff & (data[at(offset + plain + has_ff)] != 0):
            offset += plain
            filled += plain
            break
        offset += plain + 2 * has_ff
        filled += plain + has_ff
    while offset + 1 < data.size and filled < stream.size:
        byte = data[offset]
        if byte == 0xFF and data[offset + 1] != 0:
            break
        stream[filled] = byte
        offset += 2 if byte == 0xFF else 1
        filled += 1
    return offset, filled


@inline
def after_restart(data: Bytes1, offset: int, restarts: int) -> int:
    """The offset after the restart marker that follows `restarts` others; 0 if it is not here."""
    code = offset
    while code < data.size and data[code] == 0xFF:  # Any marker may follow fill bytes.
        code += 1
    is_there = offset < code < data.size and data[code] == RESTART + restarts % 8
    return code + 1 if is_there else 0


@kernel
def unstuff(
    data: Bytes1, cursor: Out[Longs1], restarts: int, stream: Out[Bytes1], filled: int
) -> int:
    """Fill a stream with a scan's bits from a cursor on, which moves; give the bytes now filled.

    Up to `restarts` restart markers, counted from the scan's start, are passed if they come in
    order, and become `RESTART_BITS`. The stream may end one byte short of full.
    """
    offset = cursor[IN_FILE]
    cursor[IN_STREAM] -= filled
    while True:  # Each turn passes a marker, so there are no more turns than bytes.
        offset, filled = unstuff_to_marker(data, offset, stream, filled)
        if cursor[RESTARTS] >= restarts or filled + 2 > stream.size:
            break
        following = after_restart(data, offset, cursor[RESTARTS])
        if not following:
            break
        offset = following
        stream[filled] = RESTART_BITS >> 8
        stream[filled + 1] = RESTART_BITS & 0xFF
        filled += 2
        cursor[RESTARTS] += 1
    cursor[IN_FILE] = offset
    cursor[IN_STREAM] += filled
    return filled


@inline
def block_start(previous_end: int, follows_restart: bool) -> int:
    """A block begins where the last one ends, or after the padding and the restart marker there."""
    return (previous_end + 7) // 8 * 8 + 16 if follows_restart else previous_end


@kernel
def stuff(stream: Bytes1, size: int, data: Out[Bytes1]) -> int:
    """Write a stream's first `size` bytes as coded data, and give its length.

    `stream` has `STRIDE` bytes to spare, and `data` has room for twice the size and `STRIDE` more.
    """
    read = 0
    written = 0
    while read < size:
        plain = min(copy_until_ff(stream, read, data, written), size - read)
        has_ff = plain < min(STRIDE, size - read)
        read += plain + has_ff
        written += plain + has_ff
        data[at(written)] = 0
        written += has_ff
    return written
