"""Every use of a name that Numba does not promise to keep. Check these when its version changes.

`pyproject.toml` declares the versions that they are tested with. Importing this module loads Numba.
"""

import pickle
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

import numba
from numba.core import caching, compiler, serialize
from numba.core import cgutils as cgutils  # For the code generators, in `lowering*`.
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs


class Store(Protocol):
    """Where one kernel's machine code is kept between processes."""

    def load(self) -> bytes | None: ...

    def save(self, data: bytes) -> None: ...


class _StoreCache(caching.NullCache):  # type: ignore[misc]
    """What a dispatcher asks before and after it compiles."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def load_overload(self, signature: Any, context: Any) -> Any:
        data = self._store.load()
        if data is None:
            return None
        rtsys.initialize(context)  # Numba would set up its whole compiler, which takes longer.
        return compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._store.save(serialize.dumps(compiled._reduce()))


def compile_kernel(
    function: Callable[..., Any], signature: Any, options: dict[str, Any], store: Store
) -> Any:
    """A dispatcher for this one signature, loaded from the store, or compiled and saved there."""
    with global_compiler_lock:  # Of threads that arrive together, one compiles and the rest load.
        dispatcher = numba.njit(**options, no_cfunc_wrapper=True)(function)
        dispatcher._cache = _StoreCache(store)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher


def inlined(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A dispatcher that only kernels can call, and that counts no references."""
    no_wrappers = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(**options, **no_wrappers, forceinline=True, _nrt=False)(function)


def type_of(value: Any) -> Any:
    """The Numba type of a dispatcher or an intrinsic that may only just have been made."""
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(value)


def target_processor() -> Any:
    """The system, the processor and the features that code is compiled for."""
    return cpu_target.target_context.codegen().magic_tuple()


def user_cache_folder(application: str) -> Path:
    return Path(AppDirs(application, appauthor=False).user_cache_dir)


def build_extension(
    module: Path,
    exports: Iterable[tuple[str, Any, Callable[..., Any]]],
    options: dict[str, Any],
    processor: str,
    features: str,
) -> None:
    """Compile functions, each with a name and a signature, into a module that needs no Numba.

    This is the only use of `numba.pycc`, which is pending deprecation.
    """
    from unittest import mock

    from numba import pycc
    from numba.core import codegen, cpu_options

    def flags() -> Any:
        chosen = compiler.Flags()
        chosen.release_gil = options["nogil"]
        chosen.error_model = options["error_model"]
        chosen.fastmath = cpu_options.FastMathOptions(options["fastmath"])
        return chosen

    extension = pycc.CC(module.name)
    extension.output_dir = str(module.parent)
    extension.target_cpu = processor
    # Without debugging symbols, the wheel is much smaller.
    extension._extra_cflags = {"linux": ["-g0"]}
    extension._extra_ldflags = {"linux": ["-s"]}
    for name, signature, function in exports:
        extension.export(name, signature)(function)
    with (  # pycc has no options for these.
        mock.patch("numba.pycc.compiler.Flags", flags),
        mock.patch.object(codegen.AOTCPUCodegen, "_customize_tm_features", return_value=features),
    ):
        extension.compile()
