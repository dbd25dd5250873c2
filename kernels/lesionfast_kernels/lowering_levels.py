"""The LLVM code of `intrinsics.raise_rightwards` and `raise_leftwards`."""

import functools
from typing import Any

from llvmlite import ir
from numba import types

from lesionfast_kernels.intrinsics import LANES
from lesionfast_kernels.lowering import pointer, splat

_INT = ir.IntType(32)


def raise_rightwards(
    context: Any, marker: Any, mask: Any, index: Any, source: Any, carry: Any
) -> Any:
    return _signature(marker, mask), functools.partial(_generate, 1)


def raise_leftwards(
    context: Any, marker: Any, mask: Any, index: Any, source: Any, carry: Any
) -> Any:
    return _signature(marker, mask), functools.partial(_generate, -1)


def _signature(marker: Any, mask: Any) -> Any:
    results = types.Tuple([marker.dtype, types.int64])
    return results(marker, mask, types.intp, types.intp, marker.dtype)


def _generate(way: int, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index, source, carry = arguments[2:]
    vector = ir.VectorType(carry.type, LANES)

    def place(array: int, start: Any, shift: int = 0) -> Any:
        start = builder.add(start, start.type(shift))
        return pointer(context, builder, signature.args[array], arguments[array], start, vector)

    def higher(one: Any, other: Any) -> Any:
        return builder.select(builder.icmp_signed(">", one, other), one, other)

    def lower(one: Any, other: Any) -> Any:
        return builder.select(builder.icmp_signed("<", one, other), one, other)

    def from_behind(values: Any, steps: int) -> Any:
        lanes = [min(max(lane - way * steps, 0), LANES - 1) for lane in range(LANES)]
        return builder.shuffle_vector(values, values, ir.VectorType(_INT, LANES)(lanes))

    old, ceilings = (builder.load(place(array, index), align=4) for array in (0, 1))
    sources = (builder.load(place(0, source, shift), align=4) for shift in (-1, 0, 1))
    levels = lower(functools.reduce(higher, sources, old), ceilings)

    # A prefix scan. Each ceiling becomes the lowest on the way from the first lane to its own.
    for steps in (1 << power for power in range(LANES.bit_length() - 1)):
        levels = higher(levels, lower(from_behind(levels, steps), ceilings))
        ceilings = lower(ceilings, from_behind(ceilings, steps))

    # The next call waits for the carry, so that skips the vector's last step.
    last = _INT(LANES - 1 if way > 0 else 0)
    last_level, last_ceiling = (builder.extract_element(each, last) for each in (levels, ceilings))
    next_carry = higher(last_level, lower(carry, last_ceiling))
    levels = higher(levels, lower(splat(builder, carry), ceilings))
    builder.store(levels, place(0, index), align=4)

    rose = builder.bitcast(builder.icmp_signed(">", levels, old), ir.IntType(LANES))
    count = builder.ctpop(builder.zext(rose, ir.IntType(64)))
    return context.make_tuple(builder, signature.return_type, [next_carry, count])
