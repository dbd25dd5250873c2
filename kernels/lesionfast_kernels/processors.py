"""The processor that kernels are being compiled for, which need not be this one."""

from lesionfast_kernels.compiler import load_numba

_V2 = ["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"]
_V3 = [*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"]
_V4 = [*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]
#: The levels of x86-64, with their features by LLVM's names.
X86_LEVELS = {"x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}


def target_features() -> set[str]:
    """The features that Numba may use: those of a level that it was given, and those it lists."""
    system, processor, listed = load_numba().target_processor()
    switches = listed.split(",")
    enabled = {switch[1:] for switch in switches if switch.startswith("+")}
    if system.startswith(("aarch64", "arm64")):
        enabled.add("neon")  # It is part of the architecture.
    disabled = {switch[1:] for switch in switches if switch.startswith("-")}
    return enabled.union(X86_LEVELS.get(processor, ())) - disabled
