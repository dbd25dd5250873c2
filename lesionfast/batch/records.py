"""What a run keeps about each image."""

from dataclasses import dataclass, fields
from typing import Literal


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One line of a journal, and one row of the manifest."""

    image: str
    status: Literal["ok", "failed"]
    error: str | None = None
    mask: str | None = None
    width: int | None = None
    height: int | None = None
    orientation: int | None = None
    area: int | None = None
    min_row: int | None = None
    min_column: int | None = None
    max_row: int | None = None
    max_column: int | None = None
    confidence: float | None = None
    flags: str | None = None
    seconds: float | None = None
    source: str

    def row(self) -> dict[str, object]:
        return {column: getattr(self, column) for column in COLUMNS}


COLUMNS = tuple(field.name for field in fields(Record))
