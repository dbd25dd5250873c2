"""On an emulated ARM processor, which `.ci/arm` sets up."""

import os
import re
import zipfile

import numpy as np
import pytest

from lesionfast.methods.catalogue import METHOD_NAMES
from tests.helpers import jaccard
from tests.processors import masks_there_and_here, output

PYTHON = os.environ.get("LESIONFAST_ARM_PYTHON")
pytestmark = [pytest.mark.long, pytest.mark.skipif(not PYTHON, reason=".ci/arm runs these")]

#: A Raspberry Pi 4 has no dot products, and a Graviton 2 has them, like a Raspberry Pi 5.
FEATURES = {"cortex-a72": "+neon", "neoverse-n1": "+neon,+dotprod"}
MULTIPLY_ADDS = {"sdot": 16, "smull": 8, "smull2": 8, "smlal": 8, "smlal2": 8}
ASSEMBLY = """
import numba
from lesionfast_kernels.compiler import OPTIONS, load_numba
from lesionfast_kernels.convolution import run_layers
load_numba()
compiled = numba.njit(run_layers.signature, **OPTIONS)(run_layers.function)
print(*compiled.inspect_asm().values())
"""
FREEZE = """
import pathlib, sys
from lesionfast.deploy.wheel import freeze
print(freeze(pathlib.Path(sys.argv[1]), "native"))
"""


def on(processor):
    """LLVM asks Linux about the processor, and the emulator does not answer for it."""
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": FEATURES[processor]}
    return {"QEMU_CPU": processor, "PYTHONPATH": "", **target}


def assert_like_here(masks):
    descents = []
    for method, there, here in masks:
        assert here.any()
        print(method, np.count_nonzero(there != here), "of", here.sum(), "pixels differ")
        if method == "auto":
            np.testing.assert_array_equal(there, here)
        elif method == "snake-paper":
            descents.append(jaccard(there, here))
        else:  # Their floats round otherwise.
            assert jaccard(there, here) > 0.999, method
    # Rounding can lead it to another local minimum, as a flip can, so the same rule holds.
    assert not descents or np.mean(descents) >= 0.95


@pytest.mark.parametrize(("processor", "least"), [("cortex-a72", 3), ("neoverse-n1", 10)])
def test_multiply_adds_an_instruction_in_the_inner_loop(processor, least):
    assembly = output(PYTHON, ASSEMBLY, **on(processor))
    loops = re.findall(r"^(\.LBB\w+):\n((?:\t.*\n)*?\t\S+\t.*\1)$", assembly, re.M)
    names = (re.findall(r"^\t([a-z][\w.]*)", body, re.M) for _, body in loops)
    products, count = max((sum(MULTIPLY_ADDS.get(n, 0) for n in loop), len(loop)) for loop in names)
    print(f"\n{processor}: {products} multiply-adds in {count} instructions")
    assert products / count >= least


def test_every_method_in_the_frozen_wheel(tmp_path):
    compiler, linker = "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"
    tools = {"CC": compiler, "CXX": linker, "CFLAGS": "-O2", "CXXFLAGS": "-O2"}
    tools |= {"LDSHARED": f"{compiler} -shared", "LDCXXSHARED": f"{linker} -shared"}
    wheel = output(PYTHON, FREEZE, tmp_path, **on("neoverse-n1"), **tools)
    assert wheel.endswith("linux_aarch64.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    frozen = on("neoverse-n1") | {"PYTHONPATH": str(tmp_path / "site")}
    assert_like_here(masks_there_and_here(PYTHON, METHOD_NAMES, tmp_path, **frozen))

    code = "import sys, numpy, lesionfast; lesionfast.segment(numpy.eye(9)); print(*sys.modules)"
    assert "numba" not in output(PYTHON, code, **frozen).split()
    with pytest.raises(AssertionError, match="this processor lacks ASIMDDP"):
        output(PYTHON, code, **frozen | {"QEMU_CPU": "cortex-a72"})


def test_a_method_compiled_on_first_use(method, tmp_path):
    assert_like_here(masks_there_and_here(PYTHON, [method], tmp_path, **on("cortex-a72")))
