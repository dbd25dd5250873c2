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
import sys
from pathlib import Path

import numba
import numpy as np

from lesionfast_kernels import numba_internals

_PACKAGE = Path(__file__).parent
_DIGEST_SIZE = 32  # Each file begins with the SHA-256 of its rest.


def folders() -> list[Path]:
    """All are searched, and the first that is writable takes what is new."""
    places = [_PACKAGE / "__pycache__"]
    if numba.config.CACHE_DIR:
        places.insert(0, Path(numba.config.CACHE_DIR))
    users_folder = numba_internals.user_cache_folder("lesionfast")
    if users_folder.is_absolute():  # It is not for a user without a home.
        places.append(users_folder)
    return [place / f"lesionfast-{_fingerprint()}" for place in places]


def find(name: str) -> bytes | None:
    """A kernel's stored code, from the first folder that has it undamaged."""
    for folder in folders():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            digest, data = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if hashlib.sha256(data).digest() == digest:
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
    settings = repr((versions, options, numba_internals.target_processor())).encode()
    return hashlib.sha256(b"".join([*sources, settings])).hexdigest()[:16]


@functools.cache
def _announce() -> None:
    logging.getLogger("lesionfast").warning(
        "lesionfast is compiling its kernels, which takes up to a minute"
    )


class KernelStore:
    """One kernel's file."""

    def __init__(self, name: str) -> None:
        self._name = name

    def load(self) -> bytes | None:
        data = find(self._name)
        if data is None:
            _announce()
        return data

    def save(self, data: bytes) -> None:
        _keep(self._name, data)
