"""What this process runs on, and what it has loaded."""

import contextlib
import platform
import re
import sys
from pathlib import Path

from lesionfast_kernels.compiler import KERNELS


def processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        return str(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0])
    return platform.processor() or platform.machine()


def loaded_code() -> int:
    """Grows whenever a module is imported or a kernel is compiled."""
    return len(sys.modules) + sum(kernel.is_loaded for kernel in KERNELS)
