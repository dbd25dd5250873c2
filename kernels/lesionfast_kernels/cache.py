"""Numba's disk cache, made safe for a library."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching


@functools.cache
def _sources_digest() -> bytes:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], variant: str) -> None:
        super().__init__(function)
        # Numba stamps an entry with the kernel's own file alone, so it would miss a changed helper
        # in another file. Nor does it tell builds with and without bounds checks apart.
        variant += "-checked" if numba.config.BOUNDSCHECK else ""
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base + variant, _sources_digest()
        )

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next start some time, no more.
            super().save_overload(signature, compiled)


def attach_cache(dispatcher: Any, variant: str) -> None:
    """Keep the dispatcher's machine code on disk, if any of Numba's cache folders is writable.

    Each variant has files of its own, so processes that start cold together cannot mix them up.
    """
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _KernelCache(dispatcher.py_func, variant)
