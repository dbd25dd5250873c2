"""CSV files that are safe to open in a spreadsheet."""

import codecs
import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from lesionfast.core.atomic import open_atomic

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with open_atomic(path) as file:
        write_rows(file, columns, rows)


def write_rows(
    file: IO[bytes], columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """UTF-8. Text that could be taken for a formula gets an apostrophe; None and NaN are empty."""
    writer = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"))
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return "'" + value
    return None if isinstance(value, float) and math.isnan(value) else value
