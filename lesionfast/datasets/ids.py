"""Which photographs and masks have the same id, going by their stems alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from lesionfast.datasets import words
from lesionfast.datasets.listing import File

#: An addition that begins otherwise, as "2" or "b" does, is more likely part of a longer id.
_WORDLIKE = re.compile(r"[^\W\d_]\w|\d+(st|nd|rd|th)")

_ById = dict[str, list[File]]


class Group(NamedTuple):
    """The photographs and the masks of one id. Neither list is empty."""

    photographs: list[File]
    masks: list[File]


def group_by_id(photographs: list[File], masks: list[File], *, are_masks: bool) -> list[Group]:
    """Try each rule in turn, from the surest, on the files that the earlier ones left.

    `are_masks` says that predicted masks stand in for the photographs.
    """
    own_words = words.ANY if are_masks else words.PHOTOGRAPH
    groups: list[Group] = []
    for rule in (_by_stem, _by_file_name):
        groups += rule(*_left_over(photographs, masks, groups))
    photographs, masks = _left_over(photographs, masks, groups)
    if not (photographs and masks):
        return groups
    photograph_ids = index(photographs, lambda file: _bare_id(file, own_words))
    mask_ids = index(masks, lambda file: _bare_id(file, words.ANY))
    groups += join(photograph_ids, mask_ids)
    # Where some masks follow a known convention, other additions belong to other files.
    return groups or _by_own_convention(photograph_ids, mask_ids)


def index(files: Iterable[File], id_of: Callable[[File], str | None]) -> _ById:
    by_id = defaultdict(list)
    for file in files:
        file_id = id_of(file)
        if file_id is not None:
            by_id[file_id].append(file)
    return dict(by_id)


def join(photographs: _ById, masks: _ById) -> list[Group]:
    return [Group(photographs[each], masks[each]) for each in masks if each in photographs]


def _left_over(photographs: list[File], masks: list[File], groups: list[Group]) -> Group:
    if not groups:
        return Group(photographs, masks)
    taken_masks = {file.name for group in groups for file in group.masks}
    if len(taken_masks) == len(masks):
        return Group([], [])  # No rule can find more.
    taken_photographs = {file.name for group in groups for file in group.photographs}
    return Group(
        [file for file in photographs if file.name not in taken_photographs],
        [file for file in masks if file.name not in taken_masks],
    )


def _by_stem(photographs: list[File], masks: list[File]) -> list[Group]:
    """X.jpg with X.png, X_mask.png or gt_X.png."""
    return _by_whole_id(index(photographs, lambda file: file.stem), masks)


def _by_file_name(photographs: list[File], masks: list[File]) -> list[Group]:
    """X.jpg with X.jpg.png or X.jpg_mask.png."""
    by_name = index(photographs, lambda file: f"{file.stem}.{file.extension}")
    return _by_whole_id(by_name, [mask for mask in masks if "." in mask.stem])


def _by_whole_id(photographs: _ById, masks: list[File]) -> list[Group]:
    def longest_id(mask: File) -> str | None:
        for stem in words.shortenings(mask.stem, words.MASK_ADDITIONS):
            if stem in photographs:
                return stem
        return None

    return join(photographs, index(masks, longest_id))


def _bare_id(file: File, additions: Set[str]) -> str:
    """X for img_X.jpg, X_orig.jpg and X_contour.png, and also for X/mask.png."""
    found = words.bare_id(file.stem, additions)
    if found or not file.folder:
        return found
    folders = (words.bare_id(part, words.ANY | {"json"}) for part in file.folder.split("/")[::-1])
    return next(filter(None, folders), "")


def _by_own_convention(photographs: _ById, masks: _ById) -> list[Group]:
    """Learn what the data set adds to its masks' ids, or its photographs', or both."""
    groups = _by_any_addition(photographs, masks)
    if groups:
        return groups
    without_suffix = _without_common_part(photographs, masks, at_end=True)
    without_prefix = _without_common_part(photographs, masks, at_end=False)
    groups = join(without_suffix, masks) or join(without_prefix, masks)
    # X_left.jpg and X_right_mask.png are of two lesions, but X_dermo.jpg and X_drawn.png of one.
    if groups or any(_says_mask(files[0]) for files in masks.values()):
        return groups
    return _by_any_addition(without_suffix, masks)


def _says_mask(file: File) -> bool:
    return not words.MASK.isdisjoint(words.words_in(file.stem))


class _Addition(NamedTuple):
    text: str
    at_end: bool

    def is_on(self, stem: str) -> bool:
        return stem.endswith(self.text) if self.at_end else stem.startswith(self.text)

    def extends(self, others: "Set[_Addition]") -> bool:
        """As "2_drawn" extends "drawn", which makes the 2 part of an id."""
        parts = (tail if self.at_end else head for head, tail in words.cuts(self.text))
        return any(_Addition(part, self.at_end) in others for part in parts)


def _by_any_addition(photographs: _ById, masks: _ById) -> list[Group]:
    """X.jpg with X_drawn.png or expert2_X.png, if most masks are named in such a way."""
    readings = {}
    for mask_id in masks:
        cuts = words.cuts(mask_id)
        options = [(head, _Addition(tail, True)) for head, tail in cuts if head in photographs]
        options += [(tail, _Addition(head, False)) for head, tail in cuts if tail in photographs]
        if options:
            readings[mask_id] = max(options, key=lambda option: len(option[0]))
    uses = Counter(addition for _, addition in readings.values())
    additions = {addition for addition in uses if not addition.extends(uses.keys())}
    if not additions:
        return []

    trusted = set()
    if 2 * len(readings) > len(masks):
        trusted = {addition for addition in additions if _WORDLIKE.match(addition.text)}
    commonest = next(addition for addition, _ in uses.most_common() if addition in additions)
    carriers = sum(map(commonest.is_on, masks))
    if 2 * carriers > len(masks) > 1:
        trusted.add(commonest)

    paired = {file_id for file_id, addition in readings.values() if addition in trusted}
    by_id = defaultdict[str, list[File]](list)
    for mask_id, (file_id, addition) in readings.items():
        if file_id in paired and addition in additions:
            by_id[file_id] += masks[mask_id]
    return join(photographs, by_id)


def _without_common_part(photographs: _ById, masks: _ById, *, at_end: bool) -> _ById:
    """The photographs by their ids less a suffix or prefix that most of them have, and no mask."""

    def readings(file_id: str) -> dict[str, str]:
        """What is left of the id, by the part that comes off."""
        return dict(cut[::-1] if at_end else cut for cut in words.cuts(file_id))

    uses = Counter(part for file_id in photographs for part in readings(file_id))
    common = [part for part in uses if 2 * uses[part] > len(photographs)]
    if len(photographs) == 1:  # All that one name has is common, so only a word counts.
        common = [part for part in common if part.isalpha() and len(masks) == 1]
    on_masks = {part for mask_id in masks for part in readings(mask_id)} if common else set()
    for part in sorted(set(common) - on_masks, key=len):
        shortened = {
            readings(file_id)[part]: files
            for file_id, files in photographs.items()
            if part in readings(file_id)
        }
        heads = (head for mask_id in masks for head, _ in words.cuts(mask_id))
        if not (shortened.keys().isdisjoint(masks) and shortened.keys().isdisjoint(heads)):
            return shortened
    return {}
