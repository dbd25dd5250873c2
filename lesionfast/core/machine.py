"""What this process runs on, and the state of its kernels."""

import contextlib
import platform
import re
import sys
from pathlib import Path

from lesionfast_kernels import compiler, frozen

KERNEL_FOLDER = Path(compiler.__file__).parent
frozen_build, extensions = frozen.build, frozen.extensions_here


def processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        return str(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0])
    return platform.processor() or platform.machine()


def loaded_code() -> int:
    """Grows whenever a module is imported or a kernel is compiled."""
    return len(sys.modules) + sum(kernel.is_loaded for kernel in compiler.KERNELS)


def load_kernels() -> int:
    """Compile every kernel that is not in the cache, and count them all."""
    return len([kernel.compiled for kernel in compiler.all_kernels()])


def cache_state() -> tuple[int, int, list[Path]]:
    """How many kernels are cached for this processor, of how many, and where it looks."""
    from lesionfast_kernels import cache

    names = [kernel.name for kernel in compiler.all_kernels()]
    return sum(cache.find(name) is not None for name in names), len(names), cache.folders()
