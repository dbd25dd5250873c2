"""A run's output folder: its layout, its settings and its locks."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import lesionfast
from lesionfast.batch.journal import Journal, Records
from lesionfast.batch.manifest import is_manifest, read_manifest
from lesionfast.batch.records import OUTPUT_FOLDERS, PRIVATE
from lesionfast.batch.settings import FROM_FORMAT_1, Settings
from lesionfast.core.atomic import open_atomic, write_atomic
from lesionfast.core.errors import FolderError
from lesionfast.core.formats import check_format
from lesionfast.files import storage

FORMAT = 2
MANIFEST = "manifest.csv"
LESIONS = "lesions.csv"
COCO = "coco.json"
#: The masks that corrections stand in for, by fingerprint.
COMPUTED = f"{PRIVATE}/computed"
#: A cache of COCO annotations, by `annotations_name`.
ANNOTATIONS = f"{PRIVATE}/annotations"
_DESCRIPTION = f"{PRIVATE}/run.json"
#: The same in plain sight, so that it stays with a copy that leaves hidden files out.
_VISIBLE_DESCRIPTION = "lesionfast.json"


@dataclass(frozen=True)
class RunFolder:
    """The output folder of `segment`. ``folder / name`` is the full name of a file in it."""

    #: An absolute path or a URL.
    root: str

    @classmethod
    def holding(cls, masks: str | os.PathLike[str]) -> Self | None:
        """The run that a folder is, or whose masks it is."""
        root = storage.absolute(masks)
        candidates = cls(root), cls(root.removesuffix("/masks"))
        return next((folder for folder in candidates if folder.is_run), None)

    def __truediv__(self, name: str) -> str:
        return f"{self.root}/{name}"

    @cached_property
    def is_remote(self) -> bool:
        """Whether it is on storage that can neither append nor lock."""
        return storage.is_url(self.root)

    def has(self, name: str) -> bool:
        """Whether there is a file of this name in the folder."""
        return storage.stamp(self / name) is not None

    @property
    def is_run(self) -> bool:
        """Whether lesionfast wrote this folder, or the one that it is a copy of."""
        return self.has_journals or self.has(_VISIBLE_DESCRIPTION) or is_manifest(self / MANIFEST)

    @property
    def has_journals(self) -> bool:
        """False for a copy that lost its hidden folder."""
        return self.has(_DESCRIPTION)

    @property
    def journals(self) -> str:
        """The folder of journals."""
        return self / f"{PRIVATE}/journals"

    def records(self) -> Records:
        """The latest record of each image. Nothing is written."""
        self.settings()  # It refuses a newer format.
        if self.has_journals:
            return Journal(self.journals)
        return read_manifest(self / MANIFEST, self / LESIONS)

    def settings(self) -> Settings:
        """All that decided the masks. It is empty if that is no longer known."""
        description = self._description()
        settings = dict(description["settings"])
        if settings and description["format"] == 1:
            settings[FROM_FORMAT_1] = True
        return settings

    @property
    def format(self) -> int:
        """The version of the folder's layout."""
        return int(self._description()["format"])

    def describe(self, settings: Settings) -> None:
        """Store the settings, which makes the folder a run of the present format."""
        description = {"format": FORMAT, "version": lesionfast.__version__, "settings": settings}
        for name in (_DESCRIPTION, _VISIBLE_DESCRIPTION):
            self.write(name, json.dumps(description, indent=2).encode())

    def write(self, name: str, data: bytes, *, durable: bool = False) -> None:
        """Write a file whole or not at all. A `durable` one also survives a power cut."""
        if self.is_remote:
            storage.write(self / name, data, self / PRIVATE)
        elif durable:
            with open_atomic(self / name, self / PRIVATE, durable=True) as file:
                file.write(data)
        else:
            write_atomic(self / name, data, self / PRIVATE)

    def empty(self, subfolder: str) -> None:
        """Delete the files in one of the private folders."""
        for name, _ in list(storage.walk(self / subfolder)):
            storage.remove(name)

    def prune(self, name: str) -> None:
        """Delete the subfolders of an output that is gone, as far as they are empty."""
        if self.is_remote:
            return
        with contextlib.suppress(OSError):
            for subfolder in Path(name).parents[:-2]:
                Path(self.root, subfolder).rmdir()

    def refuse_foreign_files(self) -> None:
        """Raise a FolderError if this is no run, yet has files where a run's outputs go."""
        if self.is_run:
            return
        for name in (*OUTPUT_FOLDERS, MANIFEST, LESIONS, COCO):
            is_folder = storage.is_folder(self / name)
            is_taken = any(storage.walk(self / name)) if is_folder else self.has(name)
            if is_taken and not self.is_run:  # Another shard may have begun since the first look.
                raise FolderError(
                    f"{self / name} exists and lesionfast did not make it; "
                    "choose another output folder"
                )

    def busy_shards(self) -> set[str]:
        """The shards at work now. Ask only while holding the lock "records"."""
        busy = set()
        for path in Path(self / PRIVATE).glob("shard-*.lock"):
            try:
                with self.lock(path.stem, wait=False):
                    continue
            except FolderError:
                busy.add(path.stem.removeprefix("shard-"))
        return busy

    @contextlib.contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Hold a lock, which the system frees if its process dies. Object stores have none.

        "records" is held to plan a run or to store a review, "exports" to write the manifest, and
        "shard-I-of-N" for as long as that shard works.
        """
        if self.is_remote:
            yield
            return
        import filelock

        try:
            with filelock.FileLock(self / f"{PRIVATE}/{name}.lock", timeout=-1 if wait else 0):
                yield
        except filelock.Timeout as error:
            raise FolderError(f"another run is writing to {self.root}") from error

    def _description(self) -> dict[str, Any]:
        name = next(filter(self.has, (_DESCRIPTION, _VISIBLE_DESCRIPTION)), None)
        if name is None:  # Format 1 kept its settings in the hidden folder alone.
            return {"format": 1, "settings": {}}
        damaged = FolderError(f"{self / name} is damaged; choose another output folder")
        try:
            description: dict[str, Any] = json.loads(storage.read(self / name))
        except (ValueError, RecursionError) as error:
            raise damaged from error
        check_format(description, FORMAT, self / name, FolderError)
        if not isinstance(description.get("settings"), dict):
            raise damaged
        return description
