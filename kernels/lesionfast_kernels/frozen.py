"""Kernels that were compiled ahead of time, and the processors that they are compiled for."""

import contextlib
import errno
import functools
import importlib
import json
import platform
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

MODULE = "_frozen"
DESCRIPTION = "_frozen.json"

#: The extensions that a build may use, by LLVM's name, with the name under which NumPy finds
#: each on the device. The few that older NumPy does not look for came with the one named.
EXTENSIONS = (
    {"sse3": "SSE3", "ssse3": "SSSE3", "sse4.1": "SSE41", "sse4.2": "SSE42", "popcnt": "POPCNT"}
    | {"avx": "AVX", "f16c": "F16C", "fma": "FMA3"}
    | dict.fromkeys(["avx2", "bmi", "bmi2", "lzcnt", "movbe"], "AVX2")
    | {
        f"avx512{part}": f"AVX512{part.upper()}"
        for part in ("f", "bw", "cd", "dq", "vl", "vnni", "vbmi", "vbmi2")
    }
    | {"avxvnni": "AVX_VNNI", "dotprod": "ASIMDDP"}
)


class Build(NamedTuple):
    processor: str
    #: What it needs, of the values of `EXTENSIONS`.
    extensions: list[str]
    numba_version: str


def extensions_here() -> list[str]:
    found = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
    found = found | {"AVX_VNNI": _has_avx_vnni()}
    return [name for name in dict.fromkeys(EXTENSIONS.values()) if found.get(name)]


def _has_avx_vnni() -> bool:
    """NumPy does not look for this one, so only builds on Linux use it."""
    if platform.machine() != "x86_64":
        return False
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return "avx_vnni" in next((line for line in lines if line.startswith("flags")), "").split()
    return False


@functools.cache
def build() -> Build | None:
    """None in an ordinary install."""
    description = Path(__file__).with_name(DESCRIPTION)
    return Build(**json.loads(description.read_text())) if description.exists() else None


@functools.cache
def load() -> ModuleType | None:
    """The module of compiled kernels, or None in an ordinary install."""
    needs = build()
    if needs is None:
        return None
    here = extensions_here()
    missing = [name for name in needs.extensions if name not in here]
    if missing:
        raise OSError(
            errno.ENOEXEC,
            f"this lesionfast was built for {needs.processor}, and this processor lacks "
            f"{', '.join(missing)}; build it with: lesionfast freeze --cpu portable",
        )
    return importlib.import_module(f"{__package__}.{MODULE}")
