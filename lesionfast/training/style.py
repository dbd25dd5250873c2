"""What helps with a user's way of drawing: tuned weights, only a margin, or nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lesionfast.core.photo import Photo
from lesionfast.evaluation.scores import score
from lesionfast.methods.auto.search import Search
from lesionfast.network.unet import PIXELS_PER_CELL
from lesionfast.network.weights import Weights
from lesionfast.training.batches import Split
from lesionfast.training.examples.canvas import Pairs
from lesionfast.training.holdout import LEAST_TO_TELL

#: The margins to try, as shifts of the log odds. Of equally good ones the first is taken.
MARGINS = (0, *(sign * step / 2 for step in (1, 2, 3, 4, 6, 8, 10, 12) for sign in (1, -1)))
_FOLDS = 3
_MOST_SCORED = 500

Change = Literal["nothing", "margin", "tuning"]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Choice:
    """What `train` changed, and the mean Jaccards on unseen images that decided it.

    Attributes
    ----------
    change : str
        "nothing", "margin" or "tuning".
    margin : float
        What was added to the log odds of every pixel. Above zero, outlines are looser.
    jaccards : dict
        The mean Jaccard of each of the three, on images that it was not fitted to.
    images : int
        How many images those are.
    """

    change: Change
    margin: float
    jaccards: dict[Change, float]
    images: int

    def describe(self) -> str:
        """The same in two lines for people."""
        way = "looser" if self.margin > 0 else "tighter"
        outcome = {
            "nothing": "Nothing clearly helps, so the starting weights are kept",
            "margin": f"The starting weights are kept, with {way} outlines ({self.margin:+g})",
            "tuning": "The tuned weights are kept",
        }[self.change]
        return (
            f"Mean Jaccard on {self.images} unseen images: {self.jaccards['nothing']:.3f} as it "
            f"was, {self.jaccards['margin']:.3f} with a margin, {self.jaccards['tuning']:.3f} "
            f"tuned\n{outcome}"
        )


def choose_weights(
    start: Weights, tuned: Weights, pairs: Pairs, split: Split, tune: Callable[[Split], Weights]
) -> tuple[Weights, Choice]:
    """The simplest weights that no others clearly beat on unseen images.

    `tuned` has learnt from the first part of `split`. If the second is too small to judge it on,
    `tune` repeats that training for each fold of a cross-validation.
    """
    _, holdout = split
    if holdout.size >= LEAST_TO_TELL:
        judged = pairs[holdout[:_MOST_SCORED]]
        tuned_scores = _jaccards(tuned, judged)
    else:
        judged = pairs
        tuned_scores = _cross_validated(pairs, tune)
    by_margin = np.array([_jaccards(with_margin(start, margin), judged) for margin in MARGINS])
    scores: dict[Change, Scores] = {
        "nothing": by_margin[0],
        "margin": _left_out_in_turn(by_margin),
        "tuning": tuned_scores,
    }
    means = {name: float(values.mean()) for name, values in scores.items()}

    margin = MARGINS[_best_margin(by_margin)] if means["margin"] > means["nothing"] else 0
    simpler: Change = "margin" if margin else "nothing"
    if _sure_gain(tuned_scores - scores[simpler]) > 0:
        return tuned, Choice("tuning", 0, means, len(judged))
    return with_margin(start, margin), Choice(simpler, margin, means, len(judged))


def with_margin(weights: Weights, margin: float) -> Weights:
    """Weights whose log odds of a lesion are higher by `margin` at every pixel."""
    name = f"{weights.layers[-1].name}.conv.bias"
    biases = weights.arrays[name].copy()
    biases[:PIXELS_PER_CELL] += margin
    return replace(weights, arrays=weights.arrays | {name: biases})


def _cross_validated(pairs: Pairs, tune: Callable[[Split], Weights]) -> Scores:
    """Each pair's Jaccard with weights that were tuned without it."""
    indices = np.arange(len(pairs))
    scores = np.empty(len(pairs))
    # Neighbours by name often show one lesion, so they stay in one fold.
    for fold in np.array_split(indices, min(_FOLDS, len(pairs))):
        scores[fold] = _jaccards(tune((np.setdiff1d(indices, fold), fold)), pairs[fold])
    return scores


def _left_out_in_turn(by_margin: Scores) -> Scores:
    """From (margins, images) Jaccards, each image's with the margin that the others choose."""
    images = range(by_margin.shape[1])
    return np.array([by_margin[_best_margin(np.delete(by_margin, at, 1)), at] for at in images])


def _best_margin(by_margin: Scores) -> int:
    return int(_sure_gain(by_margin - by_margin[0]).argmax())


def _sure_gain(gains: Scores) -> Scores:
    """The mean along the last axis less its standard error, so that luck counts for little."""
    count = gains.shape[-1]
    return np.asarray(gains.mean(axis=-1) - gains.std(axis=-1) / np.sqrt(max(count - 1, 1)))


def _jaccards(weights: Weights, pairs: Pairs) -> Scores:
    def jaccard(pair: NDArray[np.uint8]) -> float:
        photo = Photo.from_array(pair[:3], channel_axis=0)
        search = Search(photo, weights, weights.flips, threshold=0.5, zooms=True)
        mask = search.main_lesion().outline.to_mask()
        return score(mask, pair[3] > 127, distances=False).jaccard

    return np.array([jaccard(pair) for pair in pairs])
