"""Tables with a row per image."""

import posixpath
import re
from collections import defaultdict

from lesionfast.core.errors import FolderError
from lesionfast.files.lists import read_rows
from lesionfast.files.names import folded, is_image_name

#: Each image's rows, by their indices.
_Rows = dict[str, list[int]]


def read_columns(table: str, sources: dict[str, str]) -> dict[str, dict[str, str]]:
    """Each column's cells by image, in folded case. `sources` has each image's place."""
    rows = [[" ".join(folded(cell).split()) for cell in row] for row in read_rows(table)]
    width = max(map(len, rows), default=0)
    rows, names = [row + [""] * (width - len(row)) for row in rows], _Names(sources)
    readings = [names.rows_in(cells) for cells in zip(*rows, strict=True)]
    if not (most := max(map(len, readings), default=0)):
        raise FolderError(f"no column of {table} names any of the images, such as {min(sources)}")
    keys = [place for place, reading in enumerate(readings) if len(reading) == most]
    first = min(line for key in keys for lines in readings[key].values() for line in lines)
    # A title above the header is shorter, and a column of row numbers may have no name.
    header = max(rows[:first], key=lambda row: sum(map(bool, row[1:])), default=[""] * width)
    key, *rivals = [each for each in keys if re.search("image|file|photo", header[each])] or keys
    if rival := next((each for each in rivals if readings[each] != readings[key]), None):
        raise FolderError(
            f"{table}: {header[key]!r} or {header[rival]!r} may name the images; call one 'image'"
        )
    titles = {place: title for place, title in enumerate(header) if title and place != key}
    is_data = re.sub(r"\d", "0", header[key]) == re.sub(r"\d", "0", rows[first][key])
    if is_data or not 0 < len(titles) == len(set(titles.values())):
        raise FolderError(f"{table} needs a header row, with a different name for each column")
    columns, owners = {title: dict[str, str]() for title in titles.values()}, dict[int, str]()
    for line, image in sorted(
        (each, name) for name, lines in readings[key].items() for each in lines
    ):
        row, where = rows[line], f"{table}, row {line + 1}"
        if owners.setdefault(line, image) != image:
            raise FolderError(f"{where}: {row[key]} could be {owners[line]} or {image}")
        if any(row[max(key, *titles) + 1 :]):
            raise FolderError(f"{where} has more cells than the header; quote its text")
        for place, title in titles.items():
            if columns[title].setdefault(image, row[place]) != row[place]:
                raise FolderError(f"{where}: {image} already has another {title}")
    return columns


class _Names:
    """Finds images by the end of their path, with or without its extension."""

    def __init__(self, sources: dict[str, str]) -> None:
        self._by_name = defaultdict[str, list[tuple[str, list[str]]]](list)
        for image, source in sources.items():
            *folders, name = folded(source).replace("::", "/").split("/")
            for spelling in {name, posixpath.splitext(name)[0]}:
                self._by_name[spelling].append((image, folders[::-1]))

    def rows_in(self, cells: tuple[str, ...]) -> _Rows:
        """Where several rows could mean an image, those that share most of its path do."""
        best = defaultdict[str, tuple[int, list[int]]](lambda: (-1, []))
        for line, cell in enumerate(cells):
            *folders, name = cell.replace("\\", "/").split("/")
            stem = posixpath.splitext(name)[0] if is_image_name(name) else name
            for image, parents in self._by_name.get(name) or self._by_name.get(stem) or ():
                shared = len(posixpath.commonprefix([folders[::-1], parents]))
                if shared >= min(len(folders), image.count("/")) and shared >= best[image][0]:
                    best[image] = shared, [*best[image][1] * (shared == best[image][0]), line]
        return {image: lines for image, (_, lines) in best.items()}
