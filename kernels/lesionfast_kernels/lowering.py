"""The LLVM code of `intrinsics`. It is generic, and builds for any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from lesionfast_kernels.intrinsics import LANES, PIXEL_LANES
from lesionfast_kernels.numba_internals import cgutils

_INT = ir.IntType(32)


class VectorValue(types.Type):  # type: ignore[misc]
    """Numba's type for a value that lives in vector registers."""

    def __init__(self, name: str, layout: Any) -> None:
        super().__init__(name)
        self.layout = layout


@register_model(VectorValue)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: VectorValue) -> None:
        super().__init__(manager, numba_type, numba_type.layout)


def pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def splat(builder: Any, value: Any, count: int = LANES) -> Any:
    """A value in each place of a vector."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)([0] * count))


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


def mean_pixel(context: Any, sums: Any, index: Any, stride: Any, weights: Any, area: Any) -> Any:
    double = ir.DoubleType()
    doubles, integers, levels = (
        ir.VectorType(element, PIXEL_LANES) for element in (double, _INT, ir.IntType(8))
    )

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sum_array, index, stride, weight_array, area = arguments
        factors = context.make_array(weights)(context, builder, weight_array)
        area = builder.sitofp(area, double)
        # The sums are exact. A quarter more keeps the rounded quotient off any whole number.
        start = builder.fadd(builder.fmul(area, double(0.5)), double(0.25))
        total = cgutils.alloca_once_value(builder, splat(builder, start, PIXEL_LANES))
        with cgutils.for_range(builder, factors.nitems) as loop:
            place = builder.add(index, builder.mul(loop.index, stride))
            pixel = builder.load(
                pointer(context, builder, sums, sum_array, place, integers), align=4
            )
            weight = splat(
                builder, builder.load(builder.gep(factors.data, [loop.index])), PIXEL_LANES
            )
            part = builder.fmul(builder.sitofp(pixel, doubles), weight, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), part, flags=["contract"]), total)
        scale = splat(builder, builder.fdiv(double(1), area), PIXEL_LANES)
        means = builder.fptosi(builder.fmul(builder.load(total), scale), integers)
        return builder.bitcast(builder.trunc(means, levels), _INT)

    return types.uint32(sums, types.intp, types.intp, weights, types.intp), generate
