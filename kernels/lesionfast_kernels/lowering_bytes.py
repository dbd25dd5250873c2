"""The LLVM code of the `intrinsics` on streams of bytes and bits.

Unlike the other intrinsics, these honour NUMBA_BOUNDSCHECK, since they read the bytes of files.
"""

from typing import Any

from llvmlite import ir
from numba import types

from lesionfast_kernels.intrinsics import STRIDE
from lesionfast_kernels.lowering import pointer
from lesionfast_kernels.numba_internals import cgutils

_BYTE = ir.IntType(8)
_WORD = ir.IntType(64)


def _address(
    context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any, size: int
) -> Any:
    """A pointer to `size` bytes of a byte array."""
    if context.enable_boundscheck:
        length = context.make_array(kind)(context, builder, array).nitems
        for byte in (index, builder.add(index, _WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, byte, length)
    return pointer(context, builder, kind, array, index, to)


def peek_bits(context: Any, stream: Any, position: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, position, count = arguments
        byte = builder.lshr(position, _WORD(3))
        address = _address(context, builder, stream, array, byte, _WORD, 8)
        word = builder.bswap(builder.load(address, align=1))
        aligned = builder.shl(word, builder.and_(position, _WORD(7)))
        return builder.lshr(aligned, builder.sub(_WORD(64), count))

    return types.int64(stream, types.int64, types.int64), generate


def store_big_endian(context: Any, stream: Any, index: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index, word = arguments
        address = _address(context, builder, stream, array, index, _WORD, 8)
        builder.store(builder.bswap(word), address, align=1)
        return context.get_dummy_value()

    return types.none(stream, types.int64, types.int64), generate


def copy_until_ff(context: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_BYTE, STRIDE)
        read_from, read_at, write_to, write_at = arguments
        origin = _address(context, builder, source, read_from, read_at, vector, STRIDE)
        destination = _address(context, builder, target, write_to, write_at, vector, STRIDE)
        values = builder.load(origin, align=1)
        builder.store(values, destination, align=1)
        matches = builder.icmp_unsigned("==", values, vector([_BYTE(-1)] * STRIDE))
        return builder.cttz(builder.bitcast(matches, _WORD), cgutils.false_bit)

    return types.int64(source, types.int64, target, types.int64), generate


def count_ones(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


def likely(context: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        shape = ir.FunctionType(bit, [bit, bit])
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], shape)
        return builder.call(expect, [arguments[0], bit(1)])

    return types.boolean(types.boolean), generate
