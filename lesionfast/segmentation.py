"""One image in, one result out."""

from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from lesionfast.core.errors import ParameterError
from lesionfast.core.flags import Flag, Quality
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box
from lesionfast.files.images import Source, open_photo
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.catalogue import resolve
from lesionfast.network.prediction import Prediction, Thumbnail
from lesionfast.network.weights import load_weights
from lesionfast.result import Result

if TYPE_CHECKING:
    from lesionfast.ops.features import Features


def segment(
    image: Source,
    method: str | Method | None = None,
    *,
    valid: ArrayLike | None = None,
    point: ArrayLike | None = None,
    box: ArrayLike | None = None,
    init: Any = None,
    features: "ArrayLike | Features | None" = None,
    regions: tuple[ArrayLike, ArrayLike] | None = None,
    channel_axis: int | None = -1,
    stages: bool = False,
) -> Result:
    """Outline the lesion in one image.

    Parameters
    ----------
    image
        A path, a file's bytes, a Pillow image, or an array of grey, RGB or RGBA pixels as uint8,
        uint16 or floats in [0, 1]. It is never changed.
    method
        A method's name, or its parameters such as ``Threshold(min_area=0.01)``.
    valid
        True on the pixels to consider. Fully transparent pixels are never valid.
    point
        The (row, column) of a click on the lesion that is meant.
    box
        A (min_row, min_column, max_row, max_column) box round it, which the mask stays within.
    init, features, regions
        A start (a mask, polygon or spline), a stack of channels, and a core and a background mask
        to train on. A method refuses those that it cannot use.
    channel_axis
        The colour axis of three-dimensional arrays.
    stages
        Whether to keep the method's intermediate results in `Result.stages`.

    Returns
    -------
    Result
        The mask at the image's size, with its contour, box, confidence and flags.

    Raises
    ------
    ImageError
        If the image cannot be read, is too large, or holds values out of range.
    ParameterError
        If the method is unknown or cannot use an argument, or a prompt lies outside the image.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, truth = draw_lesion()
    >>> result = lesionfast.segment(image)
    >>> lesionfast.score(result.mask, truth).jaccard > 0.8
    True
    """
    chosen = resolve(method)
    hints = Hints(init, features, regions, channel_axis, point, box)
    chosen.check_hints(hints)
    photo = open_photo(image, channel_axis).restricted(valid)
    return segment_photo(photo, chosen, hints, stages=stages)


def segment_all(
    image: Source,
    method: str | Method | None = None,
    *,
    valid: ArrayLike | None = None,
    channel_axis: int | None = -1,
) -> list[Result]:
    """Outline every lesion in one image.

    Parameters
    ----------
    image, valid, channel_axis
        As for `segment`.
    method
        `auto`, or its parameters such as ``Auto(threshold=0.4)``.

    Returns
    -------
    list of Result
        One for each lesion, most confident first; empty if none was found. The masks do not
        overlap, and one of them is that of `segment`.

    Raises
    ------
    ImageError
        If the image cannot be read, is too large, or holds values out of range.
    ParameterError
        If the method is not `auto`.

    Examples
    --------
    >>> import numpy as np
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> left = draw_lesion(0, centre=(0.5, 0.3), radius=0.1).image
    >>> right = draw_lesion(1, centre=(0.5, 0.7), radius=0.1).image
    >>> len(lesionfast.segment_all(np.minimum(left, right)))
    2
    """
    return segment_all_photo(open_photo(image, channel_axis).restricted(valid), resolve(method))


def segment_all_photo(photo: Photo, method: Method) -> list[Result]:
    if not isinstance(method, Auto):
        raise ParameterError(f"only auto finds every lesion, not {type(method).__name__}")
    results = (to_result(photo, detection) for detection in method.find_all(photo))
    found = [result for result in results if result.area]
    return sorted(found, key=lambda result: -result.confidence)


def segment_photo(
    photo: Photo, method: Method, hints: Hints | None = None, *, stages: bool = False
) -> Result:
    detection = method.find(photo, (hints or Hints()).checked(photo.shape))
    return to_result(photo, detection, stages=stages)


def to_result(photo: Photo, detection: Detection, *, stages: bool = False) -> Result:
    """A method's detection within the valid pixels, with its confidence and flags."""
    outline = detection.outline.within(photo.valid)
    flags = detection.flags
    if outline.touches_edge:
        flags += (Flag.TOUCHES_EDGE,)
    quality = detection.quality if outline.area else _quality_of_nothing(detection)
    # The result keeps thumbnails, and never the image. Partials let it pickle.
    planes = detection.thumbnail
    if quality is not None:
        estimate = partial(Quality, quality.confidence, flags + quality.flags)
        planes = Thumbnail.of(photo).planes if planes is None else planes
    else:
        whole = (
            Thumbnail(planes, None)
            if planes is not None and photo.valid is None
            else Thumbnail.of(photo)
        )
        estimate = partial(_quality_by_network, *whole.within_margins(photo), outline, flags)
        planes = whole.planes
    kept_stages = detection.stages() if stages else {}
    return Result(outline, estimate, photo.orientation, kept_stages, planes)


def _quality_of_nothing(detection: Detection) -> Quality:
    """No confidence, and the reason for an empty mask if the method has seen one."""
    if detection.quality is not None and Flag.NOT_SKIN in detection.quality.flags:
        return Quality(0.0, (Flag.NOTHING_FOUND, Flag.NOT_SKIN))
    return Quality(0.0, (Flag.NOTHING_FOUND,))


def _quality_by_network(
    thumbnail: Thumbnail, window: Box, outline: Outline, flags: tuple[Flag, ...]
) -> Quality:
    """The quality of another method's outline, from one pass of the shipped network."""
    weights = load_weights()
    prediction = Prediction.from_thumbnail(thumbnail, weights.network, flips=1)
    mask = outline.sampled(prediction.probability.shape, window)
    quality = prediction.judge(prediction.region(mask), weights.others_calibration).quality()
    return Quality(quality.confidence, flags + quality.flags)
