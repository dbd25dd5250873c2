"""A run's output folder: its layout, its settings and its journal."""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lesionfast
from lesionfast.atomic import write_atomic
from lesionfast.batch.records import COLUMNS, Record
from lesionfast.errors import FolderError
from lesionfast.files.tables import write_table
from lesionfast.methods.base import Method

FORMAT = 1
OUTPUTS = ("masks", "overlays")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def private(self) -> Path:
        return self.path / ".lesionfast"

    @property
    def is_run(self) -> bool:
        return (self.private / "run.json").is_file()

    @property
    def own_folders(self) -> list[Path]:
        return [self.path / name for name in OUTPUTS]

    def claim(self, method: Method, overwrite: bool) -> None:
        """Make the folder ours, or check that it is and that it holds masks of these settings."""
        settings = method.identity()
        if not self.is_run:
            self._refuse_foreign_files()
        elif overwrite:
            (self.private / "journal.jsonl").unlink(missing_ok=True)
            for folder in filter(Path.exists, self.own_folders):
                shutil.rmtree(folder)
        elif (before := self._description()["settings"]) != settings:
            changes = ", ".join(
                f"{name} was {before.get(name)} and is now {settings.get(name)}"
                for name in settings | before
                if before.get(name) != settings.get(name)
            )
            raise FolderError(
                f"{self.path} holds masks made with other parameters: {changes}. "
                "Choose another folder, or pass --overwrite"
            )
        description = {"format": FORMAT, "version": lesionfast.__version__, "settings": settings}
        write_atomic(self.private / "run.json", json.dumps(description, indent=2).encode())

    def write(self, name: str, data: bytes) -> None:
        write_atomic(self.path / name, data, scratch=self.private)

    @contextlib.contextmanager
    def journal(self) -> Iterator[Callable[[Record], object]]:
        """A function that appends a record. The manifest is written when the block ends."""
        try:
            with (self.private / "journal.jsonl").open("ab", buffering=0) as file:
                # Each line begins with its newline, so that a torn one spoils no other.
                yield lambda record: file.write(b"\n" + json.dumps(record.row()).encode())
        finally:
            write_table(self.path / "manifest.csv", COLUMNS, map(Record.row, self.records()))

    def records(self) -> list[Record]:
        """The latest record of each image, by name."""
        self._description()
        latest = {}
        with (
            contextlib.suppress(FileNotFoundError),
            (self.private / "journal.jsonl").open("rb") as file,
        ):
            for line in file:
                with contextlib.suppress(ValueError):
                    record = Record(**json.loads(line))
                    latest[record.image] = record
        return [latest[image] for image in sorted(latest)]

    def _description(self) -> Any:
        description = json.loads((self.private / "run.json").read_bytes())
        if description["format"] > FORMAT:
            raise FolderError(f"{self.path} was written by a newer lesionfast; please upgrade")
        return description

    def _refuse_foreign_files(self) -> None:
        for path in (*self.own_folders, self.path / "manifest.csv"):
            if path.is_file() or (path.is_dir() and any(path.iterdir())):
                raise FolderError(
                    f"{path} exists and lesionfast did not make it; choose another output folder"
                )
