"""Compiling every kernel into one extension module, for the frozen wheel.

It sets Numba's target before Numba loads, so it needs a process of its own:
``python -m lesionfast_kernels.ahead_of_time FOLDER PROCESSOR``.
"""

import json
import os
import platform
import sys
from pathlib import Path

from llvmlite import binding

from lesionfast_kernels import frozen
from lesionfast_kernels.compiler import OPTIONS, all_kernels, load_numba
from lesionfast_kernels.processors import X86_LEVELS

_ALWAYS = ("64bit", "cmov", "cx8", "fxsr", "mmx", "sse", "sse2", "evex512")


def target(processor: str) -> tuple[str, list[str]]:
    """LLVM's name for a processor, and the extensions to use on it."""
    here = frozen.extensions_here()
    native = [each for each, name in frozen.EXTENSIONS.items() if name in here]
    if platform.machine().lower() not in ("x86_64", "amd64"):
        if processor in X86_LEVELS:
            sys.exit(f"cannot build for {processor} on {platform.machine()}")
        return "generic", native if processor == "native" else []
    if processor == "native":
        return binding.get_host_cpu_name(), native
    processor = "x86-64-v2" if processor == "portable" else processor
    return processor, X86_LEVELS[processor]


def compile_module(folder: Path, processor: str) -> None:
    name, extensions = target(processor)
    # Whatever the device could not be checked for is turned off by name.
    known = extensions if name == "generic" else binding.get_host_cpu_features()
    optional = [each for each in known if each not in _ALWAYS]
    features = ",".join(f"+{each}" if each in extensions else f"-{each}" for each in optional)
    os.environ.update(NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features, NUMBA_BOUNDSCHECK="0")

    import numba

    exports = [(kernel.name, kernel.signature, kernel.function) for kernel in all_kernels()]
    load_numba().build_extension(folder / frozen.MODULE, exports, OPTIONS, name, features)
    needs = list(dict.fromkeys(frozen.EXTENSIONS[each] for each in extensions))
    description = frozen.Build(name, needs, numba.__version__)
    (folder / frozen.DESCRIPTION).write_text(json.dumps(description._asdict()))


if __name__ == "__main__":
    compile_module(Path(sys.argv[1]), sys.argv[2])
