"""Which photographs a run takes."""

import glob
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.records import OUTPUT_FOLDERS
from lesionfast.core.errors import FolderError
from lesionfast.files import storage
from lesionfast.files.names import folded_stem, is_hidden, is_image_name
from lesionfast.files.storage import Stamp

_Listing = Iterable[tuple[str, Stamp | None]]

_NEVER_A_PHOTOGRAPH = re.compile(r".+_(segmentation|superpixels|attribute_\w+)")
# These could be a photograph's name too, so they count only beside the image that they describe.
_COMPANION = re.compile(r"(.+)_(lesion|mask|gt|contour|r\d+_label\d+)")
_MASK_FOLDER = re.compile(r"/(masks?|labels?|gt|[^/]*truth)/", re.IGNORECASE)
_IN_RUN_OUTPUTS = re.compile(f"/(?:{'|'.join(OUTPUT_FOLDERS)})/")


class Input(NamedTuple):
    source: str
    #: The path below the inputs' common root.
    image: str
    stamp: Stamp | None


@dataclass
class Inputs:
    """Collects photographs from files, folders, globs, archives, lists and URLs."""

    column: str | None = None
    #: How many files were passed over, by reason.
    skipped: Counter[str] = field(default_factory=Counter)
    _stamps: dict[str, Stamp | None] = field(default_factory=dict)
    _roots: set[str] = field(default_factory=set)
    _runs: dict[str, bool] = field(default_factory=dict)

    def find(self, names: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Input]:
        listed = [names] if isinstance(names, str | os.PathLike) else names
        for name in map(storage.absolute, listed):
            self._add(name)
        if not self._stamps:
            reasons = "".join(f"; skipped {count}: {why}" for why, count in self.skipped.items())
            raise FolderError(f"found no photographs{reasons}")
        root = posixpath.commonpath([f"/{_as_path(root)}" for root in self._roots]).strip("/")
        stamps, self._stamps = self._stamps, {}
        return [
            Input(source, _as_path(source)[len(root) :].lstrip("/"), stamps[source])
            for source in sorted(stamps)
        ]

    def _add(self, name: str) -> None:
        suffix, stamp = posixpath.splitext(name)[1].lower(), storage.stamp(name)
        if self._is_output(f"{name}/"):
            raise FolderError(f"{name} is among a run's outputs; choose another output folder")
        if storage.is_folder(name):
            self._search(storage.walk(name), name)
            self._roots.add(name)
        elif stamp is None and glob.has_magic(name):
            root = posixpath.dirname(re.split(r"[*?[]", name)[0])
            self._search(self._expand(name), root)
            self._roots.add(root)
        elif stamp is None:
            raise FolderError(f"{name} does not exist")
        elif suffix == ".zip":
            # The folder that wraps an archive's photographs is no part of their names.
            found = [
                member.removeprefix(f"{name}::")
                for member in self._search(storage.members(name), name)
            ]
            wrapper = posixpath.commonpath(
                [posixpath.dirname(_as_path(each)) for each in found] or [""]
            )
            self._roots.add(f"{name}::{wrapper}")
        elif suffix in (".csv", ".tsv", ".txt"):
            from lesionfast.files.lists import read_list

            self._take((each, storage.stamp(each)) for each in read_list(name, self.column))
        else:
            self._take([(name, stamp)])

    def _expand(self, pattern: str) -> _Listing:
        for name in storage.matches(pattern):
            if storage.is_folder(name):
                yield from storage.walk(name)
            else:
                yield from (
                    storage.members(name)
                    if name.lower().endswith(".zip")
                    else [(name, storage.stamp(name))]
                )

    def _take(self, listing: _Listing) -> None:
        """Files that were named one by one are never second-guessed."""
        for name, stamp in listing:
            if self._is_output(name):
                raise FolderError(f"{name} is among a run's outputs; choose another output folder")
            self._stamps[name] = stamp
            self._roots.add(posixpath.dirname(name))

    def _search(self, listing: _Listing, root: str) -> Iterable[str]:
        images = {}
        for name, stamp in listing:
            if is_hidden(name[len(root) :].replace("::", "/")):
                self.skipped["hidden"] += 1
            elif not is_image_name(name):
                self.skipped["not an image"] += 1
            elif self._is_output(name):
                self.skipped["output of a run"] += 1
            else:
                images[name] = stamp
        for name in list(_companions(images, root)):
            self.skipped["mask or superpixels"] += 1
            del images[name]
        self._stamps |= images
        return images

    def _is_output(self, name: str) -> bool:
        for match in _IN_RUN_OUTPUTS.finditer(name):
            if (parent := name[: match.start()]) not in self._runs:
                self._runs[parent] = RunFolder(parent).is_run
            if self._runs[parent]:
                return True
        return False


def _companions(names: Iterable[str], root: str) -> Iterator[str]:
    """The masks and superpixel maps that data sets keep beside their photographs."""

    def among_masks(name: str) -> bool:
        return bool(_MASK_FOLDER.search(name.replace("::", "/"), len(root)))

    stems = {folded_stem(name.replace("::", "/")) for name in names if not among_masks(name)}
    for name in names:
        stem = folded_stem(name.replace("::", "/"))
        match, is_jpeg = _COMPANION.fullmatch(stem), name.lower().endswith((".jpg", ".jpeg"))
        describes_another = (stem in stems and among_masks(name)) or (match and match[1] in stems)
        if _NEVER_A_PHOTOGRAPH.fullmatch(stem) or (describes_another and not is_jpeg):
            yield name


def _as_path(name: str) -> str:
    """A relative path that no member of an archive can lead out of."""
    if "::" in name or "://" in name or "/.." in name:
        parts = name.replace("://", "/").replace("::", "/").replace("\\", "/").split("/")
        return "/".join("__" if part == ".." else part for part in parts if part not in ("", "."))
    return name.lstrip("/")
