"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lesionfast.core.atomic import open_atomic

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_PLAIN_TYPES = frozenset({int, type(None)})
_ROWS_PER_WRITE = 1000


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a table whole or not at all, as `write_rows` encodes it."""
    with open_atomic(path) as file:
        write_rows(file.write, columns, rows)


def write_rows(
    write: Callable[[bytes], object], columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """UTF-8. Text that could be taken for a formula gets an apostrophe; None and NaN are empty."""
    lines = itertools.chain([columns], (_cells(map(row.get, columns)) for row in rows))
    while True:
        text = io.StringIO()
        csv.writer(text).writerows(itertools.islice(lines, _ROWS_PER_WRITE))
        if not text.tell():
            return
        write(text.getvalue().encode("utf-8", "backslashreplace"))


def read_rows(data: bytes) -> Iterator[dict[str, str]]:
    """The rows that `write_rows` wrote, without their empty cells and added apostrophes."""
    text = io.StringIO(data.decode("utf-8-sig", "replace"), newline="")
    for row in csv.DictReader(text):
        yield {column: cell.removeprefix("'") for column, cell in row.items() if column and cell}


def _cells(values: Iterable[object]) -> list[object]:
    return [value if type(value) in _PLAIN_TYPES else _cell(value) for value in values]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value
