"""Machine instructions that plain Python cannot ask for. They work inside kernels only."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _choose(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        selection = builder.select(*arguments)
        selection.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selection

    common = context.unify_types(if_true, if_false)
    return common(types.boolean, common, common), generate


def _four_bytes(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(32).as_pointer()), align=1)

    return types.uint32(array, types.intp), generate


def _prefetch(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        options = [ir.IntType(32)(value) for value in (1, 3, 1)]  # To write, keep close, data.
        operands = [builder.bitcast(address, cgutils.voidptr_t), *options]
        shape = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0"), operands
        )
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


#: ``choose(condition, if_true, if_false)`` never becomes a branch, for conditions like coin tosses.
choose = cast(Callable[[Any, Any, Any], Any], intrinsic(_choose))
#: ``four_bytes(array, index)`` reads four bytes as one word, the first of them lowest.
four_bytes = cast(Callable[[Any, int], int], intrinsic(_four_bytes))
#: ``prefetch(array, index)`` starts to load an element that is needed soon. Any index is safe.
prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
