"""The scores of a comparison, and what follows from them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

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
from lesionfast.evaluation.pairing import Problem
from lesionfast.evaluation.scores import SCORE_NAMES, score_masks
from lesionfast.files.masks import read_mask

COLUMNS = (*SCORE_NAMES, "seconds")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What one method made of each image."""

    #: Each of `COLUMNS` by image; one that is undefined is left out.
    scores: dict[str, dict[str, float]]
    #: The mask files, and their lesions' shares of the image.
    masks: dict[str, str]
    shares: dict[str, float]
    failures: dict[str, str]
    #: The images whose truth holds shades of grey.
    grey: list[str]
    machines: set[str]

    @classmethod
    def of(cls, folder: RunFolder, records: dict[str, Record]) -> Self:
        outcomes = cls({}, {}, {}, {}, [], set())
        for image, record in records.items():
            if not (record.trial and record.mask and record.width and record.height):
                outcomes.failures[image] = record.error or ""
                continue
            outcomes.scores[image] = record.trial["scores"]
            outcomes.masks[image] = folder / record.mask
            outcomes.shares[image] = (record.area or 0) / (record.width * record.height)
            if record.trial.get("grey"):
                outcomes.grey.append(image)
            if record.seconds:
                outcomes.scores[image]["seconds"] = record.seconds
                outcomes.machines.add(record.trial["machine"])
        return outcomes


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every method's scores on the same images. A failure counts as an empty mask, with no time."""

    #: The photographs' sources, by name.
    images: dict[str, str]
    truth: Outcomes
    outcomes: dict[str, Outcomes]
    parameters: dict[str, dict[str, Any]]
    groupings: dict[str, Grouping]
    #: What is wrong with the truth. Except for shades of grey, these images are not scored.
    problems: list[Problem]
    seed: int

    @classmethod
    def of(
        cls,
        inputs: list[Input],
        truth: Outcomes,
        outcomes: dict[str, Outcomes],
        parameters: dict[str, dict[str, Any]],
        groupings: dict[str, Grouping],
        problems: list[Problem],
        seed: int,
    ) -> Self:
        charges = {}
        for image in set[str]().union(*(each.failures for each in outcomes.values())):
            expected = read_mask(truth.masks[image]).mask
            scores = score_masks(np.zeros_like(expected), expected, None)
            diagonal = math.hypot(*expected.shape)
            charges[image] = vars(
                replace(scores, hausdorff_95=diagonal, mean_boundary_distance=diagonal)
            )
        for each in outcomes.values():
            each.scores.update({image: charges[image] for image in each.failures})
        images = {photo.image: photo.source for photo in inputs}
        groupings = {"lesion size": by_size(truth.shares)} | {
            f"{title} (table)" if title == "lesion size" else title: {
                name: kept
                for name, group in grouping.items()
                if (kept := [each for each in group if each in images])
            }
            for title, grouping in groupings.items()
        }
        return cls(images, truth, outcomes, parameters, groupings, problems, seed)

    def values(self, method: str, score: str = "jaccard") -> Doubles:
        """A score, or "seconds", for each of `images`; NaN where it is undefined."""
        scores = (self.truth if method == TRUTH else self.outcomes[method]).scores
        return np.array([scores[image].get(score, np.nan) for image in self.images], np.float64)

    @cached_property
    def summary(self) -> dict[str, dict[str, Estimate]]:
        """By method, the best mean Jaccard first, and then by score."""
        columns = [self.values(method, score) for method in self.outcomes for score in COLUMNS]
        estimates = iter(estimate(np.column_stack(columns), self.seed))
        summary = {
            method: {score: next(estimates) for score in COLUMNS} for method in self.outcomes
        }
        return dict(sorted(summary.items(), key=lambda item: -item[1]["jaccard"].mean))

    @cached_property
    def tests(self) -> list[PairedTest]:
        """On Jaccard, for every pair, the better method first."""
        return paired_tests({method: self.values(method) for method in self.summary})

    @cached_property
    def gradient_ratios(self) -> dict[str, dict[str, float]]:
        """Pereira's: the first method's border gradient over the second's, or over the truth's."""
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
