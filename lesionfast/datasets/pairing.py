"""Which truth is whose. A pair is made only where nothing speaks against it."""

import hashlib
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lesionfast.datasets import words
from lesionfast.datasets.ids import Group, group_by_id
from lesionfast.datasets.listing import File
from lesionfast.datasets.pattern import Pattern
from lesionfast.datasets.places import Places, Words
from lesionfast.datasets.problems import Problem
from lesionfast.files import storage

#: If more than this share of a folder's ids are in another folder too, the rest may be as well.
_MOST_ACCIDENTAL_REUSE = 0.1
#: Letters and a long number. It takes several that never repeat to show that none would.
_ARCHIVE_ID = re.compile(r"[a-z]+[-_]?\d{6}")
_LEAST_ARCHIVE_IDS = 10
_MOST_NAMED = 3
_OF_PHOTOGRAPHS = ("ambiguous", "duplicate")


@dataclass(frozen=True)
class Pairing:
    #: Each paired photograph's truth, by the photograph's name.
    truths: dict[str, File] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def digest_of(file: File) -> bytes | None:
    """What copies of a file have in common; None if it is empty or cannot be read."""
    try:
        data = storage.read(file.source)
    except (OSError, KeyError, zipfile.BadZipFile):
        return None
    return hashlib.sha256(data).digest() if data else None


def pair(
    photographs: list[File],
    masks: list[File],
    *,
    pattern: Pattern | None = None,
    others: Sequence[File] = (),
    are_masks: bool = False,
    digest: Callable[[File], bytes | None] = digest_of,
) -> Pairing:
    """Give each photograph its truth, and name every file that is left.

    Parameters
    ----------
    pattern
        Replaces the rules for stems.
    others
        Further photographs of the data set, whose folders show which masks are not ours.
    are_masks
        Whether predicted masks stand in for the photographs.
    digest
        Tells copies of a photograph, of which only the first is paired.
    """
    if pattern:
        groups = pattern.group(photographs, masks)
    else:
        groups = group_by_id(photographs, masks, are_masks=are_masks)
    ids_repeat = any(len(group.photographs) + len(group.masks) > 2 for group in groups)
    places = Places(photographs, masks, list(others), ids_repeat=ids_repeat)
    resolver = _Resolver(places, digest)
    if not ids_repeat and _have_archive_ids(groups, others):
        resolver.truths = {group.photographs[0].name: group.masks[0] for group in groups}
    else:
        for group in groups:
            resolver.resolve(group)
    resolver.doubt_contested_folders(photographs, masks)
    resolver.name_the_rest(photographs, masks)
    return Pairing(resolver.truths, resolver.problems)


def _have_archive_ids(groups: list[Group], others: Sequence[File]) -> bool:
    """Whether the ids name a photograph in any folder, as ISIC's do in one's own splits."""
    stems = {group.photographs[0].stem for group in groups}
    if len(stems) < _LEAST_ARCHIVE_IDS or any(file.stem in stems for file in others):
        return False
    return all(map(_ARCHIVE_ID.match, stems))


class _Resolver:
    """Turns groups of one id into pairs and problems."""

    def __init__(self, places: Places, digest: Callable[[File], bytes | None]) -> None:
        self.truths: dict[str, File] = {}
        self.problems: list[Problem] = []
        self._places = places
        self._digest = digest
        #: The names of the masks that need no problem of their own, beside those in `truths`.
        self._explained_masks: set[str] = set()
        #: By folder, how many of its files had a rival of the same id in another folder.
        self._contested_photographs = Counter[str]()
        self._contested_masks = Counter[str]()

    def resolve(self, group: Group) -> None:
        if len(group.photographs) == len(group.masks) == 1:
            photograph, mask = group.photographs[0], group.masks[0]
            if self._go_together(photograph, mask):
                self.truths[photograph.name] = mask
                return
        by_place = defaultdict[Words, Group](lambda: Group([], []))
        for photograph in group.photographs:
            by_place[self._places.of_photographs[photograph.folder]].photographs.append(photograph)
        for mask in group.masks:
            by_place[self._places.of_masks[mask.folder]].masks.append(mask)
        strays = Group([], [])
        for local in by_place.values():
            if not (local.photographs and local.masks and self._resolve_in_place(local)):
                strays.photographs.extend(local.photographs)
                strays.masks.extend(local.masks)
        if strays.photographs and strays.masks:
            self._give_up(strays, f"matches {_listed(strays.masks)}, but their folders differ")

    def _go_together(self, photograph: File, mask: File) -> bool:
        place = self._places.of_photographs[photograph.folder]
        if place != self._places.of_masks[mask.folder]:
            return False
        return not self._places.clash(photograph, mask)

    def _are_beside(self, photograph: File, mask: File) -> bool:
        """Whether their folders differ only in saying which holds what."""
        return (
            self._places.photograph_words[photograph.folder] == self._places.mask_words[mask.folder]
        )

    def _resolve_in_place(self, group: Group) -> bool:
        """Whether its files are dealt with, as a pair or as a problem."""
        photographs, copies = _without_copies(group.photographs, self._digest)
        masks, mask_copies = _without_copies(group.masks, digest_of)
        _count_contest(photographs, self._contested_photographs)
        _count_contest(masks, self._contested_masks)
        photographs, masks = self._nearest(photographs, masks)
        masks = _preferred(masks)
        if len(masks) > 1:
            self._give_up(group, f"matches {_listed(masks)}")
            return True
        if len(photographs) > 1:
            self._give_up(group, f"is one of several that match {masks[0].name}")
            return True
        if not self._go_together(photographs[0], masks[0]):
            return False
        self.truths[photographs[0].name] = masks[0]
        self._explained_masks.update(copy.name for copy in mask_copies)
        self.problems += [
            Problem("duplicate", copy.name, f"is a copy of {original.name}, and counts once")
            for copy, original in copies.items()
        ]
        return True

    def _nearest(self, photographs: list[File], masks: list[File]) -> Group:
        """Those whose folders have the very same words, if any have."""
        photograph_words, mask_words = self._places.photograph_words, self._places.mask_words
        common = {photograph_words[file.folder] for file in photographs}
        common &= {mask_words[file.folder] for file in masks}
        if not common:
            return Group(photographs, masks)
        return Group(
            [file for file in photographs if photograph_words[file.folder] in common],
            [file for file in masks if mask_words[file.folder] in common],
        )

    def _give_up(self, group: Group, detail: str) -> None:
        self.problems += [Problem("ambiguous", file.name, detail) for file in group.photographs]
        self._explained_masks.update(mask.name for mask in group.masks)

    def _undo(self, photograph: File, detail: str) -> None:
        self._give_up(Group([photograph], [self.truths.pop(photograph.name)]), detail)

    def doubt_contested_folders(self, photographs: list[File], masks: list[File]) -> None:
        """Where folders reuse ids, a file that has no rival may only have lost it."""
        photograph_folders = _contested_folders(photographs, self._contested_photographs)
        mask_folders = _contested_folders(masks, self._contested_masks)
        if not (photograph_folders or mask_folders):
            return
        for photograph in photographs:
            mask = self.truths.get(photograph.name)
            if mask is None or self._are_beside(photograph, mask):
                continue
            if photograph.folder in photograph_folders or mask.folder in mask_folders:
                self._undo(photograph, f"matches {mask.name}, but several folders use such ids")

    def name_the_rest(self, photographs: list[File], masks: list[File]) -> None:
        explained = self._explained_masks | {mask.name for mask in self.truths.values()}
        spare = [mask for mask in masks if mask.name not in explained]
        if spare:
            self._name_spare_masks(spare, photographs)
        named = {problem.name for problem in self.problems if problem.kind in _OF_PHOTOGRAPHS}
        self.problems[:0] = [
            Problem("no_truth", file.name, "has no truth file")
            for file in photographs
            if file.name not in self.truths and file.name not in named
        ]

    def _name_spare_masks(self, spare: list[File], photographs: list[File]) -> None:
        """Each is a second truth, a further mask of a paired photograph, or nobody's."""
        by_truth, by_stem = {}, {}
        for photograph in photographs:
            if truth := self.truths.get(photograph.name):
                by_stem[self._places.of_photographs[photograph.folder], photograph.stem] = truth
                if truth.stem != photograph.stem:
                    by_truth[truth.folder, truth.stem] = photograph
        for mask in spare:
            cuts = words.cuts(mask.stem)
            owners = [by_truth.get((mask.folder, head)) for head, _ in cuts]
            owner = next(filter(None, owners), None)
            if owner:  # X_mask_2 beside X_mask is another lesion's, or another annotator's.
                if owner.name in self.truths:
                    self._undo(owner, f"matches {_listed([self.truths[owner.name], mask])}")
                continue
            place = self._places.of_masks[mask.folder]
            stems = [mask.stem, *(head for head, tail in cuts if tail[:2].isalpha())]
            used = next((by_stem[place, stem] for stem in stems if (place, stem) in by_stem), None)
            if used and not _is_longer_id(mask, used):
                self.problems.append(Problem("unused", mask.name, f"gives way to {used.name}"))
            else:
                self.problems.append(
                    Problem("no_mask", mask.name, "is truth that nothing is paired with")
                )


def _is_longer_id(mask: File, truth: File) -> bool:
    """Whether it is named as arm_left_mask is beside arm_mask, or arm_left beside arm."""
    mask_id = words.bare_id(mask.stem, words.MASK_ADDITIONS)
    truth_id = words.bare_id(truth.stem, words.MASK_ADDITIONS)
    return mask_id != truth_id and mask.stem[len(mask_id) :] == truth.stem[len(truth_id) :]


def _without_copies(
    files: list[File], digest: Callable[[File], bytes | None]
) -> tuple[list[File], dict[File, File]]:
    """The distinct files, and the original of each of the others."""
    sizes = Counter(file.stamp and file.stamp.size for file in files)
    originals: dict[object, File] = {}
    copies = {}
    for file in sorted(files):
        may_be_copy = sizes[file.stamp and file.stamp.size] > 1
        content = digest(file) if may_be_copy else None
        original = originals.setdefault(content or file.name, file)
        if original is not file:
            copies[file] = original
    return list(originals.values()), copies


def _preferred(masks: list[File]) -> list[File]:
    if len({mask.folder for mask in masks}) == 1:
        for suffix in words.PREFERRED_SUFFIXES:
            if chosen := [mask for mask in masks if mask.stem.endswith(suffix)]:
                return chosen
    return masks


def _count_contest(rivals: list[File], contests: Counter[str]) -> None:
    folders = {file.folder for file in rivals}
    if len(folders) > 1:
        contests.update(folders)


def _contested_folders(files: list[File], contests: Counter[str]) -> set[str]:
    sizes = Counter(file.folder for file in files) if contests else Counter()
    return {each for each in contests if contests[each] > _MOST_ACCIDENTAL_REUSE * sizes[each]}


def _listed(files: list[File]) -> str:
    names = " and ".join(file.name for file in files[:_MOST_NAMED])
    return names if len(files) <= _MOST_NAMED else f"{names} and {len(files) - _MOST_NAMED} more"
