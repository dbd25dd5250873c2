"""A run's output folder: its layout, its settings, who may write to it, and its exports."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import lesionfast
from lesionfast.batch.journal import Records
from lesionfast.batch.records import ANNOTATIONS, COLUMNS, OUTPUT_FOLDERS, PRIVATE, Record
from lesionfast.core.errors import FolderError
from lesionfast.files import storage
from lesionfast.files.coco import annotation, write_coco
from lesionfast.files.masks import read_outline
from lesionfast.files.tables import write_rows

FORMAT = 1
_EXPORTS = ("manifest.csv", "coco.json")


@dataclass(frozen=True)
class RunFolder:
    #: An absolute path or a URL.
    root: str

    @classmethod
    def holding(cls, masks: str | os.PathLike[str]) -> Self | None:
        """The run that a folder is, or whose masks it is."""
        root = storage.absolute(masks)
        return next(
            (run for run in (cls(root), cls(root.removesuffix("/masks"))) if run.is_run), None
        )

    def __truediv__(self, name: str) -> str:
        return f"{self.root}/{name}"

    @property
    def is_run(self) -> bool:
        return storage.stamp(self / f"{PRIVATE}/run.json") is not None

    @property
    def journals(self) -> str:
        return self / f"{PRIVATE}/journals"

    def records(self) -> Records:
        self.settings()
        return Records(self.journals)

    def write(self, name: str, data: bytes) -> None:
        storage.write(self / name, data, self / PRIVATE)

    @contextlib.contextmanager
    def claim(self, settings: dict[str, Any], shard: str, overwrite: bool) -> Iterator[None]:
        """Hold the folder for one shard, once it is ours and has no masks of other settings."""
        if not self.is_run:
            self._refuse_foreign_files()
        with contextlib.ExitStack() as held:
            with self.lock("folder", wait=True):
                is_alone = self._is_idle()
                held.enter_context(self.lock(f"shard-{shard}"))
                if (before := self.settings() if self.is_run else settings) != settings:
                    with self.lock("reviews", wait=True):
                        self._discard(before, settings, overwrite, is_alone)
                if not self.is_run or before != settings:
                    description = {
                        "format": FORMAT,
                        "version": lesionfast.__version__,
                        "settings": settings,
                    }
                    self.write(f"{PRIVATE}/run.json", json.dumps(description, indent=2).encode())
                for partial in Path(self / PRIVATE).glob(".*.partial") if is_alone else ():
                    partial.unlink(missing_ok=True)
            yield

    @property
    def has_coco(self) -> bool:
        return self.is_run and storage.stamp(self / "coco.json") is not None

    def export(self, coco: bool = False) -> None:
        """Write the manifest of all shards, and their COCO file if it is wanted or there."""
        with self.lock("folder", wait=True):
            records = self.records()
            with storage.creating(self / "manifest.csv", self / PRIVATE) as file:
                write_rows(file, COLUMNS, map(vars, records.values()))
            if coco or self.has_coco:
                with storage.creating(self / "coco.json", self / PRIVATE) as file:
                    write_coco(file, self._coco_images(records), self._coco_annotations(records))

    def _exported(self, records: Records) -> Iterator[tuple[int, Record]]:
        """Numbered, without those that failed, were rejected, or whose mask someone deleted."""
        for number, record in enumerate(records.values(), 1):
            if record.mask and record.review != "rejected" and storage.stamp(self / record.mask):
                yield number, record

    def _coco_images(self, records: Records) -> Iterator[Any]:
        for number, each in self._exported(records):
            yield {
                "id": number,
                "file_name": each.image,
                "width": each.width,
                "height": each.height,
            }

    def _coco_annotations(self, records: Records) -> Iterator[Any]:
        for number, record in self._exported(records):
            score = 1.0 if record.origin == "corrected" else record.confidence
            identity = {"id": number, "image_id": number, "score": score}
            stored = [self / name for name in record.outputs if name.startswith(ANNOTATIONS)]
            if record.area and stored and storage.stamp(stored[0]):
                yield identity | json.loads(storage.read(stored[0]))
            elif record.area:  # An earlier run did it, without COCO.
                yield identity | annotation(read_outline(self / str(record.mask)))

    def settings(self) -> dict[str, Any]:
        name = self / f"{PRIVATE}/run.json"
        try:
            description = json.loads(storage.read(name))
            if description["format"] <= FORMAT:
                return dict(description["settings"])
        except (ValueError, KeyError, TypeError) as error:
            raise FolderError(f"{name} is damaged; choose another output folder") from error
        raise FolderError(f"{self.root} was written by a newer lesionfast; please upgrade")

    def _discard(
        self, before: dict[str, Any], now: dict[str, Any], overwrite: bool, is_alone: bool
    ) -> None:
        names = ["method"] if before.get("method") != now["method"] else now | before
        changes = ", ".join(
            f"{name} was {before.get(name)} and is now {now.get(name)}"
            for name in names
            if before.get(name) != now.get(name)
        )
        if not overwrite:
            raise FolderError(
                f"{self.root} holds masks made with other parameters: {changes}. "
                "Choose another folder, or pass --overwrite"
            )
        if not is_alone:
            raise FolderError(f"another run is writing to {self.root}")
        # Only what the journals list is ours to delete. They go last, in case of a kill.
        for name in (
            *_EXPORTS,
            *(name for each in self.records().values() for name in each.outputs),
        ):
            storage.remove(self / name)
        for name, _ in list(storage.walk(self.journals)):
            storage.remove(name)

    def _refuse_foreign_files(self) -> None:
        for name in (*OUTPUT_FOLDERS, *_EXPORTS):
            there = (
                any(storage.walk(self / name))
                if storage.is_folder(self / name)
                else storage.stamp(self / name)
            )
            if there and not self.is_run:  # Another shard may have begun since the first look.
                raise FolderError(
                    f"{self / name} exists and lesionfast did not make it; "
                    "choose another output folder"
                )

    def _is_idle(self) -> bool:
        try:
            for path in Path(self / PRIVATE).glob("shard-*.lock"):
                with self.lock(path.stem):
                    continue
        except FolderError:
            return False
        return True

    @contextlib.contextmanager
    def lock(self, name: str, *, wait: bool = False) -> Iterator[None]:
        """The system frees it when its process dies. Object stores have no locks."""
        if storage.is_url(self.root):
            yield
            return
        import filelock

        try:
            with filelock.FileLock(self / f"{PRIVATE}/{name}.lock", timeout=-1 if wait else 0):
                yield
        except filelock.Timeout as error:
            raise FolderError(f"another run is writing to {self.root}") from error
