"""Lists of images: a text file with a path on each line, or a table with a column of them."""

import csv
import io
import posixpath
from collections import defaultdict

from lesionfast.core.errors import FolderError
from lesionfast.core.extras import require
from lesionfast.files import storage
from lesionfast.files.names import is_image_name

chardet, clevercsv = (require(module, "lists") for module in ("chardet", "clevercsv"))


def read_rows(name: str) -> list[list[str]]:
    """The cells of a table as a spreadsheet saves it, without the spaces round them."""
    try:
        data = storage.read(name)
    except OSError as error:
        raise FolderError(f"{name}: {error.strerror or error}") from error
    text = data.decode(chardet.detect(data)["encoding"] or "utf-8", "replace").replace("\0", "")
    if name.lower().endswith(".txt") and "\t" not in text:  # A comma there is part of a name.
        return [[line.strip().strip('"')] for line in text.splitlines()]
    dialect = clevercsv.Detector().detect(text[:20_000], delimiters=list(",;\t|"))
    separator = (dialect and dialect.delimiter) or ","
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise FolderError(f"{name}, line {rows.line_num}: {error}") from error


def read_list(name: str, column: str | None = None) -> list[str]:
    """The absolute names in the column of images, from its first image down."""
    paths, headers = defaultdict[int, list[str]](list), dict[int, str]()
    for row in read_rows(name):
        for index, cell in enumerate(row):
            if cell and (index in paths or is_image_name(cell)):
                paths[index].append(cell)
            elif cell and not paths:
                headers[index] = cell
    titles = {index: headers.get(index, str(index + 1)) for index in paths}
    chosen = [
        index for index in paths if column is None or titles[index].casefold() == column.casefold()
    ]
    if len(chosen) != 1:
        if not paths:
            raise FolderError(
                f"{name} lists no image files; each needs its extension, such as .jpg"
            )
        options = " and ".join(map(repr, titles.values()))
        raise FolderError(f"{name} lists images under {options}; choose one with --column")
    folder = posixpath.dirname(name)
    return [_locate(path, folder) for path in paths[chosen[0]]]


def _locate(path: str, folder: str) -> str:
    """Relative paths start at the list or, if the file is not there, at the working folder."""
    if storage.is_url(path):
        return path
    path = path.replace("\\", "/")
    places = [storage.absolute(place) for place in (posixpath.join(folder, path), path)]
    return next(filter(storage.stamp, places), places[0])
