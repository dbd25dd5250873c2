"""The scores of a comparison, and what follows from them."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.records import Record
from lesionfast.comparison.contenders import TRUTH
from lesionfast.comparison.groups import Grouping, by_size
from lesionfast.comparison.statistics import (
    Estimate,
    PairedTest,
    estimate,
    mean_ratio,
    paired_tests,
)
from lesionfast.core.types import Doubles
from lesionfast.datasets.problems import Problem
from lesionfast.evaluation.scores import SCORE_NAMES, score_masks
from lesionfast.files.masks import read_mask

#: Of results.json.
FORMAT = 1
COLUMNS = (*SCORE_NAMES, "seconds")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What one method made of each image.

    Attributes
    ----------
    scores : dict
        By image, each score and the "seconds". One that is undefined is left out.
    masks : dict of str to str
        By image, the file of its mask.
    shares : dict of str to float
        By image, the share of it that the mask covers.
    failures : dict of str to str
        By image, why the method failed on it.
    machines : set of str
        What the times were taken on.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> from PIL import Image
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> Image.fromarray(image).save("arm.jpg")
    >>> Image.fromarray(mask).save("arm_mask.png")
    >>> comparison = lesionfast.compare("arm.jpg", ".", "report", ["auto"])
    >>> list(comparison.outcomes["auto"].scores), comparison.outcomes["auto"].failures
    (['arm.jpg'], {})
    """

    scores: dict[str, dict[str, float]]
    masks: dict[str, str]
    shares: dict[str, float]
    failures: dict[str, str]
    machines: set[str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns: every method's scores on the same images.

    A failure counts as an empty mask, with no time. A method that failed on every image has no
    scores, and is in `failed_methods` in place of `summary`.

    Attributes
    ----------
    images : dict of str to str
        Where each scored photograph is, by its name.
    truth : Outcomes
        The truth's own masks and measures.
    outcomes : dict of str to Outcomes
        By method: its `scores`, `masks` and `failures`, each by image.
    parameters : dict
        By method, all that is known to decide its masks.
    groupings : dict
        The images of each group, by the grouping's title and then by group.
    problems : list of Problem
        What is wrong with the truth, each with a `kind`, a `name` and a `detail`.
    notes : list of str
        What else to know, such as that the metadata table misses some images.
    seed : int
        The seed of the bootstrap intervals.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> with tempfile.TemporaryDirectory() as data:
    ...     Image.fromarray(image).save(f"{data}/arm.jpg")
    ...     Image.fromarray(mask).save(f"{data}/arm_mask.png")
    ...     comparison = lesionfast.compare(data, data, f"{data}/report", {"true": lambda _: mask})
    >>> comparison
    Comparison(1 images; Jaccard of true: 1.000)
    >>> comparison.values("true", "dice")
    array([1.])
    """

    images: dict[str, str]
    truth: Outcomes
    outcomes: dict[str, Outcomes]
    parameters: dict[str, dict[str, Any]]
    groupings: dict[str, Grouping]
    problems: list[Problem]
    notes: list[str]
    seed: int

    def values(self, method: str, score: str = "jaccard") -> Doubles:
        """One method's score on each image.

        Parameters
        ----------
        method : str
            Its label.
        score : str
            A field of `Scores`, or "seconds".

        Returns
        -------
        (images,) float64 array
            In the order of `images`, and NaN where the score is undefined.
        """
        scores = (self.truth if method == TRUTH else self.outcomes[method]).scores
        return np.array([scores.get(image, {}).get(score, np.nan) for image in self.images], float)

    @cached_property
    def failed_methods(self) -> dict[str, str]:
        """The methods that failed on every image, each with its commonest cause."""
        return {
            method: Counter(each.failures.values()).most_common(1)[0][0]
            for method, each in self.outcomes.items()
            if not each.scores
        }

    @cached_property
    def summary(self) -> dict[str, dict[str, Estimate]]:
        """Each `mean` and `median`, with the `low` and `high` end of the mean's 95% interval.

        They are by method, the best mean Jaccard first, and then by score.
        """
        methods = [each for each in self.outcomes if each not in self.failed_methods]
        if not methods:
            return {}
        columns = [self.values(method, score) for method in methods for score in COLUMNS]
        estimates = iter(estimate(np.column_stack(columns), self.seed))
        summary = {method: {score: next(estimates) for score in COLUMNS} for method in methods}
        return dict(sorted(summary.items(), key=lambda item: -item[1]["jaccard"].mean))

    @cached_property
    def tests(self) -> list[PairedTest]:
        """Wilcoxon's test on Jaccard for every pair of methods, the better one first."""
        return paired_tests({method: self.values(method) for method in self.summary})

    @cached_property
    def gradient_ratios(self) -> dict[str, dict[str, float]]:
        """Each method's mean ratio of border gradients to each other's, and to the truth's."""
        gradients = {each: self.values(each, "border_gradient") for each in (TRUTH, *self.summary)}
        return {
            method: {
                other: mean_ratio(gradients[method], below) for other, below in gradients.items()
            }
            for method in self.summary
        }

    @cached_property
    def groups(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By grouping and group: the number of `images`, and each method's mean `jaccard`."""

        def describe(images: list[str]) -> dict[str, Any]:
            means = {
                method: sum(self.outcomes[method].scores[each]["jaccard"] for each in images)
                / len(images)
                for method in self.summary
            }
            return {"images": len(images), "jaccard": means}

        return {
            title: {name: describe(images) for name, images in grouping.items()}
            for title, grouping in self.groupings.items()
        }

    def __repr__(self) -> str:
        means = ", ".join(
            f"{name}: {each['jaccard'].mean:.3f}" for name, each in self.summary.items()
        )
        return f"Comparison({len(self.images)} images; Jaccard of {means})"


def read_outcomes(folder: RunFolder, records: dict[str, Record]) -> Outcomes:
    """From the records of one method's run."""
    outcomes = Outcomes({}, {}, {}, {}, set())
    for image, record in records.items():
        if not (record.trial and record.mask and record.width and record.height):
            outcomes.failures[image] = record.error or ""
            continue
        outcomes.scores[image] = record.trial["scores"]
        outcomes.masks[image] = folder / record.mask
        outcomes.shares[image] = (record.area or 0) / (record.width * record.height)
        if record.seconds:
            outcomes.scores[image]["seconds"] = record.seconds
            outcomes.machines.add(record.trial["machine"])
    return outcomes


def gather(
    inputs: list[Input],
    truth: Outcomes,
    outcomes: dict[str, Outcomes],
    parameters: dict[str, dict[str, Any]],
    groupings: dict[str, Grouping],
    problems: list[Problem],
    notes: list[str],
    seed: int,
) -> Comparison:
    """Score the failures as empty masks, and keep the groups to the scored images."""
    working = [each for each in outcomes.values() if each.scores]
    empty_scores = {}
    for image in set[str]().union(*(each.failures for each in working)):
        expected = read_mask(truth.masks[image]).mask
        scores = score_masks(np.zeros_like(expected), expected, None)
        diagonal = math.hypot(*expected.shape)
        empty_scores[image] = vars(
            replace(scores, hausdorff_95=diagonal, mean_boundary_distance=diagonal)
        )
    for each in working:
        each.scores.update({image: empty_scores[image] for image in each.failures})
    images = {photo.image: photo.source for photo in inputs}
    scored = {"lesion size": by_size(truth.shares)}
    for title, grouping in groupings.items():
        kept = {
            name: [image for image in group if image in images] for name, group in grouping.items()
        }
        distinct_title = f"{title} (table)" if title == "lesion size" else title
        scored[distinct_title] = {name: group for name, group in kept.items() if group}
    return Comparison(images, truth, outcomes, parameters, scored, problems, notes, seed)
