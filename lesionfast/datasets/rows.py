"""In a table, a mask belongs to the photograph in its row, whatever either was once called."""

from collections import defaultdict

from lesionfast.datasets.listing import File, named
from lesionfast.files import storage


def named_by_row(masks: list[File], photographs: list[File]) -> list[File]:
    """Each mask in a table under the name of its row's photograph, but in its own column.

    A row with several photographs does not tell, so its masks keep their names.
    """
    rows = [storage.row_of(mask.source) for mask in masks]
    if not any(rows):
        return masks
    by_row = defaultdict(list)
    for photograph in photographs:
        by_row[storage.row_of(photograph.source)].append(photograph)
    return [
        _named_after(by_row[row][0], mask) if row and len(by_row[row]) == 1 else mask
        for mask, row in zip(masks, rows, strict=True)
    ]


def _named_after(photograph: File, mask: File) -> File:
    column = mask.name.removesuffix(_name_in_column(mask))
    return named(column + _name_in_column(photograph), mask.source)._replace(
        name=mask.name, stamp=mask.stamp, extension=mask.extension
    )


def _name_in_column(cell: File) -> str:
    return cell.source.rpartition("::")[2].partition("/")[2]
