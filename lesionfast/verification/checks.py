"""Verifying one method on one image."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from lesionfast.core.errors import ParameterError
from lesionfast.core.photo import Photo
from lesionfast.core.types import Mask
from lesionfast.evaluation.scores import score
from lesionfast.files.images import Source, open_photo
from lesionfast.methods.auto.method import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve
from lesionfast.methods.shared.training_free import TrainingFree
from lesionfast.methods.snake.method import Snake
from lesionfast.methods.superpixel.method import Superpixel
from lesionfast.methods.threshold.method import Threshold
from lesionfast.segmentation import segment_photo
from lesionfast.verification import auto, snake, superpixel, threshold
from lesionfast.verification.bench import Bench, Check
from lesionfast.verification.photographs import check_finishing, check_preparation

#: Rounding can tip a choice between near-equals on any one image, so final masks are held to a mean
#: Jaccard, once there are enough of them for a mean to settle.
LEAST_MEAN_JACCARD, ENOUGH_IMAGES = 0.95, 100

_CORES: dict[type[Method], ModuleType] = {
    Threshold: threshold,
    Superpixel: superpixel,
    Snake: snake,
}


@dataclass(frozen=True)
class Verification:
    checks: list[Check]
    #: Between the fast pipeline's mask and that of the slow stages in a chain.
    jaccard: float

    @property
    def agrees(self) -> bool:
        """Whether every stage agrees with its twin."""
        return all(check.agrees for check in self.checks)


def verify(image: Source, method: str | Method | None = None) -> Verification:
    """Feed each fast stage and its slow twin the same input, and compare and time them."""
    # Both sides get the same pixels, so JPEGs are not decoded at a reduced scale.
    chosen, photo, bench = resolve(method), open_photo(image).in_memory(), Bench()
    if isinstance(chosen, Auto):
        reference = auto.check(bench, chosen, photo)
    elif isinstance(chosen, TrainingFree) and type(chosen) in _CORES:
        reference = _check_training_free(bench, chosen, photo)
    else:
        raise ParameterError(f"{type(chosen).__name__} has no slow twin")
    if photo.valid is not None:
        reference &= photo.valid
    return Verification(bench.checks, score(segment_photo(photo, chosen).mask, reference).jaccard)


def _check_training_free(bench: Bench, method: TrainingFree, photo: Photo) -> Mask:
    core = _CORES[type(method)]
    if method.preparation is None:
        return np.asarray(core.check_photo(bench, method, photo))
    prepared = check_preparation(bench, method.preparation, photo)
    if prepared is None or np.count_nonzero(prepared.counts) < 2:
        return np.zeros(photo.shape, bool)
    region = core.check_prepared(bench, method, prepared)
    return check_finishing(bench, method.finishing, region, prepared.valid, photo.shape)
