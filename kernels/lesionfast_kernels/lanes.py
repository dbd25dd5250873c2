"""Sixteen 32-bit sums as one value, which LLVM keeps in vector registers.

Loops cannot make the auto-vectoriser hold a tile of sums in registers, so convolution spells it
out. The instructions are generic, and build for any processor.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16
_SHORT, _INT = ir.IntType(16), ir.IntType(32)
_SUMS = ir.VectorType(_INT, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _SUMS)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _shuffle(builder: Any, vector: Any, indices: Any) -> Any:
    return builder.shuffle_vector(vector, vector, _SUMS(list(indices)))


def _splat(builder: Any, value: Any) -> Any:
    return _shuffle(
        builder,
        builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0)),
        [0] * LANES,
    )


def _load(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _pointer(context, builder, array, arguments[0], arguments[1], _SUMS), align=4
        )

    return _lanes(array, types.intp), generate


def _add_products(context: Any, sums: Any, weights: Any, values: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = builder.load(
            _pointer(context, builder, values, arguments[2], arguments[3], _INT), align=2
        )
        factors = (
            builder.sext(
                builder.bitcast(vector, ir.VectorType(_SHORT, 2 * LANES)),
                ir.VectorType(_INT, 2 * LANES),
            )
            for vector in (_splat(builder, pair), arguments[1])
        )
        products = builder.mul(*factors)
        even, odd = (_shuffle(builder, products, range(first, 2 * LANES, 2)) for first in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return _lanes(_lanes, _lanes, values, types.intp), generate


def _finish(
    context: Any, sums: Any, scales: Any, values: Any, source: Any, target: Any, limits: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, shorts = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_SHORT, LANES)
        addend, output = (
            _pointer(context, builder, values, arguments[2], at, shorts) for at in arguments[3:5]
        )
        scaled = builder.fmul(
            builder.sitofp(arguments[0], floats), builder.bitcast(arguments[1], floats)
        )
        result = builder.add(
            builder.fptosi(scaled, _SUMS), builder.sext(builder.load(addend, align=2), _SUMS)
        )
        for bound, beyond in enumerate("<>"):
            limit = _splat(builder, builder.trunc(builder.extract_value(arguments[5], bound), _INT))
            result = builder.select(builder.icmp_signed(beyond, result, limit), limit, result)
        builder.store(builder.trunc(result, shorts), output, align=2)
        return context.get_dummy_value()

    return types.none(
        _lanes, _lanes, values, types.intp, types.intp, types.UniTuple(types.int64, 2)
    ), generate


#: ``load(words, index)``: sixteen 32-bit words.
load = cast(Callable[[Any, int], Any], intrinsic(_load))
#: ``add_products(sums, weights, values, index)``: each lane gains the dot product of its two 16-bit
#: weights with the two values at the index. On x86 that is one or two instructions.
add_products = cast(Callable[[Any, Any, Any, int], Any], intrinsic(_add_products))
#: ``finish(sums, scales, values, source, target, limits)``: scale by floats, truncate, add the
#: values at the source, clip, and store at the target.
finish = cast(Callable[[Any, Any, Any, int, int, tuple[int, int]], None], intrinsic(_finish))
