"""The LLVM code of each processor's best way to multiply bytes and add them four at a time.

Each function takes a register of 32-bit sums, a register with four weights for each sum, and some
quads of a pixel's activations, of which it uses one. It returns the new sums.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from llvmlite import ir

from lesionfast_kernels.tiles import QUAD

BYTE = ir.IntType(8)
SHORT = ir.IntType(16)
INT = ir.IntType(32)
LONG = ir.IntType(64)


def shuffle(builder: Any, indices: Collection[int], first: Any, second: Any = None) -> Any:
    """The elements at these indices, of one vector or of two end to end."""
    order = ir.VectorType(INT, len(indices))(list(indices))
    return builder.shuffle_vector(first, first if second is None else second, order)


def viewed(builder: Any, vector: Any, element: Any) -> Any:
    """The same bits, as a vector of other integers."""
    bits = vector.type.count * vector.type.element.width
    return builder.bitcast(vector, ir.VectorType(element, bits // element.width))


def _repeated(builder: Any, activations: Any, element: Any, index: int, count: int) -> Any:
    """One element of the activations in every place of a register of bytes."""
    copies = shuffle(builder, [index] * count, viewed(builder, activations, element))
    return viewed(builder, copies, BYTE)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    function = builder.module.globals.get(name)
    if function is None:
        shape = ir.FunctionType(result, [operand.type for operand in operands])
        function = ir.Function(builder.module, shape, name)
    return builder.call(function, operands)


def _vnni(builder: Any, sums: Any, weights: Any, activations: Any, quad: int) -> Any:
    """One `vpdpbusd`, which LLVM encodes for AVX-512 VNNI or for AVX-VNNI."""
    lanes = sums.type.count
    factors = _repeated(builder, activations, INT, quad, lanes), weights
    words = [viewed(builder, factor, INT) for factor in factors]
    return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", sums.type, sums, *words)


def _paired_vnni(builder: Any, sums: Any, weights: Any, activations: Any, quad: int) -> Any:
    """The same on two quads at once, for which each channel has two sums side by side."""
    lanes = sums.type.count
    values = viewed(builder, _repeated(builder, activations, LONG, 0, lanes // 2), INT)
    return _call(
        builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", sums.type, sums, values, weights
    )


#: By the number of sums in a register: `pmaddubsw` and `pmaddwd`.
_X86_PAIRS = {
    4: ("ssse3.pmadd.ub.sw.128", "sse2.pmadd.wd"),
    8: ("avx2.pmadd.ub.sw", "avx2.pmadd.wd"),
    16: ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512"),
}


def _x86_pairs(builder: Any, sums: Any, weights: Any, activations: Any, quad: int) -> Any:
    """Add the products in pairs on 16 bits, and those in pairs on 32."""
    lanes = sums.type.count
    of_bytes, of_shorts = _X86_PAIRS[lanes]
    shorts = ir.VectorType(SHORT, 2 * lanes)
    values = _repeated(builder, activations, INT, quad, lanes)
    pairs = _call(builder, f"llvm.x86.{of_bytes}", shorts, values, weights)
    quads = _call(builder, f"llvm.x86.{of_shorts}", sums.type, pairs, shorts([1] * shorts.count))
    return builder.add(sums, quads)


def _neon_dot(builder: Any, sums: Any, weights: Any, activations: Any, quad: int) -> Any:
    """One `sdot`."""
    values = _repeated(builder, activations, INT, quad, sums.type.count)
    return _call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, weights, values)


def _pairs_of_products(builder: Any, weights: Any, activations: Any, quad: int) -> Any:
    """Two 16-bit sums for each channel. On NEON they take an `smull` and an `smlal`."""
    lanes = weights.type.count // QUAD
    shorts = ir.VectorType(SHORT, 2 * lanes)
    weight_pairs = viewed(builder, weights, SHORT)
    products = []
    for half in range(QUAD // 2):
        own_weights = shuffle(builder, range(half, 2 * lanes, 2), weight_pairs)
        values = _repeated(builder, activations, SHORT, 2 * quad + half, lanes)
        factors = viewed(builder, own_weights, BYTE), values
        products.append(builder.mul(*(builder.sext(factor, shorts) for factor in factors)))
    return builder.add(*products)


def _neon_pairs(builder: Any, sums: Any, weights: Any, activations: Any, quad: int) -> Any:
    """One `sadalp` adds those pairs to the sums."""
    pairs = _pairs_of_products(builder, weights, activations, quad)
    return builder.add(
        sums, _call(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", sums.type, pairs)
    )


def _portable(builder: Any, sums: Any, weights: Any, activations: Any, quad: int) -> Any:
    """Plain LLVM, for any other processor."""
    pairs = _pairs_of_products(builder, weights, activations, quad)
    for first in (0, 1):
        terms = shuffle(builder, range(first, pairs.type.count, 2), pairs)
        sums = builder.add(sums, builder.sext(terms, sums.type))
    return sums


class DotProduct(NamedTuple):
    """A way to add products, and the tile that suits it."""

    #: The processor's features that it needs, by LLVM's names.
    needs: set[str]
    add: Callable[[Any, Any, Any, Any, int], Any]
    #: The sums in one register.
    lanes: int
    #: The pixels of a tile: enough to keep the multipliers busy, and few enough for the registers.
    pixels: int
    #: The quads that one load brings. x86 repeats a quad as it loads it, and NEON as it multiplies.
    quads: int = 1

    @property
    def is_paired(self) -> bool:
        """With a whole group in one register, a load for each product would set the pace."""
        return self.add is _paired_vnni


#: The quickest first.
DOT_PRODUCTS = {
    "AVX-512 VNNI": DotProduct({"avx512vnni", "avx512bw"}, _paired_vnni, 16, pixels=6, quads=2),
    "AVX-VNNI": DotProduct({"avxvnni", "avx2"}, _vnni, lanes=8, pixels=6),
    "AVX-512": DotProduct({"avx512bw"}, _x86_pairs, lanes=16, pixels=6),
    "AVX2": DotProduct({"avx2"}, _x86_pairs, lanes=8, pixels=4),
    "SSSE3": DotProduct({"ssse3"}, _x86_pairs, lanes=4, pixels=2),
    "NEON with dot products": DotProduct({"dotprod"}, _neon_dot, lanes=4, pixels=4, quads=2),
    "NEON": DotProduct({"neon"}, _neon_pairs, lanes=4, pixels=3, quads=2),
    "portable": DotProduct(set(), _portable, lanes=4, pixels=2, quads=2),
}


def best_for(features: set[str]) -> str:
    """The name of the quickest way on a processor with these features."""
    return next(name for name, way in DOT_PRODUCTS.items() if way.needs <= features)
