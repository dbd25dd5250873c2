"""The LLVM code of `intrinsics`. It is generic, and builds for any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from lesionfast_kernels.intrinsics import LANES
from lesionfast_kernels.numba_internals import cgutils

_SHORT = ir.IntType(16)
_INT = ir.IntType(32)
_SUMS = ir.VectorType(_INT, LANES)


class VectorValue(types.Type):  # type: ignore[misc]
    """Numba's type for a value that lives in vector registers."""

    def __init__(self, name: str, layout: Any) -> None:
        super().__init__(name)
        self.layout = layout


@register_model(VectorValue)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: VectorValue) -> None:
        super().__init__(manager, numba_type, numba_type.layout)


_lanes = VectorValue("lanes", _SUMS)


def pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _shuffle(builder: Any, vector: Any, indices: Any) -> Any:
    return builder.shuffle_vector(vector, vector, _SUMS(list(indices)))


def splat(builder: Any, value: Any) -> Any:
    return _shuffle(
        builder,
        builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0)),
        [0] * LANES,
    )


def load(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            pointer(context, builder, array, arguments[0], arguments[1], _SUMS), align=4
        )

    return _lanes(array, types.intp), generate


def add_products(context: Any, sums: Any, weights: Any, values: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = builder.load(
            pointer(context, builder, values, arguments[2], arguments[3], _INT), align=2
        )
        factors = (
            builder.sext(
                builder.bitcast(vector, ir.VectorType(_SHORT, 2 * LANES)),
                ir.VectorType(_INT, 2 * LANES),
            )
            for vector in (splat(builder, pair), arguments[1])
        )
        products = builder.mul(*factors)
        even, odd = (_shuffle(builder, products, range(first, 2 * LANES, 2)) for first in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return _lanes(_lanes, _lanes, values, types.intp), generate


def finish(
    context: Any, sums: Any, scales: Any, values: Any, source: Any, target: Any, limits: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), LANES)
        shorts = ir.VectorType(_SHORT, LANES)
        addend, output = (
            pointer(context, builder, values, arguments[2], at, shorts) for at in arguments[3:5]
        )
        scaled = builder.fmul(
            builder.sitofp(arguments[0], floats), builder.bitcast(arguments[1], floats)
        )
        result = builder.add(
            builder.fptosi(scaled, _SUMS), builder.sext(builder.load(addend, align=2), _SUMS)
        )
        for bound, beyond in enumerate("<>"):
            limit = splat(builder, builder.trunc(builder.extract_value(arguments[5], bound), _INT))
            result = builder.select(builder.icmp_signed(beyond, result, limit), limit, result)
        builder.store(builder.trunc(result, shorts), output, align=2)
        return context.get_dummy_value()

    return types.none(
        _lanes, _lanes, values, types.intp, types.intp, types.UniTuple(types.int64, 2)
    ), generate


def choose(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        selection = builder.select(*arguments)
        selection.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selection

    common = context.unify_types(if_true, if_false)
    return common(types.boolean, common, common), generate


def four_bytes(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            pointer(context, builder, array, arguments[0], arguments[1], _INT), align=1
        )

    return types.uint32(array, types.intp), generate


def prefetch(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = pointer(context, builder, array, arguments[0], arguments[1], ir.IntType(8))
        options = [ir.IntType(32)(value) for value in (1, 3, 1)]  # To write, keep close, data.
        operands = [address, *options]
        shape = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0"), operands
        )
        return context.get_dummy_value()

    return types.none(array, types.intp), generate
