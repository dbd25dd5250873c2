"""The reasons why a readable file cannot serve as a photograph's mask."""

from lesionfast.core.errors import ImageError


class LesionValueError(ImageError):
    """It cannot be told which of a mask's values is the lesion."""


class MaskOrientationError(ImageError):
    """It cannot be told whether a mask was drawn on the stored pixels or on the upright image."""


class MaskSizeError(ImageError):
    """A mask is not of its photograph's size."""


class NotAMaskError(ImageError):
    """The file holds a photograph, or only the line around a lesion."""
