"""Which photographs a run takes."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.records import OUTPUT_FOLDERS
from lesionfast.core.errors import FolderError
from lesionfast.datasets.listing import (
    File,
    Listing,
    contents,
    expand,
    folder_of_glob,
    images_in,
    is_archive,
    is_glob,
)
from lesionfast.datasets.roles import Role, classify
from lesionfast.files import storage
from lesionfast.files.names import extension_of, is_image_name
from lesionfast.files.storage import Stamp

if TYPE_CHECKING:
    from lesionfast.datasets.lists import Root

_Name = str | os.PathLike[str]

_LIST_EXTENSIONS = ("csv", "tsv", "txt")
_IN_RUN_OUTPUTS = re.compile(f"/(?:{'|'.join(OUTPUT_FOLDERS)})/")
_REASONS = {
    Role.MASK: "mask or superpixels",
    Role.ANNOTATION: "mask or superpixels",
    Role.OVERLAY: "overlay of another photograph",
}


class Input(NamedTuple):
    source: str
    #: The path below the inputs' common root.
    image: str
    stamp: Stamp | None
    #: For a listed file that does not exist, what may be why.
    hint: str | None = None


class RunOutputs:
    """Called with a file's name, it says whether a run wrote that file."""

    def __init__(self) -> None:
        self._is_run: dict[str, bool] = {}

    def __call__(self, name: str) -> bool:
        for match in _IN_RUN_OUTPUTS.finditer(name):
            parent = name[: match.start()]
            if parent not in self._is_run:
                self._is_run[parent] = RunFolder(parent).is_run
            if self._is_run[parent]:
                return True
        return False


class Inputs:
    """Collects photographs from files, folders, globs, archives, lists and URLs.

    `column` is the title of a table's column of images, and `root` the folder or archive that a
    list's ids or paths are below.
    """

    def __init__(self, column: str | None = None, root: _Name | None = None) -> None:
        #: How many files were passed over, by reason.
        self.skipped = Counter[str]()
        self._column = column
        self._root = root
        self._is_output = RunOutputs()
        self._stamps: dict[str, Stamp | None] = {}
        self._hints: dict[str, str] = {}
        self._folders: set[str] = set()

    def find(self, names: _Name | Iterable[_Name]) -> list[Input]:
        given = [names] if isinstance(names, str | os.PathLike) else names
        absolute = list(map(storage.absolute, given))
        lists = [name for name in absolute if _is_list(name)]
        if self._root is not None and not lists:
            raise FolderError("--root is the folder of a list's names, but no input is a list")
        # Among several names, some may be a shell wildcard's chance catch.
        is_alone = len(absolute) == 1
        for name in absolute:
            if not _is_list(name):
                self._add(name, is_alone)
        for name in lists:
            self._add_list(name, is_alone)
        if not self._stamps:
            reasons = "".join(f"; skipped {count}: {why}" for why, count in self.skipped.items())
            raise FolderError(f"found no photographs{reasons}")
        common = posixpath.commonpath([f"/{_as_path(each)}" for each in self._folders]).strip("/")
        stamps = self._stamps
        self._stamps = {}
        return [
            Input(
                source,
                _as_path(source)[len(common) :].lstrip("/"),
                stamps[source],
                self._hints.get(source),
            )
            for source in sorted(stamps)
        ]

    def _add(self, name: str, is_alone: bool) -> None:
        stamp = storage.stamp(name)
        self._refuse_output(name, f"{name}/")
        if storage.is_folder(name):
            self._take_all(self._search(contents(name), name, self.skipped), name)
        elif is_glob(name):
            folder = folder_of_glob(name)
            self._take_all(self._search(expand(name, self._column), folder, self.skipped), folder)
        elif stamp is None:
            raise FolderError(f"{name} does not exist")
        elif is_archive(name):
            # The folder that wraps an archive's photographs is no part of their names.
            found = self._search(contents(name, self._column), name, self.skipped)
            members = (_as_path(file.source.removeprefix(f"{name}::")) for file in found)
            wrapper = posixpath.commonpath([posixpath.dirname(each) for each in members] or [""])
            self._take_all(found, f"{name}::{wrapper}")
        elif is_alone or is_image_name(name) or storage.is_picture(name):
            self._take(name, stamp)
        else:
            self.skipped["not an image"] += 1

    def _add_list(self, name: str, is_alone: bool) -> None:
        from lesionfast.datasets.lists import NoImagesListedError, read_list

        try:
            entries, headings = read_list(name, self._column, self._list_root)
        except NoImagesListedError:
            if is_alone or self._root is not None or self._column is not None:
                raise
            self.skipped["text or table that lists no image files"] += 1
            return
        if not any(entry.stamp for entry in entries):
            taken = set(map(posixpath.basename, self._stamps))
            if all(posixpath.basename(entry.source) in taken for entry in entries):
                self.skipped["table about the other inputs"] += 1
                return
        if headings:
            reason = f"heading in {posixpath.basename(name)}, such as {headings[0][:40]!r}"
            self.skipped[reason] += len(headings)
        for entry in entries:
            self._take(entry.source, entry.stamp)
            if entry.hint:
                self._hints[entry.source] = entry.hint

    @cached_property
    def _list_root(self) -> "Root | None":
        from lesionfast.datasets.lists import Root

        if self._root is None:
            return None
        root = storage.absolute(self._root)
        if not (storage.is_folder(root) or (is_archive(root) and storage.stamp(root))):
            raise FolderError(f"the root {root} is no folder or container")
        return Root(root, self._search(contents(root), root, Counter()))

    def _search(self, listing: Listing, root: str, skipped: Counter[str]) -> list[File]:
        images = images_in(listing, root, skipped, self._is_output)
        by_role = classify(images, root, Role.PHOTOGRAPH)
        for role, reason in _REASONS.items():
            if by_role[role]:
                skipped[reason] += len(by_role[role])
        return by_role[Role.PHOTOGRAPH]

    def _take_all(self, photographs: list[File], folder: str) -> None:
        self._stamps.update((file.source, file.stamp) for file in photographs)
        self._folders.add(folder)

    def _take(self, name: str, stamp: Stamp | None) -> None:
        """An image that was named by itself is a photograph, whatever it looks like."""
        self._refuse_output(name, name)
        self._stamps[name] = stamp
        self._folders.add(posixpath.dirname(name))

    def _refuse_output(self, name: str, path: str) -> None:
        if self._is_output(path):
            raise FolderError(f"{name} is among a run's outputs; choose another output folder")


def _is_list(name: str) -> bool:
    if extension_of(name) not in _LIST_EXTENSIONS:
        return False
    return storage.stamp(name) is not None and not storage.is_folder(name)


def _as_path(name: str) -> str:
    """A relative path that no member of an archive can lead out of."""
    if "::" in name or "://" in name or "/.." in name:
        parts = name.replace("://", "/").replace("::", "/").replace("\\", "/").split("/")
        return "/".join("__" if part == ".." else part for part in parts if part not in ("", "."))
    return name.lstrip("/")
