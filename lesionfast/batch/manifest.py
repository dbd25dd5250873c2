"""Reading a run's records back from its manifest, for a copy that lost its hidden folder."""

import codecs
import contextlib
import csv
from typing import Any

from lesionfast.batch.journal import Records
from lesionfast.batch.records import COLUMNS, FORMAT_1_COLUMNS, STORED_TYPES
from lesionfast.core.errors import FolderError
from lesionfast.files import storage
from lesionfast.files.tables import read_rows

_HEADER = ",".join(FORMAT_1_COLUMNS).encode()


def is_manifest(name: str) -> bool:
    """Whether a file exists and begins with a manifest's columns."""
    if storage.stamp(name) is None or storage.is_folder(name):
        return False
    with storage.open_file(name) as file:
        start = file.read(len(codecs.BOM_UTF8) + len(_HEADER))
    return start.removeprefix(codecs.BOM_UTF8).startswith(_HEADER)


def read_manifest(name: str) -> Records:
    """The records, which know no stamps and no output but the mask."""
    if not is_manifest(name):
        raise FolderError(
            f"{name} is missing or was changed, and the folder .lesionfast is gone too. Restore "
            "either, or segment into a new folder and copy corrections/ there"
        )
    records = Records()
    try:
        for row in read_rows(storage.read(name)):
            stored = {column: _parse(column, row[column]) for column in COLUMNS if column in row}
            if "mask" in stored:
                stored["outputs"] = {stored["mask"]: (None, [])}
                stored.setdefault("flags", "")
            records.take(stored)
    except csv.Error as error:
        raise FolderError(f"{name} is damaged: {error}") from error
    return records


def _parse(column: str, cell: str) -> Any:
    for number in STORED_TYPES[column] & {int, float}:
        with contextlib.suppress(ValueError):
            return number(cell)
    return cell
