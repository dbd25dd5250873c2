"""Append-only records of finished images. A line is a time, a space and a record as JSON."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from lesionfast.batch.records import Record, is_sound
from lesionfast.files import storage

_SECONDS_PER_PART = 2


class Records(Mapping[str, Record]):
    """The latest record of each image in a folder of journals, kept as text to save memory."""

    def __init__(
        self, folder: str, on_latest: Callable[[Any], object] = lambda fields: None
    ) -> None:
        """`on_latest` sees each record that is the latest so far, which spares a second parse."""
        self._on_latest = on_latest
        self._lines: dict[str, bytes] = {}
        #: Later than every record, even if a clock was set back.
        self.next_time = 0
        for name, _ in storage.walk(folder):
            with contextlib.suppress(FileNotFoundError), storage.open_file(name) as file:
                for line in file:
                    self._read(line)

    def _read(self, line: bytes) -> None:
        with contextlib.suppress(
            ValueError, TypeError, AttributeError, RecursionError
        ):  # A torn line.
            written, record = int(line[:20]), json.loads(line[20:].decode())
            self.next_time = max(self.next_time, written + 1)
            if is_sound(record) and line > self._lines.get(record["image"], b""):
                self._on_latest(record)
                self._lines[record["image"]] = line

    def __getitem__(self, image: str) -> Record:
        return Record(**json.loads(self._lines[image][20:].decode()))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._lines))

    def __len__(self) -> int:
        return len(self._lines)


@contextlib.contextmanager
def appending(folder: str, shard: str, not_before: int) -> Iterator[Callable[[Record], None]]:
    """A function that adds a record to a shard's journal."""
    last = not_before

    def line(record: Record) -> bytes:
        nonlocal last
        last = max(last + 1, time.time_ns())
        text = json.dumps(
            {key: value for key, value in vars(record).items() if value is not None},
            separators=(",", ":"),
        )
        return f"\n{last:019} {text}".encode()  # The newline comes first, to end any torn line.

    with _in_parts(folder, shard) if storage.is_url(folder) else _in_file(folder, shard) as write:
        yield lambda record: write(line(record))


@contextlib.contextmanager
def _in_file(folder: str, shard: str) -> Iterator[Callable[[bytes], None]]:
    Path(folder).mkdir(exist_ok=True)
    with Path(folder, f"{shard}.log").open("ab") as file:

        def write(line: bytes) -> None:
            file.write(line)
            file.flush()

        yield write


@contextlib.contextmanager
def _in_parts(folder: str, shard: str) -> Iterator[Callable[[bytes], None]]:
    """Object stores cannot append, so the lines go up in a new file every few seconds."""
    lines, sent = list[bytes](), time.monotonic()

    def send() -> None:
        nonlocal sent
        if lines:
            storage.write(f"{folder}/{shard}.{time.time_ns()}.log", b"".join(lines), folder)
        sent, lines[:] = time.monotonic(), []

    def write(line: bytes) -> None:
        lines.append(line)
        if time.monotonic() > sent + _SECONDS_PER_PART:
            send()

    try:
        yield write
    finally:
        send()
