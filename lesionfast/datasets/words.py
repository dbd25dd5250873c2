"""The words that data sets add to an id to say what a file is.

They are hints. What a file is depends on its content, and additions that are not here pair too.
All functions take names in folded case.
"""

import re
import string
from collections.abc import Iterator, Set


def _with_plurals(words: str) -> frozenset[str]:
    return frozenset(word + ending for word in words.split() for ending in ("", "s"))


PHOTOGRAPH = _with_plurals(
    "image img photo photograph picture orig original raw rgb input data downsampled jpg jpeg png "
    "jpegimage"
)
PREDICTION = _with_plurals("pred predict predicted prediction prob probability")
#: Words that are seldom in a photograph's name.
MASK = PREDICTION | _with_plurals(
    "mask segmentation segmentationclass seg gt ground truth groundtruth label contour annotation"
)
#: What is added to an id to name its mask. Photographs are often called "lesion" too.
MASK_ADDITIONS = MASK | _with_plurals("lesion binary")
#: A photograph with something drawn on it.
OVERLAY = _with_plurals("overlay overlaid viz vis visualization visualisation")
ANY = PHOTOGRAPH | MASK_ADDITIONS

#: ISIC's superpixels and attributes, PH2's colour regions, and Pascal VOC's instances.
OTHER_ANNOTATION = re.compile(
    r"(_superpixels|_attribute_\w+|isic_\d+_(globules|streaks)|_r\d+_label\w*)\.\w+$"
    r"|(^|/)segmentationobject/"
)
#: ISIC's name for a lesion's mask, which lesionfast's masks have too, and then PH2's.
PREFERRED_SUFFIXES = ("_segmentation", "_lesion")

SEPARATORS = "_-. "
_SEPARATOR_RUN = re.compile(r"[-_. ]+")
_WORD = re.compile(r"[^\W\d_]+")
_BOUNDARY = re.compile(r"[-_. (]+|(?<=\d)(?=[^\W\d_])|(?<=[^\W\d_])(?=\d)")
# From a digit to the last digit of its word, so that hashes are alike too.
_NUMBER = re.compile(r"\d(?:[a-z0-9]*\d)?")


def words_in(name: str) -> set[str]:
    return set(_WORD.findall(name))


def shape_of(name: str) -> str:
    """The name with # for each number, which the files of one series have in common."""
    return _NUMBER.sub("#", name)


def without_last(stem: str, words: Set[str]) -> str:
    """The stem without its last word, if that is one of `words`."""
    head = stem.rstrip(string.ascii_lowercase)
    return head.rstrip(SEPARATORS) if stem[len(head) :] in words else stem


def without_first(stem: str, words: Set[str]) -> str:
    """The stem without its first word, if that is one of `words`."""
    tail = stem.lstrip(string.ascii_lowercase)
    return tail.lstrip(SEPARATORS) if stem[: len(stem) - len(tail)] in words else stem


def shortenings(stem: str, words: Set[str]) -> Iterator[str]:
    """The stem, and what is left as `words` come off its end and then its start, one by one."""
    yield stem
    for shorten in (without_last, without_first):
        shorter = shorten(stem, words)
        while shorter != stem:
            stem = shorter
            yield stem
            shorter = shorten(stem, words)


def bare_id(stem: str, words: Set[str]) -> str:
    """The stem without `words` at either end, and with underscores as its only separator."""
    *_, shortest = shortenings(stem, words)
    return _SEPARATOR_RUN.sub("_", shortest).strip("_")


def cuts(stem: str) -> list[tuple[str, str]]:
    """Each way to cut a stem in two between its words and numbers, from left to right."""
    halves = ((stem[: cut.start()], stem[cut.end() :]) for cut in _BOUNDARY.finditer(stem))
    return [(head, tail) for head, tail in halves if head and tail]
