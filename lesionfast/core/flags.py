"""What is said about a mask: its confidence and its flags."""

from enum import StrEnum
from typing import NamedTuple


class Flag(StrEnum):
    """Something to know about a mask. Flags compare equal to their text.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion(centre=(0.9, 0.5))
    >>> "touches_edge" in lesionfast.segment(image, "threshold").flags
    True
    """

    NOTHING_FOUND = "nothing_found"
    BLANK = "blank"
    TOUCHES_EDGE = "touches_edge"
    LOW_CONTRAST = "low_contrast"
    SEVERAL_LESIONS = "several_lesions"
    NOT_SKIN = "not_skin"
    EDGE_FALLBACK = "edge_fallback"
    OTSU_FALLBACK = "otsu_fallback"
    START_KEPT = "start_kept"
    NOT_CONVERGED = "not_converged"

    def __repr__(self) -> str:
        return repr(self.value)


class Quality(NamedTuple):
    """How far to trust a mask. A `Result` has both of these as its own attributes.

    Attributes
    ----------
    confidence
        An estimate of the mask's Jaccard against an expert's, from 0 to 1.
    flags
        What else there is to know about the mask.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> 0 < lesionfast.segment(draw_lesion().image).confidence < 1
    True
    """

    confidence: float
    flags: tuple[Flag, ...]
