"""Verifying one method on one image."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import lesionfast
from lesionfast.core.errors import ParameterError
from lesionfast.core.types import Mask, Rgb
from lesionfast.files.images import Source, open_photo
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.methods.snake.method import Snake
from lesionfast.methods.superpixel.method import Superpixel
from lesionfast.methods.threshold.method import Threshold
from lesionfast.network.weights import load_weights
from lesionfast.reference.methods import auto as slow_auto
from lesionfast.reference.methods import snake as slow_snake
from lesionfast.reference.methods import superpixel as slow_superpixel
from lesionfast.reference.methods import threshold as slow_threshold
from lesionfast.reference.network import Network
from lesionfast.reference.stages import observed
from lesionfast.verification import auto, photographs, snake, superpixel, threshold
from lesionfast.verification.comparing import Check, timed
from lesionfast.verification.jpeg import check_decoding
from lesionfast.verification.twins import Lockstep, Twins

#: The stage of the last check, whose difference is a number of pixels.
FINAL_MASK = "final mask"
_COLOURED = (3,), (4,)


@dataclass(frozen=True)
class Verification:
    """How a method compared with its reference on one image.

    Attributes
    ----------
    checks
        One for each stage that ran, up to the first that disagrees, and then the final mask's.
    jaccard
        Between the method's mask and that of the reference with its own rounding. If all checks
        agree and this is below 1, rounding has tipped a choice between near-equals.
    tie
        In that case, the check of the stage whose rounding accounts for most of the difference.
        Its `difference` shows how nearly equal the two outputs were. Otherwise None.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion(shape=(60, 80))
    >>> verification = lesionfast.verify(image, "threshold-paper")
    >>> verification.checks[-1].stage, verification.checks[-1].difference
    ('final mask', 0.0)
    """

    checks: list[Check]
    jaccard: float
    tie: Check | None = None

    @property
    def agrees(self) -> bool:
        """Whether the final mask was judged, and it and every stage agree."""
        is_judged = any(check.stage == FINAL_MASK for check in self.checks)
        return is_judged and all(check.agrees for check in self.checks)


def verify(image: Source, method: str | Method | None = None) -> Verification:
    """Check a method's mask, and each of its stages, against its slow reference.

    The reference runs from the pixels to a mask. Each of its stages is compared with its fast twin
    on the same input, and both are timed. While they agree within rounding, the reference goes on
    with the twin's output, so its mask must equal that of `segment` in every pixel.

    Parameters
    ----------
    image
        Anything that `segment` takes, with its channels last. A file is decoded in full, and
        a JPEG's reduced pictures get checks of their own.
    method
        A method's name or its parameters, or None for the default.

    Returns
    -------
    Verification
        The checks, and whether they all agree.

    Raises
    ------
    ImageError
        If the image cannot be read.
    ParameterError
        If the method is unknown, or has no reference.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, _ = draw_lesion(shape=(60, 80))
    >>> lesionfast.verify(image, "threshold").agrees
    True
    """
    chosen = resolve(method)
    reference, twins = _reference_of(chosen)
    rgb, valid = _pixels_of(image)

    lockstep = Lockstep({**photographs.TWINS, **threshold.TWINS, **twins})
    with observed(lockstep.with_fast_rounding):
        expected = reference(rgb, valid, chosen)

    def segment() -> Mask:
        if isinstance(image, np.ndarray):
            return lesionfast.segment(image, chosen).mask
        return lesionfast.segment(rgb, chosen, valid=None if valid.all() else valid).mask

    segment()  # Loads what is still missing, so that only the work is timed.
    mask, fast_seconds = timed(segment)
    wrong_pixels = float(np.sum(mask != expected)) if mask.shape == expected.shape else np.inf
    final = Check(FINAL_MASK, wrong_pixels, 0, fast_seconds, lockstep.slow_seconds)

    def jaccard_after(fast_stages: int) -> float:
        with observed(lockstep.unaided_after(fast_stages)):
            return _jaccard(mask, reference(rgb, valid, chosen))

    verification = Verification([*check_decoding(image), *lockstep.checks, final], jaccard_after(0))
    if not verification.agrees or verification.jaccard == 1:
        return verification
    # With none of the twins' outputs the masks differ, and with all of them they are equal.
    half_way = (verification.jaccard + 1) / 2
    culprit = bisect(range(1, len(lockstep.agreed)), half_way, key=jaccard_after)
    return replace(verification, tie=lockstep.agreed[culprit][0])


def _reference_of(method: Method) -> tuple[Callable[[Rgb, Mask, Method], Mask], Twins]:
    """A method's reference, and the twins that it needs beyond the shared ones."""
    if isinstance(method, Auto):
        return partial(slow_auto.segment, network=_network(method.weights)), auto.twins(method)
    if isinstance(method, Threshold):
        return slow_threshold.segment, {}
    if isinstance(method, Superpixel):
        return slow_superpixel.segment, superpixel.twins(method)
    if isinstance(method, Snake):
        return partial(slow_snake.segment, network=_network(method.network)), snake.twins(method)
    raise ParameterError(f"{type(method).__name__} has no slow reference")


def _network(weights: str | Path | None) -> Network:
    loaded = load_weights(weights)
    return Network(loaded.layers, loaded.arrays, loaded.flips)


def _pixels_of(image: Source) -> tuple[Rgb, Mask]:
    """What both sides start from. Plain RGB and RGBA arrays pass through no fast code."""
    photo = open_photo(image)
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] in _COLOURED:
        return image[..., :3], np.asarray((image[..., 3:] > 0).all(axis=-1))
    valid = np.ones(photo.shape, bool) if photo.valid is None else photo.valid
    return photo.rows(0, photo.shape[0]), valid


def _jaccard(one: Mask, other: Mask) -> float:
    if one.shape != other.shape:
        return 0
    union = np.count_nonzero(one | other)
    return float(np.count_nonzero(one & other) / union) if union else 1.0
