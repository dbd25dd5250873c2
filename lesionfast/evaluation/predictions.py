"""What other people's methods give: masks or probabilities, in files or arrays, of any size."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ImageError, ParameterError
from lesionfast.core.photo import check_size
from lesionfast.core.types import Field, Mask, Shape
from lesionfast.datasets.listing import File
from lesionfast.files import storage
from lesionfast.files.decoding import decode
from lesionfast.files.failures import explained
from lesionfast.files.masks import (
    LesionValueError,
    MaskOrientationError,
    MaskSizeError,
    StoredMask,
    align,
    alignments,
    decode_mask,
)
from lesionfast.files.masks.layers import WHITE, Layer, white_level
from lesionfast.files.names import JPEG_EXTENSIONS, extension_of
from lesionfast.files.orientation import upright_shape
from lesionfast.files.signatures import format_of

THRESHOLD = 0.5
ARRAY_EXTENSION = "npy"
#: Rounding, and cubic interpolation, take probabilities this far beyond 0 and 1.
_SLACK = 0.05


@dataclass(frozen=True)
class Prediction:
    """A method's result for one image, at the method's own size."""

    #: From 0 to 1, or booleans.
    values: Field | Mask
    #: The probability above which a pixel is lesion.
    threshold: float = THRESHOLD
    #: As in `StoredMask`.
    orientation: int = 1
    turned: bool = False

    def at(self, shape: Shape | None = None) -> StoredMask:
        """Its mask. At another shape, the values are interpolated bilinearly and then cut."""
        values = self.values
        if shape is not None and shape != values.shape:
            values = _resized(values, shape)
        mask = values if values.dtype == bool else values > self.threshold
        return StoredMask(mask.astype(bool, copy=False), True, self.orientation, self.turned)


@dataclass(frozen=True)
class PredictionOptions:
    """How predictions become masks."""

    #: Whether one of another size is stretched over the whole image.
    resize: bool = False
    threshold: float = THRESHOLD
    #: If the pictures are known to be probability maps, their level for certainty; or else 0.
    #: A faint map alone looks like labels, or like a bright one of fewer bits.
    white: float = 0

    def __post_init__(self) -> None:
        check_range("threshold", self.threshold, 0, 1)
        if self.threshold == 1:
            raise ParameterError("no probability is above a threshold of 1")

    def changes(self) -> dict[str, Any]:
        """Those options that are not at their default."""
        defaults = vars(PredictionOptions())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def for_files(self, files: Iterable[File]) -> Self:
        """These options for one method's pictures, of which the largest shows what they are."""
        largest = max(files, key=lambda file: file.stamp.size if file.stamp else 0, default=None)
        if largest is None or largest.extension in (ARRAY_EXTENSION, *JPEG_EXTENSIONS):
            return self
        try:
            data = storage.read(largest.source)
            levels = _levels(data) if _is_map(decode_mask(data, largest.source), data) else None
        except (ImageError, OSError):
            return self
        return self if levels is None else replace(self, white=_white(levels))

    def from_array(self, output: Any) -> Prediction:
        """From an array or a tensor, which may have axes for the batch and the classes."""
        values = _lesion_plane(_as_array(output))
        check_size(*values.shape)
        if values.dtype.kind == "b":
            return Prediction(values.view(np.uint8) != 0)
        if any(((values == 0) | (values == lesion)).all() for lesion in (1, WHITE)):
            return Prediction(values != 0)
        _check_probabilities(values)
        return Prediction(values.astype(np.float32), self.threshold)

    def read(self, source: str) -> Prediction:
        """From a picture or a NumPy file."""
        with explained(source):
            data = storage.read(source)
            if extension_of(source) == ARRAY_EXTENSION:
                return self.from_array(np.load(io.BytesIO(data), allow_pickle=False))
        try:
            stored = decode_mask(data, source)
        except LesionValueError as error:  # Its remedy is an option for the truth alone.
            raise ImageError(
                f"{source}: the prediction is in colour, and not on black; save it in grey levels"
            ) from error
        prediction = Prediction(stored.mask, THRESHOLD, stored.orientation, stored.turned)
        levels = _levels(data) if self.white or _is_map(stored, data) else None
        if levels is None:
            return prediction
        with explained(source):
            probabilities = _probabilities(levels, max(self.white, _white(levels)))
        return replace(prediction, values=probabilities, threshold=self.threshold)

    def lay(
        self, prediction: Prediction, shape: Shape, orientation: int = 1, view: str | None = None
    ) -> Mask:
        """Its mask on the stored pixels of a photograph with this shape and orientation tag.

        `view` says whether a prediction without a tag is of the "stored" or the "upright" image.
        """
        stored = prediction.at()
        if alignments(stored, shape, orientation):
            return align(stored, shape, orientation, view)
        upright = upright_shape(shape, orientation)
        if not self.resize:
            height, width = upright_shape(stored.mask.shape, stored.orientation)
            raise MaskSizeError(
                f"the prediction is {width}x{height}, but the image is {upright[1]}x{upright[0]}; "
                "pass --resize to score it at the truth's size"
            )
        if stored.turned or stored.orientation != 1:
            own_shape = upright_shape(upright, stored.orientation)
            return align(prediction.at(own_shape), shape, orientation)
        if orientation != 1 and view is None:
            raise MaskOrientationError(
                f"the photograph has the orientation tag {orientation} and the prediction has "
                "none; say on which view it was made with --truth-orientation stored or upright"
            )
        resized = prediction.at(upright if view == "upright" else shape)
        return align(resized, shape, orientation, view)


def _is_map(stored: StoredMask, data: bytes) -> bool:
    """Whether a picture has shades, or fractions, which no labels do."""
    if not stored.binary:
        return True
    levels = _levels(data) if format_of(data) == "TIFF" else None
    return levels is not None and bool((levels % 1).any())


def _levels(data: bytes) -> NDArray[Any] | None:
    """A picture's grey levels at their own depth, or None if it is a mask in colour."""
    layer = Layer.from_picture(decode(data))
    if layer.values.ndim == 2 and layer.palette is None and layer.alpha is None:
        return layer.values
    return layer.on_black[0] if len(layer.on_black) == 1 else None


def _white(levels: NDArray[Any]) -> float:
    """The level for certainty, as far as one picture shows it."""
    if levels.dtype.kind == "f" and levels.max() <= 1 + _SLACK:
        return 1
    return max(white_level(levels), WHITE)


def _probabilities(levels: NDArray[Any], white: float) -> Field:
    if levels.min() < -_SLACK:  # Logits, which would pass for very dark grey.
        _check_probabilities(levels)
    # Eight bits are divided by 256, so that a threshold of 0.5 is ISIC's "above 128".
    return np.asarray(levels / np.float32(1 if white == 1 else white + 1), np.float32)


def _as_array(output: Any) -> NDArray[Any]:
    if hasattr(output, "detach"):  # PyTorch's, which may be on a GPU or of a type that NumPy lacks.
        output = output.detach().cpu()
        output = output.float() if output.is_floating_point() else output
    values = np.asarray(output)
    if values.dtype.kind not in "buif":
        raise ImageError(f"the prediction is no array of numbers, but {type(output).__name__}")
    return values


def _lesion_plane(values: NDArray[Any]) -> NDArray[Any]:
    """Without axes of length one; of a softmax over skin and lesion, the second class."""
    plane = values if values.ndim == 2 else values.squeeze()
    if plane.ndim == 2:
        return plane
    for axis in (0, 2) if plane.ndim == 3 else ():
        if plane.shape[axis] == 2 and np.allclose(plane.sum(axis), 1, atol=_SLACK):
            return np.asarray(plane.take(1, axis))
    raise ImageError(
        f"the prediction has shape {values.shape}; give one plane, or a softmax over two classes"
    )


def _check_probabilities(values: NDArray[Any]) -> None:
    least, most = values.min(), values.max()
    if np.isnan(least):
        raise ImageError("the prediction holds NaN")
    if least < -_SLACK or most > 1 + _SLACK:
        remedy = "apply a sigmoid to logits" if least < -_SLACK else "divide grey levels by 255"
        raise ImageError(
            f"the prediction runs from {least:.3g} to {most:.3g}, but must hold probabilities, "
            f"booleans, or 0 and 255; {remedy}"
        )


def _resized(values: Field | Mask, shape: Shape) -> Field:
    from PIL import Image

    picture = Image.fromarray(values.astype(np.float32))
    return np.asarray(picture.resize(shape[::-1], Image.Resampling.BILINEAR))
