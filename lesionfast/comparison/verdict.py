"""Which method is best, in words."""

from lesionfast.comparison.results import Comparison
from lesionfast.comparison.statistics import SIGNIFICANCE, PairedTest

_MOST_NAMED = 3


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

    second = tests[0]
    sentences = [
        f"{best} has the highest mean Jaccard, {figure}.",
        f"Its lead of {second.difference:.3f} over {second.second} is "
        f"{'' if second.is_significant else 'not '}significant at the {SIGNIFICANCE:.0%} level "
        f"({_chance(second.corrected_p_value)}).",
    ]
    close = [test.second for test in tests[1:] if not test.is_significant]
    if close:
        sentences.append(f"It is not significantly ahead of {_listed(close)}.")
    elif len(tests) > 1:
        sentences.append("It is significantly ahead of all the rest.")
    return sentences


def _chance(p_value: float) -> str:
    return "corrected p < 0.001" if p_value < 0.001 else f"corrected p = {p_value:.3f}"


def _listed(methods: list[str]) -> str:
    if len(methods) > _MOST_NAMED:
        return f"{', '.join(methods[:_MOST_NAMED])} or {len(methods) - _MOST_NAMED} more"
    return " or ".join(methods)
