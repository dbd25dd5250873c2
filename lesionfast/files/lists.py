"""Lists of images: a text file with a path on each line, or a table with a column of them."""

import csv
import io
import posixpath
from collections import defaultdict
from collections.abc import Iterable

import charset_normalizer
import clevercsv

from lesionfast.errors import FolderError
from lesionfast.files import storage
from lesionfast.files.names import is_image_name


def read_list(name: str, column: str | None = None) -> list[str]:
    """The absolute names in the column of images, from its first image down."""
    text = str(charset_normalizer.from_bytes(storage.read(name)).best() or "").replace("\0", "")
    if name.lower().endswith(".txt") and "\t" not in text:  # A comma there is part of a name.
        rows: Iterable[list[str]] = ([line.strip().strip('"')] for line in text.splitlines())
    else:
        dialect = clevercsv.Detector().detect(text[:20_000], delimiters=list(",;\t|"))
        separator = (dialect and dialect.delimiter) or ","
        rows = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
    paths, headers = defaultdict[int, list[str]](list), dict[int, str]()
    for row in rows:
        for index, cell in enumerate(map(str.strip, row)):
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
