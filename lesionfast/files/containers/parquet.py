"""Parquet tables with a column of image bytes, as Hugging Face ships."""

import bisect
import functools
import itertools
import posixpath
import re
from collections.abc import Callable, Generator, Iterable
from typing import Any

from lesionfast.core.errors import FolderError, StorageError
from lesionfast.core.extras import require
from lesionfast.files import plain, remote
from lesionfast.files.containers.base import EVERY_COLUMN, Container, no_such_member
from lesionfast.files.containers.stream import Stream
from lesionfast.files.signatures import format_of

#: The titles of columns that name a row's image, from the most telling.
_NAMING_TITLES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(image|img|isic|photo)[-_ ]?(id|name|path|file)|file[-_ ]?(name|path)?|path|__key__",
        r"id|name|key|image",
    )
]
#: So many rows are looked at, to tell pictures from other bytes.
_SAMPLE = 16
_BATCH_BYTES = 2 << 20
_MOST_BATCH_ROWS = 256
_BUFFER_BYTES = 1 << 20


class Parquet(Container):
    """A Parquet table. A member is called ``column/name``, as if each column were a folder."""

    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._table = table = _Table(name)
        #: The place of each column's bytes, by its title.
        self._columns = table.image_columns()
        self._streams = {
            title: Stream(table.count, table.start_of_group, functools.partial(table.cells, path))
            for title, path in self._columns.items()
        }
        self._rows: dict[str, dict[str, int]] = {}

    def names(self, column: str | None) -> Iterable[str]:
        titles = ", ".join(map(repr, self._columns))
        if not self._columns:
            raise FolderError(
                f"{self.name} holds no images: none of its columns "
                f"({', '.join(self._table.schema.names)}) has the bytes of image files"
            )
        if column is None and len(self._columns) > 1:
            raise FolderError(
                f"{self.name} has several columns of images ({titles}); choose one with --column"
            )
        if column not in (None, EVERY_COLUMN, *self._columns):
            raise FolderError(
                f"{self.name} has no images in a column {column!r}; give --column one of {titles}"
            )
        chosen = [column] if column in self._columns else list(self._columns)
        return (f"{title}/{name}" for title in chosen for name in self._rows_by_name(title))

    def stamp(self, member: str) -> tuple[int, str]:
        self._find(member)
        return 0, self.version

    def is_image(self, member: str) -> bool:
        return True

    def row(self, member: str) -> int:
        return self._find(member)[1]

    def position(self, member: str) -> int:
        return self.row(member)

    def read(self, member: str) -> bytes:
        title, row = self._find(member)
        data = self._streams[title].read(row)
        plain.check_file_size(len(data))
        return data

    def portable_reader(self, member: str) -> Callable[[], bytes]:
        return functools.partial(bytes, self.read(member))

    def _find(self, member: str) -> tuple[str, int]:
        """A member's column and row."""
        for title in self._columns:
            if member.startswith(f"{title}/"):
                row = self._rows_by_name(title).get(member[len(title) + 1 :])
                if row is not None:
                    return title, row
        raise no_such_member()

    def _rows_by_name(self, title: str) -> dict[str, int]:
        """Rows go by the first column that gives each a name of its own, or else by number."""
        if title not in self._rows:
            named = (self._table.rows_by(path) for path in self._table.naming_columns(title))
            rows = next((rows for rows in named if len(rows) == self._table.count), None)
            self._rows[title] = rows or {f"{row:06}": row for row in range(self._table.count)}
        return self._rows[title]


#: A column's title and, if it holds structures, the field.
_Path = tuple[str, ...]


class _Table:
    """The columns of a Parquet file, read a few rows at a time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._parquet = require("pyarrow.parquet", "parquet")
        self._types = require("pyarrow", "parquet").types
        self._metadata = None
        with self._open() as file:
            self._metadata = file.metadata
            self.schema = file.schema_arrow
        groups = map(self._metadata.row_group, range(self._metadata.num_row_groups))
        self._starts = [0, *itertools.accumulate(group.num_rows for group in groups)]
        self.count = self._starts[-1]

    def image_columns(self) -> dict[str, _Path]:
        """The columns of bytes, or of structures with a field "bytes", that hold pictures."""
        found: dict[str, _Path] = {}
        for field in self.schema:
            path = (field.name, "bytes") if self._has_field(field.name, "bytes") else (field.name,)
            kind = field.type.field("bytes").type if len(path) > 1 else field.type
            if "binary" in str(kind).partition("<")[0] and self._holds_pictures(path):
                found[field.name] = path
        return found

    def naming_columns(self, title: str) -> list[_Path]:
        """The columns that may name the images of one, from the likeliest."""
        paths: list[_Path] = [(title, "path")] if self._has_field(title, "path") else []
        for pattern in _NAMING_TITLES:
            fields = (field for field in self.schema if pattern.fullmatch(field.name))
            paths += [(field.name,) for field in fields if self._can_name(field.type)]
        return paths

    def rows_by(self, path: _Path) -> dict[str, int]:
        """Each row by its cell in a column, which leaves out empty cells and repeats."""
        rows = {}
        with self._open() as file:
            batches = file.iter_batches(8192, columns=[".".join(path)], use_threads=False)
            cells = (cell for batch in batches for cell in _column(batch, path).to_pylist())
            try:
                for row, cell in enumerate(cells):
                    if cell not in (None, ""):
                        rows[_as_name(str(cell))] = row
            except OSError as error:
                if isinstance(error, StorageError):
                    raise
                raise FolderError(f"{self._name}: its column {path[0]!r} is damaged") from error
        return rows

    def start_of_group(self, row: int) -> int:
        """The first row of the row group that a row is in."""
        return self._starts[self._group_of(row)]

    def cells(self, path: _Path, start: int) -> Generator[bytes, None, None]:
        """A column's bytes in the row group that begins at `start`. An empty cell gives none."""
        group = self._group_of(start)
        assert self._metadata is not None
        details = self._metadata.row_group(group)
        rows = _BATCH_BYTES * details.num_rows // max(details.total_byte_size, 1)
        rows = min(max(rows, 1), _MOST_BATCH_ROWS)
        with self._open() as file:
            for batch in file.iter_batches(rows, [group], [".".join(path)], use_threads=False):
                for cell in _column(batch, path).to_pylist():
                    yield cell or b""

    def _holds_pictures(self, path: _Path) -> bool:
        groups = (self.cells(path, start) for start in sorted(set(self._starts) - {self.count}))
        filled = filter(None, itertools.chain.from_iterable(groups))
        try:
            return any(map(format_of, itertools.islice(filled, _SAMPLE)))
        except StorageError:
            raise
        except (OSError, ValueError):
            return True  # Its first rows are damaged, and will fail by name.

    def _group_of(self, row: int) -> int:
        return bisect.bisect_right(self._starts, row) - 1

    def _has_field(self, title: str, name: str) -> bool:
        kind = self.schema.field(title).type
        return bool(self._types.is_struct(kind) and kind.get_field_index(name) >= 0)

    def _can_name(self, kind: Any) -> bool:
        return bool(self._types.is_integer(kind) or "string" in str(kind).partition("<")[0])

    def _open(self) -> Any:
        """Without a buffer, or with `pre_buffer`, pyarrow would read a whole row group at once."""
        return self._parquet.ParquetFile(
            remote.open_file(self._name, "exact") if remote.is_url(self._name) else self._name,
            metadata=self._metadata,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )


def _column(batch: Any, path: _Path) -> Any:
    column = batch.column(0)
    return column.flatten()[0] if len(path) > 1 else column


def _as_name(cell: str) -> str:
    """A relative path, although a cell may hold one from the machine that made the table."""
    parts = posixpath.normpath(cell.replace("\\", "/").replace("::", "/")).split("/")
    return "/".join(part.lstrip(".") for part in parts if part.strip("."))
