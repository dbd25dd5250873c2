"""The pixels of a mask file that have the value which the user named."""

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.types import Grey
from lesionfast.files.masks.errors import LesionValueError
from lesionfast.files.masks.layers import NOISE, WHITE, Layer, histogram, runs
from lesionfast.files.masks.lesions import (
    LEAST_SHARE,
    MOST_LABELS,
    Lesion,
    flat_pixels,
    holds_probabilities,
    is_blank,
    painted_levels,
)
from lesionfast.files.masks.values import LesionValue, hexadecimal

_SAMPLE_SIDE = 512
_MOST_PAINTS = 32
_MOST_NAMED = 5
#: A soft edge has more shades than this.
_MOST_HARD_COLOURS = 8


def select_lesion(layer: Layer, wanted: LesionValue) -> Lesion:
    """The pixels of the given values. A soft edge goes to the paint that it is nearest to.

    Raises
    ------
    LesionValueError
        If the file has several values, and none is wanted.
    """
    if wanted.cover:
        return _select_cover(layer, wanted.cover)
    if layer.values.ndim == 2 and not wanted.colours and _has_labels(layer):
        lesion = Lesion(np.isin(layer.values, wanted.levels), True)
    else:
        lesion = _select_colours(layer, wanted)
    if layer.alpha is not None:
        lesion = lesion._replace(mask=lesion.mask & (layer.alpha > _half_cover(layer.alpha)))
    if not lesion.mask.any() and not is_blank(layer):
        raise LesionValueError(
            f"the mask holds {describe_values(layer)}, but not {wanted}; "
            "give the lesion's value with --lesion-value"
        )
    return lesion


def describe_values(layer: Layer) -> str:
    """The commonest values in words, spelled as the option takes them."""
    if layer.values.ndim == 2 and _has_labels(layer):
        values, counts = np.unique(layer.sampled(_SAMPLE_SIDE).values, return_counts=True)
        words = [f"{value:g}" for value in values[np.argsort(-counts)]]
    else:
        words = [hexadecimal(tuple(paint.tolist())) for paint in _paints(layer)]
    if layer.alpha is not None:
        words = ["transparent", "opaque", *words]
    return ", ".join(words[:_MOST_NAMED])


def has_several_paints(layer: Layer) -> bool:
    """Whether a mask in colour has two or more beside black."""
    if len(layer.channels) == 1 or layer.alpha is not None:
        return False
    return sum(paint.max() > NOISE for paint in _paints(layer)) > 1


def _select_cover(layer: Layer, cover: str) -> Lesion:
    if layer.alpha is None:
        if not is_blank(layer):
            raise LesionValueError(
                f"the mask has no transparency, and holds {describe_values(layer)}; "
                "give the lesion's value with --lesion-value"
            )
        return Lesion(np.full(layer.values.shape[:2], cover == "opaque"), True)
    opaque = layer.alpha > _half_cover(layer.alpha)
    is_hard = len(np.flatnonzero(histogram(layer.alpha))) <= 2
    return Lesion(opaque if cover == "opaque" else ~opaque, is_hard)


def _half_cover(alpha: Grey) -> int:
    paints = painted_levels(alpha)
    return (paints[0] if paints else int(alpha.max())) // 2


def _select_colours(layer: Layer, wanted: LesionValue) -> Lesion:
    colours = list(wanted.colours)
    for level in wanted.levels:
        if layer.palette is not None and level <= WHITE:
            colours.append(layer.palette[level])
        else:
            grey = WHITE if level > WHITE or (level == 1 and holds_probabilities(layer)) else level
            colours.append((grey, grey, grey))
    targets = np.array(colours, np.int32)
    packed = _packed_colours(layer)
    run_colours, run_lengths = runs(packed)
    distinct_packed, colour_of_run = np.unique(run_colours, return_inverse=True)
    distinct = _unpacked(distinct_packed)
    from_lesion = _distances(distinct, targets)
    others = [paint for paint in _paints(layer) if _distances(paint[None], targets)[0] > NOISE]
    is_hard = len(distinct) <= _MOST_HARD_COLOURS
    if is_hard and from_lesion.min() == 0:
        is_lesion = from_lesion == 0
    elif from_lesion.min() > NOISE:
        is_lesion = np.zeros(len(distinct), bool)
    elif others:
        is_lesion = from_lesion < _distances(distinct, np.array(others))
    else:
        is_lesion = from_lesion <= max(from_lesion.max() / 2, NOISE)
    mask = np.repeat(is_lesion[colour_of_run], run_lengths).reshape(packed.shape)
    return Lesion(mask, is_hard)


def _has_labels(layer: Layer) -> bool:
    """Whether single numbers stand for classes, and not for shades of a soft edge."""
    if layer.palette is not None:
        return len(layer.channels) == 3 or len(layer.used_indices) <= MOST_LABELS
    distinct = np.unique(runs(layer.values)[0])
    return len(distinct) <= MOST_LABELS and bool(np.all(distinct % 1 == 0))


def _paints(layer: Layer) -> list[NDArray[np.int32]]:
    """The distinct colours that fill flat areas, from the commonest."""
    packed = _packed_colours(layer.sampled(_SAMPLE_SIDE))
    flat = flat_pixels(packed)
    colours, counts = np.unique(packed[flat] if flat.any() else packed, return_counts=True)
    commonest = np.argsort(-counts)[:_MOST_PAINTS]
    # The commonest is usually the background, beside which every other is rare.
    least = LEAST_SHARE * (counts.sum() - counts.max())
    paints: list[NDArray[np.int32]] = []
    for colour in _unpacked(colours[commonest[counts[commonest] >= least]]):
        if all(np.abs(colour - paint).max() > NOISE for paint in paints):
            paints.append(colour)
    return paints


def _packed_colours(layer: Layer) -> NDArray[np.uint32]:
    red, green, blue = np.broadcast_to(layer.channels, (3, *layer.values.shape[:2]))
    return np.asarray(red.astype(np.uint32) << 16 | green.astype(np.uint32) << 8 | blue)


def _unpacked(packed: NDArray[np.uint32]) -> NDArray[np.int32]:
    return np.asarray(packed[:, None] >> np.array([16, 8, 0]) & WHITE, np.int32)


def _distances(colours: NDArray[np.int32], targets: NDArray[np.int32]) -> NDArray[np.float64]:
    """From each colour to the nearest target: the root mean square of the channels' differences."""
    squares = [np.square(colours - target).mean(axis=1) for target in targets]
    return np.sqrt(np.min(squares, axis=0))  # type: ignore[no-any-return]
