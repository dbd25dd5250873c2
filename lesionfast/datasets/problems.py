"""What can stand between an image and its score, and how that is told."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal[
    "failed",
    "grey",
    "duplicate",
    "unused",
    "no_truth",
    "no_mask",
    "ambiguous",
    "wrong_size",
    "unreadable",
    "not_a_mask",
    "unclear_value",
    "unclear_orientation",
]
#: The kinds that are worth knowing, but leave nothing unscored.
HARMLESS: frozenset[Kind] = frozenset({"grey", "duplicate", "unused"})

_MOST_EXAMPLES = 3
_PLURALS: dict[Kind, str] = {
    "failed": "images are scored as empty masks",
    "grey": "images have shades of grey in their truth",
    "duplicate": "images are copies of others, and count once",
    "unused": "further masks are not used",
    "no_truth": "images have no truth file",
    "no_mask": "truth files have no image",
    "ambiguous": "images cannot be paired for certain",
    "wrong_size": "images differ in size from their truth",
    "unreadable": "images cannot be read, or have truth that cannot",
    "not_a_mask": "images have truth that is no filled mask",
    "unclear_value": "images have truth in which the lesion's value is unclear",
    "unclear_orientation": "images have truth whose orientation is unclear",
}


class Problem(NamedTuple):
    """Something that is wrong with one image or truth file.

    Attributes
    ----------
    kind : str
        What a program should test, such as "no_truth" or "wrong_size".
    name : str
        The image, or for "no_mask" and "unused" the truth file.
    detail : str
        The rest of a sentence that begins with the name.

    Examples
    --------
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> from PIL import Image
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> Image.fromarray(image).save("arm.jpg")
    >>> Image.fromarray(mask).save("arm_mask.png")
    >>> Image.fromarray(image[::-1]).save("leg.jpg")
    >>> comparison = lesionfast.compare(["arm.jpg", "leg.jpg"], ".", "report", ["auto"])
    >>> [(problem.kind, problem.name) for problem in comparison.problems]
    [('no_truth', 'leg.jpg')]
    """

    kind: Kind
    name: str
    detail: str


def summarise(problems: Iterable[Problem], full_list: str | None = None) -> list[str]:
    """A few lines however many problems there are, with the likely causes.

    `full_list` is a last line, for when some problems go unnamed.
    """
    by_kind = defaultdict[Kind, list[Problem]](list)
    for problem in problems:
        by_kind[problem.kind].append(problem)
    lines = []
    for kind, alike in by_kind.items():
        examples = [f"{problem.name} {problem.detail}" for problem in alike[:_MOST_EXAMPLES]]
        if len(alike) <= _MOST_EXAMPLES:
            lines += examples
        else:
            lines.append(f"{len(alike)} {_PLURALS[kind]}. For example, {examples[0]}")
    lines += _likely_causes(by_kind)
    if full_list and any(len(alike) > _MOST_EXAMPLES for alike in by_kind.values()):
        lines.append(full_list)
    return lines


def _likely_causes(by_kind: dict[Kind, list[Problem]]) -> list[str]:
    causes = []
    if "no_truth" in by_kind and "no_mask" in by_kind:
        causes.append(
            "The truth may be of other images, or named in another way: if so, say how with "
            "--truth-pattern, such as '{id}_drawn' or 'img{id}=gt{id}'"
        )
    elif "no_truth" in by_kind:
        causes.append("The truth may cover only some of the images, or lie in another folder")
    elif "no_mask" in by_kind:
        causes.append("The truth may cover more images than were given, such as another split")
    if "ambiguous" in by_kind:
        causes.append(
            "Splits may reuse ids, or several people may have drawn the truth: give narrower "
            "folders, or choose with --truth-pattern, such as 'expert/{id}' or '{id}_expert'"
        )
    return causes
