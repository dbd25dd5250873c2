"""What every method is, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from numpy.typing import ArrayLike

from lesionfast.blocks.outline import Outline
from lesionfast.blocks.photo import Photo
from lesionfast.methods.parameters import Parameters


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


class Appraisal(NamedTuple):
    confidence: float
    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class Finding:
    """A method's outline. Stage outputs are made only if someone calls for them."""

    outline: Outline
    flags: tuple[Flag, ...] = ()
    stages: Callable[[], dict[str, Any]] = dict
    #: Left out by the methods that have no view of their own on how good the outline is.
    appraisal: Appraisal | None = None


@dataclass(frozen=True)
class Hints:
    """The per-image inputs that only some methods use."""

    init: Any = None
    features: Any = None
    regions: tuple[ArrayLike, ArrayLike] | None = None
    channel_axis: int | None = -1

    @property
    def given(self) -> list[str]:
        return [name for name in ("init", "features", "regions") if getattr(self, name) is not None]


@dataclass(frozen=True, kw_only=True)
class Method(Parameters, ABC):
    """The parameters of a way to outline a lesion."""

    #: The names of the hints that this method uses. Any other is refused.
    accepts: ClassVar[frozenset[str]] = frozenset()

    def identity(self) -> dict[str, Any]:
        """All that decides the masks, as plain values."""
        return {"method": type(self).__name__, **self.settings()}

    @abstractmethod
    def find(self, photo: Photo, hints: Hints) -> Finding:
        """Outline the lesion, at the photo's size."""
