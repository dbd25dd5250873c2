"""Tables with a row per image."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lesionfast.core.errors import FolderError
from lesionfast.datasets.lookup import Lookup
from lesionfast.files.lists import read_rows
from lesionfast.files.names import folded

#: The indices of each image's rows.
_RowsByImage = dict[str, list[int]]


class Metadata(NamedTuple):
    #: Each column's cells by image, in folded case.
    columns: dict[str, dict[str, str]]
    #: What the user should know about the images that have no row.
    note: str | None


def read_metadata(table: str, sources: dict[str, str]) -> Metadata:
    """Find each image's row. `sources` has the place of each image, by its name."""
    rows = [[" ".join(folded(cell).split()) for cell in row] for row in read_rows(table)]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    lookup = Lookup(sources)
    readings = [_rows_by_image(cells, lookup) for cells in zip(*rows, strict=True)]
    if not any(readings):
        raise FolderError(f"no column of {table} names any of the images, {_such_as([*sources])}")
    key, titles = _read_header(table, rows, readings)

    columns: dict[str, dict[str, str]] = {title: {} for title in titles.values()}
    owners: dict[int, str] = {}
    for image, lines in readings[key].items():
        for line in lines:
            row = rows[line]
            where = f"{table}, row {line + 1}"
            if owners.setdefault(line, image) != image:
                raise FolderError(f"{where}: {row[key]} could be {owners[line]} or {image}")
            if any(row[max(key, *titles) + 1 :]):
                raise FolderError(f"{where} has more cells than the header; quote its text")
            for place, title in titles.items():
                if columns[title].setdefault(image, row[place]) != row[place]:
                    raise FolderError(f"{where}: {image} already has another {title}")

    missing = [image for image in sources if image not in readings[key]]
    if not missing:
        return Metadata(columns, None)
    counts = f"{len(readings[key])} of the {len(sources)} images"
    return Metadata(columns, f"{table} has rows for only {counts}, not others {_such_as(missing)}")


def _such_as(images: list[str]) -> str:
    accented = [image for image in images if not image.isascii()]
    if accented:
        return f"such as {min(accented)}; the table's encoding may be why, so save it as UTF-8"
    return f"such as {min(images)}"


def _rows_by_image(cells: Sequence[str], lookup: Lookup) -> _RowsByImage:
    """Where several rows could mean an image, those that share most of its path do."""
    lines_by_cell = defaultdict(list)
    for line, cell in enumerate(cells):
        lines_by_cell[cell].append(line)
    rows: _RowsByImage = {}
    most_shared: dict[str, int] = {}
    for cell, lines in lines_by_cell.items():
        for image, shared in lookup.matches(cell).items():
            if shared > most_shared.get(image, -1):
                most_shared[image] = shared
                rows[image] = lines
            elif shared == most_shared[image]:
                rows[image] = sorted(rows[image] + lines)
    return rows


def _read_header(
    table: str, rows: list[list[str]], readings: list[_RowsByImage]
) -> tuple[int, dict[int, str]]:
    """The column that names the images, and the titles of the others by column."""
    most = max(map(len, readings))
    keys = [place for place, reading in enumerate(readings) if len(reading) == most]
    first = min(lines[0] for key in keys for lines in readings[key].values())
    # A title above the header is shorter, and a column of row numbers may have no name.
    header = max(rows[:first], key=lambda row: sum(map(bool, row[1:])), default=[""] * len(rows[0]))
    key, *rivals = [each for each in keys if re.search("image|file|photo", header[each])] or keys
    for rival in rivals:
        if readings[rival] != readings[key]:
            raise FolderError(
                f"{table}: {header[key]!r} or {header[rival]!r} may name the images; "
                "call one 'image'"
            )
    titles = {place: title for place, title in enumerate(header) if title and place != key}
    is_data = re.sub(r"\d", "0", header[key]) == re.sub(r"\d", "0", rows[first][key])
    if is_data or not titles or len(set(titles.values())) < len(titles):
        raise FolderError(f"{table} needs a header row, with a different name for each column")
    return key, titles
