"""What a run keeps about each image."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Record:
    """One line of a journal. The fields up to `source` are a row of the manifest."""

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
    perimeter: float | None = None
    confidence: float | None = None
    flags: str | None = None
    seconds: float | None = None
    origin: Literal["computed", "corrected"] | None = None
    review: Literal["accepted", "rejected"] | None = None
    source: str
    #: The photograph's size and modification time when it was listed.
    stamp: tuple[int, str] | None = None
    #: The size of each file that was written, by its path in the output folder.
    outputs: dict[str, int] = field(default_factory=dict)
    crop_margin: float | None = None
    #: Of the computed mask.
    fingerprint: str | None = None
    #: The revision of the image's review that the outputs follow.
    revision: str | None = None
    #: Under a correction, the computed mask's confidence and flags.
    computed: dict[str, Any] | None = None
    #: In a comparison: the scores, and what they rest on.
    trial: dict[str, Any] | None = None

    def matches(self, stamp: tuple[int, str] | None) -> bool:
        """Whether the photograph with this stamp is the one that was read."""
        return self.stamp is not None and tuple(self.stamp) == stamp


_NAMES = [each.name for each in fields(Record)]
COLUMNS = tuple(_NAMES[: _NAMES.index("source") + 1])
