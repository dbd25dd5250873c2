"""What every method is, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from numpy.typing import ArrayLike

from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Planes, Shape
from lesionfast.methods.parameters import Parameters
from lesionfast.methods.prompts import checked_boxes, checked_points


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
    thumbnail
        The whole photograph at the network's size, if the method has made that anyway.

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
    thumbnail: Planes | None = None


class Hints(NamedTuple):
    """The per-image inputs that only some methods use."""

    init: Any = None
    features: Any = None
    regions: tuple[ArrayLike, ArrayLike] | None = None
    channel_axis: int | None = -1
    #: Once `checked`, a pixel's row and column, and a half-open box within the image.
    point: Any = None
    box: Any = None

    @property
    def given(self) -> list[str]:
        if self.init is self.features is self.regions is self.point is self.box is None:
            return []  # The usual case, which is in a hurry.
        names = ("init", "features", "regions", "point", "box")
        return [name for name in names if getattr(self, name) is not None]

    def checked(self, shape: Shape) -> Self:
        """These hints, with the point and the box as tuples of whole numbers within an image."""
        hints = self
        if self.point is not None:
            hints = hints._replace(point=tuple(checked_points(self.point, shape).tolist()))
        if self.box is not None:
            hints = hints._replace(box=tuple(checked_boxes(self.box, shape).tolist()))
        return hints


@dataclass(frozen=True, kw_only=True)
class Method(Parameters, ABC):
    """The parameters of a way to outline a lesion."""

    #: The names of the hints that this method uses. Any other is refused.
    accepts: ClassVar[frozenset[str]] = frozenset()

    def identity(self) -> dict[str, Any]:
        """All that decides the masks, as plain values."""
        return {"method": type(self).__name__, **self.settings()}

    def check_hints(self, hints: Hints) -> None:
        """Raise `ParameterError` if this method cannot use one of the hints."""
        for name in hints.given:
            if name not in self.accepts:
                raise ParameterError(f"{type(self).__name__} cannot use {name}=")

    @abstractmethod
    def find(self, photo: Photo, hints: Hints) -> Detection:
        """Outline the lesion, at the photo's size."""
