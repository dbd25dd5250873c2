"""Machine instructions that plain Python cannot ask for. They work inside kernels only."""

from collections.abc import Callable
from typing import Any

from lesionfast_kernels.compiler import instruction

#: ``choose(condition, if_true, if_false)`` never becomes a branch, for conditions like coin tosses.
choose: Callable[[Any, Any, Any], Any] = instruction("choose")
#: ``four_bytes(array, index)`` reads four bytes as one word, the first of them lowest.
four_bytes: Callable[[Any, int], int] = instruction("four_bytes")
#: ``prefetch(array, index)`` starts to load an element that is needed soon. Any index is safe.
prefetch: Callable[[Any, int], None] = instruction("prefetch")
#: The channels that `mean_pixel` takes at once.
PIXEL_LANES = 4
#: ``mean_pixel(sums, index, stride, weights, area)`` adds up weighted pixels of 32-bit sums, which
#: lie `stride` apart. It divides by the area, rounds halves up, and gives the channels as the bytes
#: of one word, the first of them lowest.
mean_pixel: Callable[[Any, int, int, Any, int], int] = instruction("mean_pixel")

# No loop makes the auto-vectoriser hold the FFT's values in registers, so it spells them out as
# phasors: this many complex numbers, which take +, - and *.
LANES = 16
_PHASORS = "lowering_phasors"
#: ``read_phasors(floats, real, imaginary)``, from the indices of their first parts.
read_phasors: Callable[[Any, int, int], Any] = instruction("read_phasors", _PHASORS)
#: ``write_phasors(floats, index, phasors)``: the real parts, and right after them the imaginary.
write_phasors: Callable[[Any, int, Any], None] = instruction("write_phasors", _PHASORS)
times_i: Callable[[Any], Any] = instruction("times_i", _PHASORS)
modulus: Callable[[Any], Any] = instruction("modulus", _PHASORS)
#: ``transpose(source, starts, shift, target, index, stride)``: a square of floats, whose rows begin
#: at the first `starts` plus `shift`.
transpose: Callable[[Any, Any, int, Any, int, int], None] = instruction("transpose", _PHASORS)

# Along a row of a reconstruction, each pixel waits for the last, which only a prefix scan avoids.
_Raise = Callable[[Any, Any, int, int, Any], tuple[Any, int]]
#: ``raise_rightwards(marker, mask, index, source, carry)`` raises `LANES` integers of the marker,
#: up to the mask: each to the three round its like from `source` on, and to its left neighbour,
#: which for the first is `carry`. It gives the last one, and how many rose.
raise_rightwards: _Raise = instruction("raise_rightwards", "lowering_levels")
#: The same from the last of them to the first.
raise_leftwards: _Raise = instruction("raise_leftwards", "lowering_levels")

# Streams of bytes, with the first bit of each byte highest, as in a JPEG.
_BYTES = "lowering_bytes"
#: How many bytes `copy_until_ff` takes at once.
STRIDE = 64
#: ``peek_bits(stream, position, count)``: from 1 to 57 bits, from a bit position on. It reads the
#: eight bytes from that position's byte.
peek_bits: Callable[[Any, int, int], int] = instruction("peek_bits", _BYTES)
#: ``store_big_endian(stream, index, word)`` writes eight bytes, the highest first.
store_big_endian: Callable[[Any, int, int], None] = instruction("store_big_endian", _BYTES)
#: ``copy_until_ff(source, start, target, place)`` copies `STRIDE` bytes, and gives the number
#: that come before the first 0xFF among them, or `STRIDE`.
copy_until_ff: Callable[[Any, int, Any, int], int] = instruction("copy_until_ff", _BYTES)
#: ``count_ones(word)``: how many of 64 bits are set.
count_ones: Callable[[int], int] = instruction("count_ones", _BYTES)
#: ``likely(condition)`` is the condition. The code for when it is false is kept out of the way.
likely: Callable[[Any], bool] = instruction("likely", _BYTES)
