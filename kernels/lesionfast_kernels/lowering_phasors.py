"""The LLVM code of the complex vectors in `intrinsics`: their real parts, then their imaginary."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from lesionfast_kernels.intrinsics import LANES
from lesionfast_kernels.lowering import VectorValue, pointer, splat
from lesionfast_kernels.numba_internals import cgutils

_PART = ir.VectorType(ir.FloatType(), LANES)
_phasors = VectorValue("phasors", ir.ArrayType(_PART, 2))


def _parts(builder: Any, kind: Any, value: Any) -> list[Any]:
    """A scalar stands for itself in every lane. A real one has no second part."""
    if kind == types.float32:
        return [splat(builder, value)]
    parts = cgutils.unpack_tuple(builder, value, 2)
    return list(parts) if kind == _phasors else [splat(builder, part) for part in parts]


def _define(operation: Any, combine: Callable[..., list[Any]]) -> None:
    @intrinsic  # type: ignore[untyped-decorator]
    def apply(context: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            parts = _parts(builder, one, arguments[0]) + _parts(builder, other, arguments[1])
            return cgutils.pack_array(builder, combine(builder, *parts))

        return _phasors(one, other), generate

    @overload(operation, inline="always")
    def choose(one, other):  # type: ignore[no-untyped-def]
        return (lambda one, other: apply(one, other)) if one == _phasors else None


def _multiply(build: Any, a: Any, b: Any, c: Any, d: Any = None) -> list[Any]:
    real, imaginary = build.fmul(a, c), build.fmul(b, c)
    if d is None:
        return [real, imaginary]
    return [build.fsub(real, build.fmul(b, d)), build.fadd(imaginary, build.fmul(a, d))]


_define(operator.add, lambda build, a, b, c, d: [build.fadd(a, c), build.fadd(b, d)])
_define(operator.sub, lambda build, a, b, c, d: [build.fsub(a, c), build.fsub(b, d)])
_define(operator.mul, _multiply)


def times_i(context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, imaginary = _parts(builder, value, arguments[0])
        return cgutils.pack_array(builder, [builder.fneg(imaginary), real])

    return _phasors(value), generate


def modulus(context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        squares = [builder.fmul(part, part) for part in _parts(builder, value, arguments[0])]
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_PART, [_PART]), f"llvm.sqrt.v{LANES}f32"
        )
        return cgutils.pack_array(
            builder, [builder.call(root, [builder.fadd(*squares)]), _PART(None)]
        )

    return _phasors(value), generate


def read_phasors(context: Any, floats: Any, real: Any, imaginary: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = (
            pointer(context, builder, floats, arguments[0], at, _PART) for at in arguments[1:]
        )
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return _phasors(floats, types.intp, types.intp), generate


def write_phasors(context: Any, floats: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = pointer(context, builder, floats, arguments[0], arguments[1], _PART)
        for offset, part in enumerate(_parts(builder, value, arguments[2])):
            builder.store(part, cgutils.gep(builder, place, offset), align=4)
        return context.get_dummy_value()

    return types.none(floats, types.intp, value), generate


def transpose(
    context: Any, source: Any, starts: Any, shift: Any, target: Any, index: Any, stride: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = arguments[2].type
        rows = []
        for row in map(whole, range(LANES)):
            start = builder.load(pointer(context, builder, starts, arguments[1], row, whole))
            place = pointer(
                context, builder, source, arguments[0], builder.add(start, arguments[2]), _PART
            )
            rows.append(builder.load(place, align=4))
        half = LANES // 2
        orders = [
            ir.VectorType(ir.IntType(32), LANES)(
                [first + lane // 2 + lane % 2 * LANES for lane in range(LANES)]
            )
            for first in (0, half)
        ]
        for _ in range(half.bit_length()):  # Riffling the two halves, again and again, transposes.
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for row, values in enumerate(rows):
            at = builder.add(arguments[4], builder.mul(arguments[5], whole(row)))
            builder.store(
                values, pointer(context, builder, target, arguments[3], at, _PART), align=4
            )
        return context.get_dummy_value()

    return types.none(source, starts, types.intp, target, types.intp, types.intp), generate
