"""Reading text files and tables as rows of cells."""

import csv
import io

from lesionfast.core.errors import FolderError
from lesionfast.core.extras import require
from lesionfast.files import storage

chardet = require("chardet", "lists")
clevercsv = require("clevercsv", "lists")

_CHARACTERS_FOR_SEPARATOR = 20_000


def read_rows(name: str) -> list[list[str]]:
    """The cells of a table as a spreadsheet saves it, without the spaces round them."""
    try:
        data = storage.read(name)
    except OSError as error:
        raise FolderError(f"{name}: {error.strerror or error}") from error
    # All of it, since the first accent may come late.
    encoding = chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    text = data.decode(encoding or "utf-8", "replace").replace("\0", "")
    lines = io.StringIO(text, newline=None)
    if name.lower().endswith(".txt") and "\t" not in text:  # A comma there is part of a name.
        return [[line.strip().strip('"')] for line in lines]
    dialect = clevercsv.Detector().detect(
        text[:_CHARACTERS_FOR_SEPARATOR], delimiters=list(",;\t|")
    )
    separator = (dialect and dialect.delimiter) or ","
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise FolderError(f"{name}, line {rows.line_num}: {error}") from error
