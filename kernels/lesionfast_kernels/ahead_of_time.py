"""The only use of numba.pycc, which is pending deprecation.

It sets Numba's target before Numba loads, so it needs a process of its own:
``python -m lesionfast_kernels.ahead_of_time FOLDER PROCESSOR``.
"""

import json
import os
import platform
import sys
from pathlib import Path
from typing import Any
from unittest import mock

from llvmlite import binding

from lesionfast_kernels import frozen
from lesionfast_kernels.compiler import OPTIONS, all_kernels

_V2 = ["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"]
_V3 = [*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"]
_V4 = [*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]
_LEVELS = {"x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}
_ALWAYS = ("64bit", "cmov", "cx8", "fxsr", "mmx", "sse", "sse2", "evex512")


def target(processor: str) -> tuple[str, list[str]]:
    """LLVM's name for a processor, and the extensions to use on it."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        if processor in _LEVELS:
            sys.exit(f"cannot build for {processor} on {platform.machine()}")
        return "generic", []
    if processor == "native":
        here = frozen.extensions_here()
        return binding.get_host_cpu_name(), [
            each for each, name in frozen.EXTENSIONS.items() if name in here
        ]
    processor = "x86-64-v2" if processor == "portable" else processor
    return processor, _LEVELS[processor]


def compile_module(folder: Path, processor: str) -> None:
    name, extensions = target(processor)
    # Whatever the device could not be checked for is turned off by name.
    known = [] if name == "generic" else binding.get_host_cpu_features()
    features = ",".join("-+"[each in extensions] + each for each in known if each not in _ALWAYS)
    os.environ.update(NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features, NUMBA_BOUNDSCHECK="0")

    import numba
    from numba import pycc
    from numba.core import codegen, compiler, cpu_options

    def flags() -> Any:
        chosen = compiler.Flags()
        chosen.release_gil, chosen.error_model = OPTIONS["nogil"], OPTIONS["error_model"]
        chosen.fastmath = cpu_options.FastMathOptions(OPTIONS["fastmath"])
        return chosen

    module = pycc.CC(frozen.MODULE)
    module.output_dir, module.target_cpu = str(folder), name
    module._extra_cflags, module._extra_ldflags = {"linux": ["-g0"]}, {"linux": ["-s"]}
    for kernel in all_kernels():
        module.export(kernel.name, kernel.signature)(kernel.function)
    with (  # pycc has no options for these.
        mock.patch("numba.pycc.compiler.Flags", flags),
        mock.patch.object(codegen.AOTCPUCodegen, "_customize_tm_features", return_value=features),
    ):
        module.compile()
    needs = list(dict.fromkeys(frozen.EXTENSIONS[each] for each in extensions))
    description = frozen.Build(name, needs, numba.__version__)
    (folder / frozen.DESCRIPTION).write_text(json.dumps(description._asdict()))


if __name__ == "__main__":
    compile_module(Path(sys.argv[1]), sys.argv[2])
