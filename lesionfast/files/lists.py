"""Lists of images: a text file with a path on each line, or a table with a column of them."""

import io
import posixpath
from collections import defaultdict

import charset_normalizer
import clevercsv

from lesionfast.errors import FolderError
from lesionfast.files import storage
from lesionfast.files.names import is_image_name


def read_list(name: str, column: str | None = None) -> tuple[list[str], int]:
    """The images' absolute names, and the number of other rows, such as titles and headers."""
    text = str(charset_normalizer.from_bytes(storage.read(name)).best() or "")
    dialect = clevercsv.Detector().detect(text[:20_000], delimiters=list(",;\t|"))
    rows = clevercsv.reader(io.StringIO(text, newline=None), dialect or "excel")
    if name.lower().endswith(".txt") and "\t" not in text:  # A comma there is part of a name.
        rows = ([line.strip().strip('"')] for line in text.splitlines())
    paths, headers, count = defaultdict(list), dict[int, str](), 0
    for row in rows:
        cells = {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
        named = {index: cell for index, cell in cells.items() if is_image_name(cell)}
        for index, cell in named.items():
            paths[index].append(cell)
        if not paths:
            headers |= cells
        count += bool(cells)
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
    return [_locate(path, folder) for path in paths[chosen[0]]], count - len(paths[chosen[0]])


def _locate(path: str, folder: str) -> str:
    """Relative paths start at the list or, if the file is not there, at the working folder."""
    if storage.is_url(path):
        return path
    path = path.replace("\\", "/")
    places = [storage.absolute(place) for place in (posixpath.join(folder, path), path)]
    return next(filter(storage.stamp, places), places[0])
