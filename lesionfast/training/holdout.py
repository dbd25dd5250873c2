"""Whether a training helped: the old and the new weights on the images that were held out."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from lesionfast.batch.pool import map_in_order
from lesionfast.datasets.truth import TruthOptions
from lesionfast.evaluation.scores import score_masks
from lesionfast.methods.auto.method import Auto
from lesionfast.segmentation import segment_photo
from lesionfast.training.pairs import Pair

#: Jaccards are too skewed for an interval from fewer images to be trusted.
LEAST_TO_TELL = 20

Verdict = Literal["too_few", "better", "worse", "unclear"]
_VERDICTS: dict[Verdict, str] = {
    "better": "The new weights are better",
    "worse": "The new weights are worse",
    "unclear": "The difference may be chance: these images are too few to tell which is better",
}


@dataclass(frozen=True)
class HoldoutScores:
    """The Jaccard of each held-out image at full size, as `evaluate` would give it.

    Attributes
    ----------
    images : list of str
        Their names.
    start, trained : list of float
        With the starting weights, which for a training from scratch are the shipped ones, and with
        the new weights.

    Examples
    --------
    >>> HoldoutScores(["a.jpg", "b.jpg"], [0.5, 0.7], [0.6, 0.9]).verdict
    'too_few'
    """

    images: list[str]
    start: list[float]
    trained: list[float]

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval of the mean gain; None if the images are too few for one."""
        from scipy import stats

        gains = np.subtract(self.trained, self.start)
        if gains.size < LEAST_TO_TELL:
            return None
        margin = stats.t.ppf(0.975, gains.size - 1) * gains.std(ddof=1) / math.sqrt(gains.size)
        return float(gains.mean() - margin), float(gains.mean() + margin)

    @property
    def verdict(self) -> Verdict:
        """Whether the new weights are "better" or "worse", or that is "unclear" or "too_few"."""
        if self.interval is None:
            return "too_few"
        low, high = self.interval
        if low > 0:
            return "better"
        return "worse" if high < 0 else "unclear"

    def summary(self) -> dict[str, object]:
        """The count, the means, the interval and the verdict, as plain values."""
        return {
            "images": len(self.images),
            "start_jaccard": float(np.mean(self.start)),
            "jaccard": float(np.mean(self.trained)),
            "gain_interval": self.interval,
            "verdict": self.verdict,
        }

    def describe(self) -> str:
        """The same in two lines for people."""
        count = len(self.images)
        means = (
            f"Mean Jaccard on {count} held-out image{'' if count == 1 else 's'}: "
            f"{np.mean(self.start):.3f} with the starting weights, "
            f"{np.mean(self.trained):.3f} with the new ones"
        )
        if self.interval is None:
            advice = f"hold out at least {LEAST_TO_TELL}, with more images or --set holdout=SHARE"
            return f"{means}\nThat is too few to tell which is better; {advice}"
        low, high = self.interval
        gain = f"95% interval of the gain: {low:+.3f} to {high:+.3f}"
        return f"{means}\n{_VERDICTS[self.verdict]} ({gain})"


def score_holdout(
    pairs: list[Pair], options: TruthOptions, start: Path, trained: Path
) -> HoldoutScores:
    def jaccards(weights: Path) -> list[float]:
        method = Auto(weights=weights)

        def jaccard(pair: Pair) -> float:
            photo, truth = pair.open(options)
            return score_masks(segment_photo(photo, method).mask, truth, None, False).jaccard

        return list(map_in_order(jaccard, pairs))

    return HoldoutScores([pair.name for pair in pairs], jaccards(start), jaccards(trained))
