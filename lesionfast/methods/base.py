"""What every method is, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.methods.parameters import Parameters


@dataclass(frozen=True)
class Detection:
    """What a method found, before `segment` makes a `Result` of it.

    Attributes
    ----------
    outline
        The lesion.
    flags
        What the method has to say about it.
    stages
        A function that gives the intermediate results by name, which cost nothing until then.
    quality
        The confidence and further flags, or None from a method that has no view of its own on them.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> detection = lesionfast.Snake().prepare(draw_lesion().image).finding()
    >>> detection.outline.shape
    (480, 640)
    >>> detection.stages()["status"] in ("converged", "blocked")
    True
    """

    outline: Outline
    flags: tuple[Flag, ...] = ()
    stages: Callable[[], dict[str, Any]] = dict
    quality: Quality | None = None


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
    def find(self, photo: Photo, hints: Hints) -> Detection:
        """Outline the lesion, at the photo's size."""
