"""Writes that happen whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def open_atomic(
    target: str | Path, scratch: Path | None = None, *, durable: bool = False
) -> Iterator[IO[bytes]]:
    """A new file in `scratch`, or beside the target, that replaces that once it is complete.

    If it is `durable`, it also survives a power cut.
    """
    (path := Path(target)).parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or path.parent) / f".{os.urandom(8).hex()}.partial"
    try:
        with partial.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if durable and os.name == "posix":
        for folder in path.parents[:2]:  # The folder may be new too.
            os.fsync(descriptor := os.open(folder, os.O_RDONLY))
            os.close(descriptor)


def write_atomic(path: Path, data: bytes) -> None:
    with open_atomic(path) as file:
        file.write(data)
