"""The machine instructions of convolution. They work inside kernels only.

No loop makes LLVM keep a block of sums in registers, or use the dot-product instructions, so these
spell it out. *Lanes* are one 32-bit number for each of `GROUP` output channels. A *tile* is a tuple
of lanes, one for each of several pixels: as many as this processor's registers hold.

Activations run from 0 to 127 and weights from -127 to 127. An activation is then the same number
signed or unsigned, and a sum of two products fits 16 bits, so every processor gives the exact sums.
"""

from collections.abc import Callable
from typing import Any

from lesionfast_kernels.compiler import instruction

#: The output channels that are computed together.
GROUP = 16
#: The inputs that one lane multiplies and adds at once.
QUAD = 4
#: The consecutive inputs that one step of `convolve` takes from each window.
STEP = 2 * QUAD
#: No processor's tile has more pixels.
LARGEST_TILE = 6
#: The greatest activation, and the greatest size of a weight.
TOP = 127

_LOWERING = "lowering_tiles"

#: ``load_lanes(words, index)`` reads `GROUP` integers or floats.
load_lanes: Callable[[Any, int], Any] = instruction("load_lanes", _LOWERING)

#: ``convolve(biases, weights, maps, windows, steps)`` is the tile of the first few windows. For
#: each step, it adds the products of `STEP` activations at ``maps[window + step]`` with the next
#: weights, which are ordered by quad, then channel, then input.
convolve: Callable[[Any, Any, Any, Any, Any], tuple[Any, ...]] = instruction("convolve", _LOWERING)

#: ``add_activations(sums, factors, maps, index)`` adds multiples of `GROUP` activations.
add_activations: Callable[[Any, Any, Any, int], Any] = instruction("add_activations", _LOWERING)

#: ``store_activations(sums, scales, maps, index)`` scales, clips to 0 and `TOP`, and rounds down.
store_activations: Callable[[Any, Any, Any, int], None] = instruction(
    "store_activations", _LOWERING
)

#: ``store_floats(sums, scales, floats, index)`` only scales.
store_floats: Callable[[Any, Any, Any, int], None] = instruction("store_floats", _LOWERING)
