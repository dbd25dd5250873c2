"""Groups of images: by lesion size, and by the columns of the user's table."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from lesionfast.core.errors import FolderError
from lesionfast.files.names import folded

#: The images of each group, in the order of display.
Grouping = dict[str, list[str]]

MISSING = "(missing)"
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MOST_NUMBERS = 8
_MOST_GROUPS = 20
_SIZES = ("under 5% of the image", "5% to 25%", "25% or more")


def by_size(shares: dict[str, float]) -> Grouping:
    sizes = np.digitize(list(shares.values()), [0.05, 0.25]).tolist()
    return _collect(
        {image: (size, _SIZES[size]) for image, size in zip(shares, sizes, strict=True)}
    )


def metadata_groups(
    table: str | None, sources: dict[str, str], wanted: Sequence[str]
) -> tuple[dict[str, Grouping], list[str]]:
    """The groupings by the wanted columns, or by all that suit, and notes on the table.

    `sources` has each image's place by its name.
    """
    if not table:
        return {}, []
    from lesionfast.datasets.metadata import read_metadata

    columns, note = read_metadata(table, sources)
    titles = [folded(title).strip() for title in ([wanted] if isinstance(wanted, str) else wanted)]
    if unknown := [title for title in titles if title not in columns]:
        raise FolderError(f"{table} has no column {unknown[0]!r}; it has {', '.join(columns)}")
    groups = {}
    for title in titles or columns:
        # The normal form makes full-width letters and digits ordinary.
        cells = {image: normalize("NFKC", columns[title].get(image, "")) for image in sources}
        commas = [cell for cell in cells.values() if "," in cell]
        is_ambiguous = bool(commas) and all(map(_THOUSANDS.fullmatch, commas))
        if is_ambiguous and titles:
            raise FolderError(f"{table}: is {commas[0]} a decimal, or thousands? Drop the comma")
        grouping = _group(cells)
        if not is_ambiguous and (titles or len(grouping) <= _MOST_GROUPS):
            groups[title] = grouping
    return groups, [note] if note else []


def _group(cells: dict[str, str]) -> Grouping:
    """Numbers first, cut at their quartiles if there are many; then words; then the missing."""
    places = {image: (math.inf, cell) for image, cell in cells.items() if cell not in _BLANKS}
    numbers = {
        image: float(cell.replace(",", "."))
        for image, cell in cells.items()
        if _NUMBER.fullmatch(cell)
    }
    values = np.array(list(numbers.values()))
    bins = values
    if np.unique(values).size > _MOST_NUMBERS:
        bins = np.digitize(values, np.quantile(values, [0.25, 0.5, 0.75]), right=True)
    spans = {each: np.sort(values[bins == each])[[0, -1]] for each in set(bins)}
    for image, each in zip(numbers, bins, strict=True):
        places[image] = each, " to ".join(dict.fromkeys(f"{end:.12g}" for end in spans[each]))
    missing = [image for image in cells if image not in places]
    return _collect(places) | ({MISSING: missing} if missing else {})


def _collect(places: dict[str, tuple[float, str]]) -> Grouping:
    """From each image's rank and group."""
    groups = defaultdict(list)
    for image in sorted(places, key=places.__getitem__):
        groups[places[image][1]].append(image)
    return dict(groups)
