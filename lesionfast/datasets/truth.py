"""Reading the truth with the options that settle it, and naming what is wrong with it."""

from dataclasses import dataclass
from typing import Literal, Self

from lesionfast.core.errors import ImageError
from lesionfast.core.types import Shape
from lesionfast.datasets import annotations
from lesionfast.datasets.pattern import Pattern
from lesionfast.datasets.problems import Kind, Problem
from lesionfast.files import masks
from lesionfast.files.failures import explained

TruthOrientation = Literal["stored", "upright"]

_KINDS: dict[type[ImageError], Kind] = {
    masks.LesionValueError: "unclear_value",
    masks.MaskOrientationError: "unclear_orientation",
    masks.MaskSizeError: "wrong_size",
    masks.NotAMaskError: "not_a_mask",
}


@dataclass(frozen=True)
class TruthOptions:
    """What the user has said about the truth, once it is checked."""

    pattern: Pattern | None
    #: A value in pictures, or a label in annotations.
    lesion_value: masks.LesionValueLike | None
    orientation: TruthOrientation | None

    @classmethod
    def of(
        cls,
        pattern: str | None,
        lesion_value: masks.LesionValueLike | None,
        orientation: TruthOrientation | None,
    ) -> Self:
        masks.check_truth_orientation(orientation)
        return cls(None if pattern is None else Pattern.parse(pattern), lesion_value, orientation)

    def check_suits(self, source: str) -> None:
        """Raise a ParameterError if the lesion's value can mean nothing in truth of this kind."""
        if self.lesion_value is not None and not annotations.is_annotation(source):
            masks.parse_lesion_value(self.lesion_value)

    def read(
        self, source: str, shape: Shape | None = None, orientation: int = 1
    ) -> masks.StoredMask:
        """A truth file, laid on the stored pixels of a photograph of this shape and tag."""
        if annotations.is_annotation(source):
            return self._read_annotation(source, shape, orientation)
        return masks.read_drawn_mask(
            source,
            shape,
            orientation,
            lesion_value=self.lesion_value,
            truth_orientation=self.orientation,
        )

    def _read_annotation(
        self, source: str, shape: Shape | None, orientation: int
    ) -> masks.StoredMask:
        """Annotation tools draw on the upright image."""
        labels = None if self.lesion_value is None else str(self.lesion_value)
        drawn = masks.StoredMask(annotations.read(source, labels))
        if shape is None:
            return drawn
        with explained(annotations.file_of(source)):
            mask = masks.align(drawn, shape, orientation, self.orientation or "upright")
        return masks.StoredMask(mask, orientation=orientation)


def problem_with(image: str, error: ImageError) -> Problem:
    """Why an image's truth could not be read or laid on it."""
    return Problem(_KINDS.get(type(error), "unreadable"), image, f"is left out: {error}")
