"""The LLVM code of the instructions in `tiles`."""

from typing import Any

from llvmlite import ir
from numba import types

from lesionfast_kernels.lowering import VectorValue, pointer
from lesionfast_kernels.lowering_dots import (
    BYTE,
    DOT_PRODUCTS,
    INT,
    DotProduct,
    best_for,
    shuffle,
    viewed,
)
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


class _Sums:
    """Generates the loop that adds a tile's products, step by step, with its sums in registers."""

    def __init__(self, builder: Any, way: DotProduct, biases: Any) -> None:
        self.builder = builder
        self.way = way
        first = _split(builder, biases, way.lanes)
        if way.is_paired:
            first = _interleaved(builder, first[0], first[0].type(None))
        self.pixels = [
            [cgutils.alloca_once_value(builder, register) for register in first]
            for _ in range(way.pixels)
        ]

    def add_step(self, weights: Any, windows: list[Any]) -> None:
        """From the addresses of a step's weights, and of each pixel's activations."""
        size = QUAD * self.way.lanes
        places = range(0, STEP * GROUP, size)
        factors = [_load_bytes(self.builder, weights, place, size) for place in places]
        if self.way.is_paired:
            words = (viewed(self.builder, factor, INT) for factor in factors)
            self._add(_interleaved(self.builder, *words), windows, 0)
        else:
            half = len(factors) // 2
            self._add(factors[:half], windows, 0)
            self._add(factors[half:], windows, 1)

    def _add(self, factors: list[Any], windows: list[Any], quad: int) -> None:
        builder = self.builder
        loaded, chosen = divmod(quad, self.way.quads)
        for window, registers in zip(windows, self.pixels, strict=True):
            values = _load_bytes(builder, window, QUAD * loaded, QUAD * self.way.quads)
            for register, factor in zip(registers, factors, strict=True):
                sums = self.way.add(builder, builder.load(register), factor, values, chosen)
                builder.store(sums, register)

    def totals(self) -> list[Any]:
        """Each pixel's lanes."""
        combine = _pair_sums if self.way.is_paired else _joined
        return [
            combine(self.builder, [self.builder.load(register) for register in registers])
            for registers in self.pixels
        ]


def _load_bytes(builder: Any, address: Any, offset: int, count: int) -> Any:
    vector = ir.VectorType(BYTE, count)
    start = builder.gep(address, [INT(offset)])
    return builder.load(builder.bitcast(start, vector.as_pointer()), align=1)


#: The channels of the two paired registers. This order needs only the quickest of x86's shuffles.
_PAIRED = [[channel for channel in range(GROUP) if channel // 2 % 2 == half] for half in (0, 1)]


def _interleaved(builder: Any, first: Any, second: Any) -> list[Any]:
    """Two registers in which each channel's two words lie side by side."""
    orders = ([at for channel in half for at in (channel, GROUP + channel)] for half in _PAIRED)
    return [shuffle(builder, order, first, second) for order in orders]


def _pair_sums(builder: Any, registers: list[Any]) -> Any:
    """The sum of each channel's two words in `_interleaved` registers."""
    places = [2 * (_PAIRED[0] + _PAIRED[1]).index(channel) for channel in range(GROUP)]
    words = (shuffle(builder, [place + word for place in places], *registers) for word in (0, 1))
    return builder.add(*words)


def convolve(context: Any, biases: Any, weights: Any, maps: Any, windows: Any, steps: Any) -> Any:
    way = _dot_product()

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        weight_array, map_array, window_array, step_array = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[1:], arguments[1:], strict=True)
        )
        whole = step_array.nitems.type

        def entry(table: Any, index: Any) -> Any:
            return builder.zext(builder.load(builder.gep(table.data, [index])), whole)

        starts = [entry(window_array, whole(pixel)) for pixel in range(way.pixels)]
        corners = [builder.gep(map_array.data, [start]) for start in starts]
        sums = _Sums(builder, way, arguments[0])
        with cgutils.for_range(builder, step_array.nitems) as loop:
            offset = entry(step_array, loop.index)
            first_weight = builder.mul(loop.index, whole(STEP * GROUP))
            sums.add_step(
                builder.gep(weight_array.data, [first_weight]),
                [builder.gep(corner, [offset]) for corner in corners],
            )
        return cgutils.pack_array(builder, sums.totals())

    return types.UniTuple(_lanes, way.pixels)(_lanes, weights, maps, windows, steps), generate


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
