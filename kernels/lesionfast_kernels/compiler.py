"""The one place that configures Numba. Numba is imported only when a kernel first runs."""

import errno
import functools
import importlib
import typing
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

from lesionfast_kernels import frozen
from lesionfast_kernels.arrays import WRITABLE

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# Serial and without the GIL: threads run across images, which is safe under fork and in any pool.
# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}

#: Every kernel of the modules imported so far.
KERNELS: list["Kernel[..., Any]"] = []

#: Wrap an index in this to spare Numba's test for a negative one, which stops vectorisation.
at = cast(Callable[[Any], int], np.uintp)


class _Deferred:
    """Stands in, within kernels, for something of Numba's that is made when they compile."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = functools.cache(make)


@functools.cache
def load_numba() -> ModuleType:
    """Import Numba, teach it to look behind the stand-ins, and return `numba_internals`."""
    from numba.extending import typeof_impl

    from lesionfast_kernels import numba_internals

    typeof_impl.register(_Deferred, lambda value, _: numba_internals.type_of(value.make()))
    return numba_internals


class Kernel(_Deferred, Generic[_Parameters, _Result]):
    """A function that is compiled on its first call, for the one signature that it declares."""

    def __init__(self, function: Callable[_Parameters, _Result], element: str = "") -> None:
        super().__init__(lambda: self.compiled)
        functools.update_wrapper(self, function)
        self.function = function
        self.element = element
        module = function.__module__.rpartition(".")[2]
        self.name = f"{module}_{function.__name__}_{element}".rstrip("_")
        KERNELS.append(self)

    @property
    def signature(self) -> tuple[Any, ...]:
        """The Numba types of the arguments."""
        hints = typing.get_type_hints(self.function, include_extras=True)
        return tuple(
            _numba_type(hint, self.element) for name, hint in hints.items() if name != "return"
        )

    @functools.cached_property
    def compiled(self) -> Callable[_Parameters, _Result]:
        """The machine code, frozen, loaded from the cache or compiled now."""
        module = frozen.load()
        if module is not None:
            return cast(Callable[_Parameters, _Result], getattr(module, self.name))
        import numba

        from lesionfast_kernels.cache import KernelStore

        if numba.config.DISABLE_JIT:
            raise OSError(
                errno.ENOEXEC, "lesionfast's kernels cannot run with NUMBA_DISABLE_JIT set"
            )
        store = KernelStore(self.name)
        dispatcher = load_numba().compile_kernel(self.function, self.signature, OPTIONS, store)
        return cast(Callable[_Parameters, _Result], dispatcher)

    @property
    def is_loaded(self) -> bool:
        return "compiled" in vars(self)

    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        return self.compiled(*args, **kwargs)


def all_kernels() -> list[Kernel[..., Any]]:
    """Import every module that declares a kernel, and list them all."""
    for source in sorted(Path(__file__).parent.glob("*.py")):
        if "\n@kernel" in source.read_text("utf-8"):
            importlib.import_module(f"{__package__}.{source.stem}")
    return KERNELS


def kernel(function: Callable[_Parameters, _Result]) -> Kernel[_Parameters, _Result]:
    """Declare a kernel. Its annotations, from `arrays`, are its signature."""
    return Kernel(function)


def kernels_for(
    *elements: str,
) -> Callable[[Callable[_Parameters, _Result]], dict[str, Kernel[_Parameters, _Result]]]:
    """Declare a kernel per element type of its `Values` arrays, to be looked up by dtype name."""
    return lambda function: {element: Kernel(function, element) for element in elements}


def inline(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Declare a part of a kernel, which is compiled into its callers.

    It counts no references, so it may slice arrays for free, but must not allocate or return one.
    """
    deferred = _Deferred(lambda: load_numba().inlined(function, OPTIONS))
    return cast(Callable[_Parameters, _Result], deferred)


def strict(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Like `inline`, but floats are rounded as written, and so alike on every processor."""
    deferred = _Deferred(lambda: load_numba().inlined(function, OPTIONS | {"fastmath": False}))
    return cast(Callable[_Parameters, _Result], deferred)


def instruction(name: str, module: str = "lowering") -> Any:
    """One of the code generators in `lowering`, to be called within kernels."""

    def make() -> Any:
        from numba.extending import intrinsic

        return intrinsic(getattr(importlib.import_module(f"{__package__}.{module}"), name))

    return _Deferred(make)


def _numba_type(hint: Any, open_element: str) -> Any:
    import numba

    if hint in (bool, int, float):
        return numba.typeof(hint())
    if typing.get_origin(hint) is tuple:
        return numba.types.Tuple(
            [_numba_type(part, open_element) for part in typing.get_args(hint)]
        )
    array, dimensions, *marks = typing.get_args(hint)
    element = typing.get_args(array)[-1]
    (scalar,) = typing.get_args(element) or (element,)
    scalar = numba.from_dtype(np.dtype(open_element if scalar is Any else scalar))
    return numba.types.Array(scalar, dimensions, "C", readonly=WRITABLE not in marks)
