"""Lists of photographs: a text file with one on each line, or a table with a column of them."""

import itertools
import posixpath
import re
import unicodedata
from typing import NamedTuple

from lesionfast.core.errors import FolderError
from lesionfast.datasets import words
from lesionfast.datasets.listing import File, is_unmarked_image
from lesionfast.datasets.lookup import Lookup
from lesionfast.datasets.pairing import digest_of
from lesionfast.files import storage
from lesionfast.files.lists import read_rows
from lesionfast.files.names import folded, is_image_name
from lesionfast.files.storage import Stamp

#: How far down a column is searched for files that have no extension.
_ROWS_PROBED = 100
_PATHLIKE = re.compile(r"\S*[/\\]\S+|.*\w\.[a-zA-Z]\w{1,4}")


class NoImagesListedError(FolderError):
    """A text file or a table is no list of images."""


class Entry(NamedTuple):
    source: str
    stamp: Stamp | None
    #: Why there may be no such file.
    hint: str | None = None


class ImageList(NamedTuple):
    entries: list[Entry]
    #: The lines above the first entry, but for a table's header.
    headings: list[str]


class Root:
    """The folder or archive that a list's ids or paths are below."""

    def __init__(self, source: str, photographs: list[File]) -> None:
        self.source = source
        self._photographs = {file.name: file for file in photographs}
        self._lookup = Lookup({file.name: file.source for file in photographs})

    def has(self, cell: str) -> bool:
        return bool(self._lookup.matches(cell))

    def find(self, cell: str) -> File | None:
        files = [self._photographs[name] for name in sorted(self._lookup.matches(cell))]
        if len(files) > 1 and len({digest_of(file) or file.name for file in files}) > 1:
            raise FolderError(
                f"{cell} could be {files[0].name} or {files[1].name}; give a narrower --root"
            )
        return files[0] if files else None


def read_list(name: str, column: str | None, root: Root | None) -> ImageList:
    """The files in the column of images. Every cell from the first image down is one."""
    rows = read_rows(name)
    locator = _Locator(name, root)
    columns = [
        _Column.of(place, [cell for cell in cells if cell], locator)
        for place, cells in enumerate(itertools.zip_longest(*rows, fillvalue=""))
    ]
    chosen = _choose(name, [each for each in columns if each.hits], column, root)
    has_header = len(columns) > 1 or not name.lower().endswith(".txt")
    headings = chosen.headings[:-1] if has_header else chosen.headings
    return ImageList(list(map(locator.locate, chosen.cells)), headings)


class _Locator:
    def __init__(self, list_name: str, root: Root | None) -> None:
        self._list_name = list_name
        self._root = root

    def names_image(self, cell: str) -> bool:
        return is_image_name(cell) or bool(self._root and self._root.has(cell))

    def names_unmarked_image(self, cell: str) -> bool:
        found = None if storage.is_url(cell) else self._existing(cell)
        return found is not None and is_unmarked_image(found.source)

    def locate(self, cell: str) -> Entry:
        if storage.is_url(cell):
            return Entry(cell, storage.stamp(cell))
        if found := self._existing(cell):
            return found
        if self._root and (file := self._root.find(cell)):
            return Entry(file.source, file.stamp)
        return Entry(self._places(cell)[0], None, self._hint(cell))

    def _places(self, cell: str) -> list[str]:
        """Relative paths start at the root if there is one, else at the list or else here."""
        starts = [self._root.source] if self._root else [posixpath.dirname(self._list_name), ""]
        path = cell.replace("\\", "/")
        return [storage.absolute(posixpath.join(start, path)) for start in starts]

    def _existing(self, cell: str) -> Entry | None:
        # macOS stores an accent apart from its letter, and other systems with it.
        spellings = [cell, *(unicodedata.normalize(form, cell) for form in ("NFC", "NFD"))]
        for spelling in dict.fromkeys(spellings):
            for place in self._places(spelling):
                stamp = storage.stamp(place)
                if stamp and (is_image_name(place) or not storage.is_folder(place)):
                    return Entry(place, stamp)
        return None

    def _hint(self, cell: str) -> str | None:
        if not cell.isascii() or "?" in cell:
            list_name = posixpath.basename(self._list_name)
            return f"the encoding of {list_name} may be why, so save it as UTF-8"
        if self._root or posixpath.isabs(cell):
            return None
        return "if the list's names are below another folder, give it with --root"


class _Column(NamedTuple):
    title: str
    headings: list[str]
    cells: list[str]
    #: How many of the cells are known to name an image, and whether any has its extension.
    hits: int
    has_extensions: bool

    @classmethod
    def of(cls, place: int, cells: list[str], locator: _Locator) -> "_Column":
        hits = [cell for cell in cells if locator.names_image(cell)]
        hits = hits or list(filter(locator.names_unmarked_image, cells[:_ROWS_PROBED]))
        if not hits:
            return cls("", cells, [], 0, False)
        shapes = {words.shape_of(folded(cell)) for cell in hits[:_ROWS_PROBED]}

        def is_heading(cell: str) -> bool:
            is_alike = words.shape_of(folded(cell)) in shapes or _PATHLIKE.fullmatch(cell)
            return not (is_alike or locator.names_image(cell) or locator.names_unmarked_image(cell))

        headings = list(itertools.takewhile(is_heading, cells))
        title = headings[-1] if headings else str(place + 1)
        has_extensions = any(map(is_image_name, hits))
        return cls(title, headings, cells[len(headings) :], len(hits), has_extensions)


def _choose(name: str, columns: list[_Column], wanted: str | None, root: Root | None) -> _Column:
    if not columns and root:
        raise NoImagesListedError(f"{name} lists none of the photographs in {root.source}")
    if not columns:
        raise NoImagesListedError(
            f"{name} lists no image files; if it holds ids, give their folder with --root"
        )
    if wanted is not None:
        chosen = [each for each in columns if folded(each.title) == folded(wanted).strip()]
    else:  # Ages and row numbers may be some photographs' ids by chance.
        most = max(each.hits for each in columns)
        chosen = [each for each in columns if each.has_extensions]
        chosen = chosen or [each for each in columns if 2 * each.hits > most]
    if len(chosen) != 1:
        options = " and ".join(repr(each.title) for each in columns)
        raise FolderError(f"{name} lists images under {options}; choose one with --column")
    return chosen[0]
