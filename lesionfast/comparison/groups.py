"""Groups of images: by lesion size, and by the columns of the user's table."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from lesionfast.errors import FolderError
from lesionfast.files.names import folded, is_image_name

#: The images of each group, in the order of display.
Grouping = dict[str, list[str]]

MISSING = "(missing)"
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MOST_NUMBERS, _MOST_GROUPS = 8, 20
_SIZES = ("under 5% of the image", "5% to 25%", "25% or more")


def by_size(shares: dict[str, float]) -> Grouping:
    sizes = np.digitize(list(shares.values()), [0.05, 0.25]).tolist()
    return _collect(
        {image: (size, _SIZES[size]) for image, size in zip(shares, sizes, strict=True)}
    )


def metadata_groups(table: str, images: list[str], wanted: Sequence[str]) -> dict[str, Grouping]:
    """Letter case does not count, and a column of many numbers is cut at its quartiles."""
    columns = _read_columns(table, images)
    titles = [folded(title).strip() for title in ([wanted] if isinstance(wanted, str) else wanted)]
    if unknown := [title for title in titles if title not in columns]:
        raise FolderError(f"{table} has no column {unknown[0]!r}; it has {', '.join(columns)}")
    groups = {
        title: _group(
            {image: columns[title].get(image, "") for image in images}, f"{table}, {title}"
        )
        for title in titles or columns
    }
    return {title: each for title, each in groups.items() if titles or len(each) <= _MOST_GROUPS}


def _read_columns(table: str, images: list[str]) -> dict[str, dict[str, str]]:
    """Each column's cells by image. The images' own column is the one that names most of them."""
    from lesionfast.files.lists import read_rows

    rows = [[" ".join(folded(cell).split()) for cell in row] for row in read_rows(table)]
    by_ending = defaultdict(list)
    for image in images:
        for ending in _endings(folded(image)):
            by_ending[ending].append(image)

    def named_by(cell: str) -> list[str]:
        return next((by_ending[each] for each in _endings(cell) if each in by_ending), [])

    hits = Counter(place for row in rows for place, cell in enumerate(row) if named_by(cell))
    if not hits:
        raise FolderError(f"no column of {table} names any of the images, such as {images[0]}")
    ((key, _),) = hits.most_common(1)
    named = [named_by(row[key]) if key < len(row) else [] for row in rows]
    above = rows[: next(line for line, matches in enumerate(named) if matches)]
    header = max(above, key=lambda row: sum(map(bool, row)), default=[])  # Titles are shorter.
    columns = {
        title: dict[str, str]() for place, title in enumerate(header) if title and place != key
    }
    if not columns or len(columns) < sum(map(bool, header[:key] + header[key + 1 :])):
        raise FolderError(f"{table} needs a header row, with a different name for each column")
    for line, (row, matches) in enumerate(zip(rows, named, strict=True), 1):
        if len(matches) > 1:
            raise FolderError(f"{table}, row {line}: {row[key]} could be {' or '.join(matches)}")
        if matches and any(row[len(header) :]):
            raise FolderError(f"{table}, row {line} has more cells than the header; quote its text")
        for title, cell in zip(header, row, strict=False) if matches else ():
            if title in columns and columns[title].setdefault(matches[0], cell) != cell:
                raise FolderError(f"{table}, row {line}: {matches[0]} already has another {title}")
    return columns


def _endings(path: str) -> list[str]:
    """A path, then ever shorter ends of it; then the same without an image's extension."""
    parts = path.replace("\\", "/").split("/")
    endings = ["/".join(parts[first:]) for first in range(len(parts))]
    return endings + [posixpath.splitext(each)[0] for each in endings if is_image_name(each)]


def _group(cells: dict[str, str], column: str) -> Grouping:
    given = {image: cell for image, cell in cells.items() if cell not in _BLANKS}
    missing = {MISSING: absent} if (absent := [each for each in cells if each not in given]) else {}
    if not all(map(_NUMBER.fullmatch, given.values())):
        return _collect({image: (0, cell) for image, cell in given.items()}) | missing
    if (commas := [cell for cell in given.values() if "," in cell]) and all(
        map(_THOUSANDS.fullmatch, commas)
    ):
        raise FolderError(f"{column}: {commas[0]} may be a decimal or thousands; drop the comma")
    numbers = {image: float(cell.replace(",", ".")) for image, cell in given.items()}
    if len(set(numbers.values())) <= _MOST_NUMBERS:
        return (
            _collect({image: (each, f"{each:.12g}") for image, each in numbers.items()}) | missing
        )
    values = np.array(list(numbers.values()))
    quarters = np.digitize(values, np.quantile(values, [0.25, 0.5, 0.75]), right=True)
    spans = {
        each: "{:.12g} to {:.12g}".format(*np.sort(values[quarters == each])[[0, -1]])
        for each in set(quarters)
    }
    places = {image: (each, spans[each]) for image, each in zip(numbers, quarters, strict=True)}
    return _collect(places) | missing


def _collect(places: dict[str, tuple[float, str]]) -> Grouping:
    """From each image's rank and group."""
    groups = defaultdict(list)
    for image in sorted(places, key=places.__getitem__):
        groups[places[image][1]].append(image)
    return dict(groups)
