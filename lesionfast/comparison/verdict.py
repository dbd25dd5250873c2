"""Which method is best, in words."""

from typing import Literal

from lesionfast.comparison.results import Comparison
from lesionfast.comparison.statistics import SIGNIFICANCE, PairedTest, ranks_favour_first

_MOST_NAMED = 3

_Standing = Literal["ahead", "level", "behind"]


def tests_against_best(comparison: Comparison) -> dict[str, PairedTest]:
    """By method, its test against the one with the highest mean Jaccard."""
    best = next(iter(comparison.summary), None)
    return {test.second: test for test in comparison.tests if test.first == best}


def verdict(comparison: Comparison) -> list[str]:
    """Sentences that name the best method, and say whether its lead is significant."""
    if not comparison.summary:
        return ["No method gave a mask."]
    best, scores = next(iter(comparison.summary.items()))
    jaccard = scores["jaccard"]
    figure = f"{jaccard.mean:.3f} (95% interval {jaccard.low:.3f} to {jaccard.high:.3f})"
    tests = list(tests_against_best(comparison).values())
    if not tests:
        return [f"{best} has a mean Jaccard of {figure}."]

    standings = {test.second: _standing(comparison, test) for test in tests}
    sentences = [
        f"{best} has the highest mean Jaccard, {figure}.",
        _lead(tests[0], standings.pop(tests[0].second)),
    ]
    if close := [name for name, standing in standings.items() if standing == "level"]:
        sentences.append(f"It is not significantly ahead of {_listed(close, 'or')}.")
    if better := [name for name, standing in standings.items() if standing == "behind"]:
        sentences.append(f"Image by image, it is significantly behind {_listed(better, 'and')}.")
    if standings and not (close or better):
        sentences.append("It is significantly ahead of all the rest.")
    return sentences


def _standing(comparison: Comparison, test: PairedTest) -> _Standing:
    """Where the test puts the first of its methods."""
    if not test.is_significant:
        return "level"
    values = comparison.values(test.first), comparison.values(test.second)
    return "ahead" if ranks_favour_first(*values) else "behind"


def _lead(test: PairedTest, standing: _Standing) -> str:
    lead = f"Its lead of {test.difference:.3f} over {test.second}"
    level = f"at the {SIGNIFICANCE:.0%} level ({_chance(test.corrected_p_value)})"
    if standing == "behind":
        return f"{lead} comes from a few images: the paired test favours {test.second}, {level}."
    return f"{lead} is {'significant' if standing == 'ahead' else 'not significant'} {level}."


def _chance(p_value: float) -> str:
    return "corrected p < 0.001" if p_value < 0.001 else f"corrected p = {p_value:.3f}"


def _listed(methods: list[str], conjunction: str) -> str:
    if len(methods) > _MOST_NAMED:
        return f"{', '.join(methods[:_MOST_NAMED])} {conjunction} {len(methods) - _MOST_NAMED} more"
    return f" {conjunction} ".join(methods)
