"""Pairing images or masks with their truth files, by name."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from lesionfast.files import storage
from lesionfast.files.names import folded, folded_stem, is_hidden, is_image_name

#: What a truth file adds to its image's stem, in order of preference: ISIC's, PH2's, nothing.
TRUTH_SUFFIXES = ("_segmentation", "_lesion", "")

Kind = Literal["failed", "no_truth", "no_mask", "ambiguous", "wrong_size", "unreadable", "grey"]


class Problem(NamedTuple):
    kind: Kind
    name: str
    detail: str


@dataclass(frozen=True)
class Pairing:
    truths: dict[str, Path]
    problems: list[Problem]


def image_names(folder: Path) -> list[str]:
    """The images at any depth, relative to the folder, with forward slashes."""
    root = storage.absolute(folder)
    names = (name[len(root) + 1 :] for name, _ in storage.walk(root))
    return sorted(name for name in names if is_image_name(name) and not is_hidden(name))


def without_mask_suffix(name: str) -> str:
    """The name that a mask's image would have, but for the extension."""
    stem, extension = posixpath.splitext(name)
    suffix = next(suffix for suffix in TRUTH_SUFFIXES if stem.lower().endswith(suffix))
    return stem[: len(stem) - len(suffix)] + extension


def pair_with_truth(names: Iterable[str], folder: Path) -> Pairing:
    """Find each image's truth. Among several, one in the matching subfolder wins."""
    by_stem = defaultdict(list)
    for truth in image_names(folder):
        by_stem[folded_stem(truth)].append(truth)
    claims, problems, considered = {}, [], set[str]()
    for name in names:
        tiers = [
            tier for suffix in TRUTH_SUFFIXES if (tier := by_stem.get(folded_stem(name) + suffix))
        ]
        considered.update(*tiers)
        if not tiers:
            problems.append(Problem("no_truth", name, "has no truth file"))
            continue
        beside = [truth for truth in tiers[0] if _parent(truth) == _parent(name)]
        if len(matches := beside or tiers[0]) == 1:
            claims[name] = matches[0]
        else:
            problems.append(Problem("ambiguous", name, f"matches {' and '.join(matches)}"))
    # Of the images that claim one truth file, only a single one in its subfolder may have it.
    rivals = Counter(claims.values())
    local = Counter(truth for name, truth in claims.items() if _parent(truth) == _parent(name))
    truths = {}
    for name, truth in claims.items():
        if rivals[truth] == 1 or (local[truth] == 1 and _parent(truth) == _parent(name)):
            truths[name] = folder / truth
        else:
            problems.append(Problem("ambiguous", name, f"is one of several that match {truth}"))
    used = {folded_stem(truth) for truth in claims.values()}
    for stem, group in by_stem.items():
        for truth in group:
            if truth not in considered or (stem in used and truth not in rivals):
                problems.append(Problem("no_mask", truth, "is truth that nothing is paired with"))
    return Pairing(truths, problems)


def _parent(name: str) -> str:
    return folded(posixpath.dirname(name))
