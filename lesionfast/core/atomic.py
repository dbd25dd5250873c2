"""Writes that happen whole or not at all."""

# ruff: noqa: PTH105, PTH123 - making a Path takes as long as writing a mask

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

#: The files that a kill may leave half written.
PARTIAL_FILES = ".*.partial"
_WRITING = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)


@contextlib.contextmanager
def open_atomic(
    target: str | Path, scratch: str | Path | None = None, *, durable: bool = False
) -> Iterator[IO[bytes]]:
    """Open a new file that replaces the target once it is complete.

    Parameters
    ----------
    target
        The file to write. Its folders are made if need be.
    scratch
        The folder that holds the file until then, on the same disk. By default, the target's.
    durable
        Whether the file must also survive a power cut, which is much slower.
    """
    partial = _partial_name(target, scratch)
    try:
        with open(partial, "xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _put_in_place(partial, target)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise
    if durable and os.name == "posix":
        _sync_folder(Path(target).parent)
        _sync_folder(Path(target).parent.parent)  # The folder may be new too.


def write_atomic(target: str | Path, data: bytes, scratch: str | Path | None = None) -> None:
    """Write a file as `open_atomic` does, but quicker: every mask comes this way."""
    partial = _partial_name(target, scratch)
    try:
        write_all(partial, data, os.O_EXCL)
        _put_in_place(partial, target)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise


def write_all(name: str, data: bytes, flags: int) -> None:
    """Write to a file, which is made if need be, in three calls to the system."""
    descriptor = os.open(name, _WRITING | flags, 0o666)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def _partial_name(target: str | Path, scratch: str | Path | None) -> str:
    if scratch is None:
        scratch = Path(target).parent
        scratch.mkdir(parents=True, exist_ok=True)
    return f"{scratch}/.{os.urandom(8).hex()}.partial"


def _put_in_place(partial: str, target: str | Path) -> None:
    try:
        os.replace(partial, target)
    except FileNotFoundError:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        os.replace(partial, target)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
