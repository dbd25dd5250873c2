"""Finding where each block of a sequential JPEG ends, and its DC coefficient.

A step of the automaton must wait for the one before it, so several lanes take turns. Each starts
somewhere in the stream, with a guess that an MCU begins there. Huffman codes fall into step by
themselves (Klein and Wiseman, 2003), so the true lane soon meets the next one, which is right from
there on.

Why this stays in bounds and ends, whatever the stream holds:

- A state has 11 bits and a window 12, and the tables have an entry for each.
- A lane moves only while it is before its stop, which is within the stream, and then for one round.
  A lane that stands repeats a round from there. So no position passes the end by two rounds of the
  longest steps, and `SLACK` bytes follow the end.
- A block takes at least two bits, so `_room` holds all the records of a lane.
- Each round moves every lane that is still needed, by steps or to its next guess.
"""

import numpy as np

from lesionfast_kernels.arrays import (
    Bytes1,
    Codes1,
    Longs1,
    Longs2,
    Out,
    Pairs1,
    Pairs2,
    Shorts1,
    Shorts2,
)
from lesionfast_kernels.compiler import at, inline, kernel
from lesionfast_kernels.intrinsics import likely, peek_bits
from lesionfast_kernels.jpeg_automaton import (
    BLOCK_SHIFT,
    COUNT_SHIFT,
    LARGEST_DC_SIZE,
    LONGEST_STEP,
    POSITION_SHIFT,
    STATES,
    UNKNOWN,
)
from lesionfast_kernels.jpeg_huffman import WINDOW, read_code, read_value
from lesionfast_kernels.jpeg_stream import RESTART_BITS, block_start

#: More would not fit in the registers of x86-64.
_LANES = 7
#: The steps between two looks at the lanes.
_ROUND = 32
#: The bits that a lane goes into the next one's share, by which they have usually met.
_OVERLAP = 512
#: The bits from where a lane stalls to its next guess.
_NEXT_GUESS = 61
#: The bytes that must follow a stream.
SLACK = 2 * _ROUND * LONGEST_STEP // 8 + 16
#: The most bytes of a stream, so that positions fit their field with room to spare.
CHUNK = 3 << 16

_LOW_HALF = (1 << COUNT_SHIFT) - 1
#: DC coefficients of 8-bit samples lie within this of zero.
LARGEST_DC = 1024


def records_needed(size: int) -> int:
    """How many records `find_blocks` may write for a stream of `size` bytes."""
    return 3 * 4 * size + (_LANES + 1) * (4 * _ROUND + _OVERLAP)


@inline
def _room(bits: int) -> int:
    return bits // 2 + 3 * _ROUND


@inline
def _position(lane: int) -> int:
    return (lane & _LOW_HALF) >> POSITION_SHIFT


@inline
def _step(
    lane: int, stream: Bytes1, transitions: Longs1, skips: Pairs1, records: Out[Codes1]
) -> int:
    """Each step overwrites the lane's record, and one that ends a block moves on to the next."""
    records[at(lane >> COUNT_SHIFT)] = lane
    state = lane & (STATES - 1)
    window = peek_bits(stream, _position(lane), WINDOW)
    skip = skips[at(transitions[at(STATES + state)] | window)]
    return int(lane + transitions[at(state)] + skip)


@inline
def _run_round(
    lanes: Longs1,
    moved: Out[Longs1],
    stream: Bytes1,
    transitions: Longs1,
    skips: Pairs1,
    records: Out[Codes1],
) -> None:
    # Each lane has a name, so that it stays in a register.
    a, b, c, d, e, f, g = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4], lanes[5], lanes[6]
    for _ in range(_ROUND):
        a = _step(a, stream, transitions, skips, records)
        b = _step(b, stream, transitions, skips, records)
        c = _step(c, stream, transitions, skips, records)
        d = _step(d, stream, transitions, skips, records)
        e = _step(e, stream, transitions, skips, records)
        f = _step(f, stream, transitions, skips, records)
        g = _step(g, stream, transitions, skips, records)
    moved[0], moved[1], moved[2], moved[3], moved[4], moved[5], moved[6] = a, b, c, d, e, f, g


@inline
def _run_alone(
    lane: int, stream: Bytes1, transitions: Longs1, skips: Pairs1, records: Out[Codes1]
) -> int:
    for _ in range(_ROUND):
        lane = _step(lane, stream, transitions, skips, records)
    return lane


@kernel
def find_blocks(
    stream: Bytes1,
    start: int,
    end: int,
    size: int,
    transitions: Longs1,
    skips: Pairs1,
    records: Out[Codes1],
) -> int:
    """Count the whole, valid blocks between two bit positions, of which `start` begins an MCU.

    An MCU has `size` blocks. Record 0 gets `start`, and record n the end of block n, each shifted
    up by `POSITION_SHIFT`.
    """
    records[0] = start << POSITION_SHIFT
    true = 1 << COUNT_SHIFT | start << POSITION_SHIFT
    true = _run_alone(true, stream, transitions, skips, records)
    # In a flat image the bits repeat, and a wrong guess would stay wrong. So the guesses lie a
    # whole number of periods apart, taking the second MCU's length for the period.
    period = 1
    if true >> COUNT_SHIFT > 2 * size:
        start = min(_position(records[2 * size]), end)
        period = _position(records[2 * size]) - _position(records[size])
    share = (end - start) // _LANES // period * period

    firsts = np.empty(_LANES, np.int64)  # Each lane's first record.
    goals = np.empty(_LANES, np.int64)
    stops = np.empty(_LANES, np.int64)
    lanes = np.empty(_LANES, np.int64)
    for lane in range(_LANES):
        # The first lane is the true one. It has room for all the records, which it gathers.
        firsts[lane] = _room(end) + (lane - 1) * _room(2 * share + _OVERLAP)
        position = start + lane * share
        goals[lane] = min(position + share + _OVERLAP, end)
        stops[lane] = min(goals[lane] + share, end)
        lanes[lane] = firsts[lane] << COUNT_SHIFT | position << POSITION_SHIFT
    lanes[0] = true

    moved = np.empty(_LANES, np.int64)
    is_needed = True
    while is_needed:
        _run_round(lanes, moved, stream, transitions, skips, records)
        is_needed = False
        for lane in range(_LANES):
            position = _position(lanes[lane])
            is_short = position + _NEXT_GUESS < goals[lane]
            if _position(moved[lane]) > position:
                if position < stops[lane]:
                    lanes[lane] = moved[lane]
                is_needed |= is_short
            elif is_short and lane:  # A stall shows a wrong guess, and voids the lane's records.
                position += _NEXT_GUESS
                lanes[lane] = firsts[lane] << COUNT_SHIFT | position << POSITION_SHIFT
                is_needed = True
    return _join(lanes, firsts, end, stream, transitions, skips, records)


@inline
def _join(
    lanes: Longs1,
    firsts: Longs1,
    end: int,
    stream: Bytes1,
    transitions: Longs1,
    skips: Pairs1,
    records: Out[Codes1],
) -> int:
    """Take the true lane to the end: by leaps where it meets another, and else step by step."""
    true = lanes[0]
    other = 1
    cursor = firsts[other]
    while _position(true) <= end:
        count = true >> COUNT_SHIFT
        latest = int(records[count - 1]) >> BLOCK_SHIFT  # A position and a block of the MCU.
        if other < _LANES:
            stop = lanes[other] >> COUNT_SHIFT
            while cursor < stop and records[at(cursor)] >> BLOCK_SHIFT < latest:
                cursor += 1
            has_met = cursor < stop and count > 1 and records[cursor] >> BLOCK_SHIFT == latest
            if has_met:
                gained = records[cursor + 1 : stop]
                for index in range(gained.size):
                    records[at(count + index)] = gained[index]
                true = (count + gained.size) << COUNT_SHIFT | lanes[other] & _LOW_HALF
            if has_met or cursor == stop:
                other += 1
                cursor = firsts[min(other, _LANES - 1)]
                continue
        before = _position(true)
        true = _run_alone(true, stream, transitions, skips, records)
        if _position(true) == before:
            break
    true = _step(true, stream, transitions, skips, records)  # It may just have ended a block.
    count = (true >> COUNT_SHIFT) - 1
    while _position(records[count]) > end:
        count -= 1
    return int(count)


@inline
def _dc_difference(stream: Bytes1, position: int, differences: Shorts1, codes: Pairs1) -> int:
    """Where no DC code begins, one that takes any coefficient out of range."""
    difference = int(differences[at(peek_bits(stream, position, WINDOW))])
    if likely(difference != UNKNOWN):
        return difference
    length, size = read_code(codes, stream, position)
    if not length or size > LARGEST_DC_SIZE:
        return UNKNOWN
    return read_value(stream, position + length, size)


@inline
def _sum_differences(
    stream: Bytes1,
    records: Codes1,
    count: int,
    size: int,
    differences: Shorts1,
    codes: Pairs1,
    coefficient: int,
    dc: Out[Shorts1],
) -> None:
    """Fill in the first `count` of every `size` blocks, going on from a coefficient."""
    first = 0
    while first < dc.size:
        for slot in range(count):
            position = int(records[at(first + slot)]) >> POSITION_SHIFT
            coefficient += _dc_difference(stream, position, differences, codes)
            dc[at(first + slot)] = coefficient
        first += size


@kernel
def read_dc(
    stream: Bytes1,
    records: Out[Codes1],
    first_mcu: int,
    stop_mcu: int,
    interval: int,
    origin: int,
    layout: Longs2,
    differences: Shorts2,
    codes: Pairs2,
    ends: Out[Codes1],
    dc: Out[Shorts1],
) -> bool:
    """Add the MCUs that `find_blocks` found to the index; False if they break the format's rules.

    The stream begins at bit `origin` of the scan. `layout` has a row per component: its first block
    in the MCU, the stop, and its pair of Huffman tables. The caller checks that `records`, `ends`
    and `dc` hold the blocks of these MCUs.
    """
    size = layout[-1, 1]
    base = first_mcu * size
    new_ends = ends[base : stop_mcu * size + 1]
    for block in range(new_ends.size):
        new_ends[block] = origin + (records[block] >> POSITION_SHIFT)

    for restart in range(first_mcu // interval * interval, stop_mcu, interval):
        begin = max(restart, first_mcu) * size
        stop = min(restart + interval, stop_mcu) * size
        is_fresh = restart >= first_mcu
        if is_fresh and restart:
            previous_end = _position(records[begin - base])
            position = block_start(previous_end, True)
            # Padding of anything but ones has been taken for blocks.
            gap = position - previous_end
            if peek_bits(stream, previous_end, gap) != (1 << gap) - (1 << 16) + RESTART_BITS:
                return False
            records[begin - base] = position << POSITION_SHIFT
        for component in range(len(layout)):
            first, last, pair = layout[component, 0], layout[component, 1], layout[component, 2]
            before = 0 if is_fresh else int(dc[begin - size + last - 1])
            starts = records[begin - base + first :]
            values = dc[begin + first : stop]
            table = differences[pair]
            table_codes = codes[2 * pair]
            count = last - first
            if count == 1:  # The usual counts are spelt out, so that their loops unroll.
                _sum_differences(stream, starts, 1, size, table, table_codes, before, values)
            elif count == 2:
                _sum_differences(stream, starts, 2, size, table, table_codes, before, values)
            elif count == 4:
                _sum_differences(stream, starts, 4, size, table, table_codes, before, values)
            else:
                _sum_differences(stream, starts, count, size, table, table_codes, before, values)

    new_dc = dc[base : stop_mcu * size]
    are_in_range = True
    for block in range(new_dc.size):
        are_in_range &= bool(np.uint16(new_dc[block] + LARGEST_DC) < 2 * LARGEST_DC)
    return bool(are_in_range)
