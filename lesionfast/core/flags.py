"""What is said about a mask: its confidence and its flags."""

from enum import StrEnum
from typing import NamedTuple


class Flag(StrEnum):
    """Something to know about a mask. Flags compare equal to their text."""

    NOTHING_FOUND = "nothing_found"
    BLANK = "blank"
    TOUCHES_EDGE = "touches_edge"
    LOW_CONTRAST = "low_contrast"
    SEVERAL_LESIONS = "several_lesions"
    EDGE_FALLBACK = "edge_fallback"
    OTSU_FALLBACK = "otsu_fallback"
    START_KEPT = "start_kept"
    NOT_CONVERGED = "not_converged"

    def __repr__(self) -> str:
        return repr(self.value)


class Quality(NamedTuple):
    confidence: float
    flags: tuple[Flag, ...]
