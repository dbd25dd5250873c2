"""Compiled kernels on disk.

Numba's own cache reads only from folders that it can write to, misses a change to a helper in
another file, and shares an index between processes. Here each kernel is one file, named after all
that went into it, which appears whole or not at all.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

_PACKAGE = Path(__file__).parent
_DIGEST_SIZE = 32


def folders() -> list[Path]:
    """All are searched, and the first that is writable takes what is new."""
    home = AppDirs("lesionfast", appauthor=False).user_cache_dir
    places = numba.config.CACHE_DIR, _PACKAGE / "__pycache__", Path(home).is_absolute() and home
    return [Path(place, f"lesionfast-{_fingerprint()}") for place in places if place]


def find(name: str) -> bytes | None:
    for folder in folders():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(data := stored[_DIGEST_SIZE:]).digest() == stored[:_DIGEST_SIZE]:
                return data
    return None


def _keep(name: str, data: bytes) -> None:
    """With nowhere to write, or a full disk, the next start takes longer, no more."""
    for folder in folders():
        partial = folder / f".{os.urandom(8).hex()}.partial"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(data).digest() + data)
            partial.replace(folder / name)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
        else:
            return


@functools.cache
def _fingerprint() -> str:
    sources = [source.read_bytes() for source in sorted(_PACKAGE.glob("*.py"))]
    versions = sys.implementation.cache_tag, numba.__version__, np.__version__
    options = (
        numba.config.BOUNDSCHECK,
        int(numba.config.OPT),
        os.environ.get("NUMBA_LOOP_VECTORIZE"),
    )
    processor = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(
        b"".join([*sources, repr((versions, options, processor)).encode()])
    ).hexdigest()[:16]


@functools.cache
def _announce() -> None:
    logging.getLogger("lesionfast").warning(
        "lesionfast is compiling its kernels, which takes a few seconds"
    )


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """What a dispatcher asks before and after it compiles."""

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (data := find(self._name)) is None:
            _announce()
            return None
        rtsys.initialize(context)  # Numba would set up its whole compiler, which takes longer.
        return compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        _keep(self._name, serialize.dumps(compiled._reduce()))
