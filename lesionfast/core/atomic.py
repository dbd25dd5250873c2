"""Writes that happen whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

#: The files that a kill may leave half written.
PARTIAL_FILES = ".*.partial"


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
    # Every mask comes this way, so it spends no time on Paths, or on folders that exist.
    folder = os.path.dirname(target) or "."  # noqa: PTH120
    if scratch is None:
        Path(folder).mkdir(parents=True, exist_ok=True)
    partial = Path(f"{scratch or folder}/.{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        try:
            partial.replace(target)
        except FileNotFoundError:
            Path(folder).mkdir(parents=True, exist_ok=True)
            partial.replace(target)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if durable and os.name == "posix":
        _sync_folder(Path(folder))
        _sync_folder(Path(folder).parent)  # The folder may be new too.


def write_atomic(path: Path, data: bytes) -> None:
    """Write a file whole or not at all."""
    with open_atomic(path) as file:
        file.write(data)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
