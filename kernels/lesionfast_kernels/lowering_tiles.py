"""The LLVM code of the instructions in `tiles`."""

from typing import Any

from llvmlite import ir
from numba import types

from lesionfast_kernels.lowering import VectorValue, pointer
from lesionfast_kernels.lowering_dots import BYTE, DOT_PRODUCTS, INT, DotProduct, best_for, shuffle
from lesionfast_kernels.numba_internals import cgutils
from lesionfast_kernels.processors import target_features
from lesionfast_kernels.tiles import GROUP, QUAD, STEP, TOP

_SUMS = ir.VectorType(INT, GROUP)
_FLOATS = ir.VectorType(ir.FloatType(), GROUP)
_ACTIVATIONS = ir.VectorType(BYTE, GROUP)
_lanes = VectorValue("channels", _SUMS)


def _dot_product() -> DotProduct:
    return DOT_PRODUCTS[best_for(target_features())]


def _split(builder: Any, sums: Any, lanes: int) -> list[Any]:
    """The registers that hold a group's sums."""
    return [shuffle(builder, range(first, first + lanes), sums) for first in range(0, GROUP, lanes)]


def _joined(builder: Any, registers: list[Any]) -> Any:
    while len(registers) > 1:
        both = range(2 * registers[0].type.count)
        pairs = zip(registers[::2], registers[1::2], strict=True)
        registers = [shuffle(builder, both, *pair) for pair in pairs]
    return registers[0]


def _scaled(builder: Any, sums: Any, scales: Any) -> Any:
    """One rounded product, which is the same on every processor."""
    return builder.fmul(builder.sitofp(sums, _FLOATS), builder.bitcast(scales, _FLOATS))


def load_lanes(context: Any, words: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index = arguments
        return builder.load(pointer(context, builder, words, array, index, _SUMS), align=4)

    return _lanes(words, types.intp), generate


def new_tile(context: Any, lanes: Any) -> Any:
    pixels = _dot_product().pixels

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [arguments[0]] * pixels)

    return types.UniTuple(_lanes, pixels)(_lanes), generate


def add_products(
    context: Any, tile: Any, weights: Any, index: Any, maps: Any, windows: Any, offset: Any
) -> Any:
    way = _dot_product()
    register_bytes = QUAD * way.lanes

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old_tile, weight_array, first_weight, map_array, window_array, offset = arguments
        whole = offset.type

        def weights_at(place: int) -> Any:
            vector = ir.VectorType(BYTE, register_bytes)
            start = builder.add(first_weight, whole(place))
            return builder.load(
                pointer(context, builder, weights, weight_array, start, vector), align=1
            )

        def activations_of(pixel: int, place: int) -> Any:
            entry = pointer(context, builder, windows, window_array, whole(pixel), INT)
            window = builder.zext(builder.load(entry), whole)
            start = builder.add(builder.add(window, offset), whole(place))
            vector = ir.VectorType(BYTE, QUAD * way.quads)
            return builder.load(pointer(context, builder, maps, map_array, start, vector), align=1)

        pixels = [
            _split(builder, sums, way.lanes) for sums in cgutils.unpack_tuple(builder, old_tile)
        ]
        for quad in range(STEP // QUAD):
            places = range(quad * QUAD * GROUP, (quad + 1) * QUAD * GROUP, register_bytes)
            factors = [weights_at(place) for place in places]
            chosen = quad % way.quads
            for pixel, registers in enumerate(pixels):
                activations = activations_of(pixel, QUAD * (quad - chosen))
                for part, factor in enumerate(factors):
                    registers[part] = way.add(builder, registers[part], factor, activations, chosen)
        return cgutils.pack_array(builder, [_joined(builder, registers) for registers in pixels])

    return tile(tile, weights, types.intp, maps, windows, types.intp), generate


def add_activations(context: Any, sums: Any, factors: Any, maps: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, factors, array, index = arguments
        values = builder.load(pointer(context, builder, maps, array, index, _ACTIVATIONS), align=1)
        return builder.add(sums, builder.mul(factors, builder.zext(values, _SUMS)))

    return _lanes(_lanes, _lanes, maps, types.intp), generate


def store_activations(context: Any, sums: Any, scales: Any, maps: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, scales, array, index = arguments
        values = builder.fptosi(_scaled(builder, sums, scales), _SUMS)
        for beyond, bound in (("<", 0), (">", TOP)):
            limit = _SUMS([bound] * GROUP)
            values = builder.select(builder.icmp_signed(beyond, values, limit), limit, values)
        place = pointer(context, builder, maps, array, index, _ACTIVATIONS)
        builder.store(builder.trunc(values, _ACTIVATIONS), place, align=1)
        return context.get_dummy_value()

    return types.none(_lanes, _lanes, maps, types.intp), generate


def store_floats(context: Any, sums: Any, scales: Any, floats: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, scales, array, index = arguments
        place = pointer(context, builder, floats, array, index, _FLOATS)
        builder.store(_scaled(builder, sums, scales), place, align=4)
        return context.get_dummy_value()

    return types.none(_lanes, _lanes, floats, types.intp), generate
