"""`auto` gives the same masks whichever of this processor's instructions it is compiled for."""

import sys

import numpy as np
import pytest

from lesionfast.core import machine
from tests.processors import masks_there_and_here, output

pytestmark = pytest.mark.long

#: By the name of a way to multiply: the extension that it needs, and a target that has no better.
TARGETS = {
    "AVX-512 VNNI": ("AVX512VNNI", "x86-64-v4", "+avx512vnni"),
    "AVX-VNNI": ("AVX_VNNI", "x86-64-v3", "+avxvnni"),
    "AVX-512": ("AVX512BW", "x86-64-v4", ""),
    "AVX2": ("AVX2", "x86-64-v3", ""),
    "SSSE3": ("SSE42", "x86-64-v2", ""),
    "portable": ("SSE3", "x86-64", ""),
}
CHOSEN = """
from lesionfast_kernels import lowering_dots, processors
print(lowering_dots.best_for(processors.target_features()))
"""


@pytest.mark.parametrize("way", TARGETS)
def test_the_masks_are_the_same_in_every_pixel(way, tmp_path):
    extension, processor, features = TARGETS[way]
    if extension not in machine.extensions():
        pytest.skip(f"this processor lacks {extension}")
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    assert output(sys.executable, CHOSEN, **target) == way
    for _, there, here in masks_there_and_here(sys.executable, ["auto"], tmp_path, **target):
        assert here.any()
        np.testing.assert_array_equal(there, here)
