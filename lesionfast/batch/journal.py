"""A run's append-only journals, one for each writer. A line is a time, a space and JSON."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from lesionfast.batch.packing import Packer
from lesionfast.batch.records import PRIVATE, Record, is_sound
from lesionfast.files import storage

#: The status in a line that takes an image out of the run.
REMOVED = "removed"
_TIME_DIGITS = 19
#: Object stores cannot append, so there the lines go up in a new file this often.
_SECONDS_PER_PART = 2
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Records(Mapping[str, Record]):
    """The latest record of each image, in the order of their names."""

    def __init__(self, on_latest: Callable[[dict[str, Any]], object] | None = None) -> None:
        """`on_latest` sees the fields of each line that is an image's latest so far."""
        self._on_latest = on_latest
        #: Each record's time and values, packed into a tenth of the memory of a Record.
        self._packed: dict[str, bytes] = {}
        self._packer = Packer()
        #: The lists of fields that records have. They are few, so a record holds its list's number.
        self._layouts: list[tuple[str, ...]] = []
        self._layout_numbers: dict[tuple[str, ...], int] = {}
        self._removal_times: dict[str, int] = {}
        #: Each photograph's image, by source.
        self.images: dict[str, str] = {}
        self._latest_time = 0

    def __getitem__(self, image: str) -> Record:
        _, layout, values = self._packer.unpack(self._packed[image])
        return Record.from_fields(dict(zip(self._layouts[layout], values, strict=True)))

    def __contains__(self, image: object) -> bool:
        return image in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._packed))

    def __len__(self) -> int:
        return len(self._packed)

    def at(self, source: str) -> Record | None:
        """The record of the photograph that was last seen at a source."""
        image = self.images.get(source)
        return None if image is None else self[image]

    def time_of(self, image: str) -> int:
        """When an image's latest line was written, in nanoseconds; -1 if it has none."""
        if image in self._packed:
            return int(self._packer.unpack(self._packed[image])[0])
        return self._removal_times.get(image, -1)

    def take(self, stored: dict[str, Any], written: int = 0) -> None:
        """Take in a line's JSON, unless it is damaged or out of date."""
        with contextlib.suppress(ValueError, TypeError, AttributeError, KeyError):
            if stored["status"] == REMOVED or is_sound(_upgraded(stored)):
                self._latest_time = max(self._latest_time, written)
                if type(stored["image"]) is str and written >= self.time_of(stored["image"]):
                    self._store(stored, written)

    def _layout_number(self, names: tuple[str, ...]) -> int:
        number = self._layout_numbers.setdefault(names, len(self._layouts))
        if number == len(self._layouts):
            self._layouts.append(names)
        return number

    def _store(self, stored: dict[str, Any], written: int) -> None:
        image = stored["image"]
        if image in self._packed:
            source = self[image].source
            if self.images.get(source) == image:
                del self.images[source]
        if stored["status"] == REMOVED:
            self._packed.pop(image, None)
            self._removal_times[image] = written
        else:
            layout = self._layout_number(tuple(stored))
            self._packed[image] = self._packer.pack((written, layout, tuple(stored.values())))
            # Journals are read one by one, so an older name of this photograph may come later.
            rival = self.images.get(stored["source"])
            if rival is None or written >= self.time_of(rival):
                self.images[stored["source"]] = image
        if self._on_latest:
            self._on_latest(stored)


class Journal(Records):
    """The records in a folder of journals, and the one journal that this writer appends to."""

    def __init__(
        self,
        folder: str,
        writer: str = "",
        on_latest: Callable[[dict[str, Any]], object] | None = None,
    ) -> None:
        super().__init__(on_latest)
        self.writer = writer
        self._folder = folder
        self._is_remote = storage.is_url(folder)
        self._own_name = f"{folder}/{writer}.log"
        self._stamps: dict[str, storage.Stamp | None] = {}
        self._file: IO[bytes] | None = None
        self._unsent: list[bytes] = []
        self._sent = time.monotonic()
        self.catch_up()

    def is_up_to_date(self) -> bool:
        """Whether nobody else has written since the journals were read."""
        return dict(storage.walk(self._folder)) == self._stamps

    def catch_up(self) -> None:
        """Read the journals that have grown."""
        for name, stamp in storage.walk(self._folder):
            if name not in self._stamps or stamp != self._stamps[name]:
                self._stamps[name] = stamp
                with contextlib.suppress(FileNotFoundError), storage.open_file(name) as file:
                    for line in file:
                        self._read(line)

    def append(self, record: Record) -> None:
        """Make this its image's latest record."""
        stored = {name: value for name, value in vars(record).items() if value is not None}
        stored.pop("notices", None)
        self._write(stored)

    def remove(self, image: str) -> None:
        """Take an image out of the run."""
        self._write({"image": image, "status": REMOVED})

    def flush(self) -> None:
        """Let everyone see what was appended, and close the file until the next line."""
        self._sent = time.monotonic()
        if self._unsent:
            name = f"{self._folder}/{self.writer}.{time.time_ns()}.log"
            storage.write(name, b"".join(self._unsent), self._folder)
            self._unsent.clear()
        if self._file:
            file, self._file = self._file, None
            file.close()
            self._stamps[self._own_name] = storage.stamp(self._own_name)

    def erase(self) -> None:
        """Delete the journals of all writers."""
        self.flush()
        for name, _ in list(storage.walk(self._folder)):
            storage.remove(name)
        for index in (self._packed, self._removal_times, self.images, self._stamps):
            index.clear()

    def _read(self, line: bytes) -> None:
        try:
            written = int(line[:_TIME_DIGITS])
            stored = json.loads(line[_TIME_DIGITS + 1 :].decode())
        except (ValueError, RecursionError):  # A kill tore the line.
            return
        self.take(stored, written)

    def _write(self, stored: dict[str, Any]) -> None:
        # It must be later than every other line, even if a clock was set back.
        self._latest_time = max(self._latest_time + 1, time.time_ns())
        # The newline comes first, to end any torn line.
        line = f"\n{self._latest_time:0{_TIME_DIGITS}} {_to_json(stored)}".encode()
        if self._is_remote:
            self._unsent.append(line)
            if time.monotonic() > self._sent + _SECONDS_PER_PART:
                self.flush()
        else:
            if not self._file:
                Path(self._folder).mkdir(exist_ok=True)
                self._file = Path(self._own_name).open("ab")  # noqa: SIM115 - until `flush`
            self._file.write(line)
            self._file.flush()
        self._store(stored, self._latest_time)


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A line of format 1 has each output's size alone, and lists a private cache among them."""
    outputs = stored.get("outputs")
    if outputs and type(next(iter(outputs.values()))) is int:
        stored["outputs"] = {
            name: (None, [size]) for name, size in outputs.items() if not name.startswith(PRIVATE)
        }
    return stored
