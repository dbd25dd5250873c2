"""What each image is: a photograph, a mask, or another annotation.

Names that differ only in their numbers form a series. Where a series' names leave doubt, a few of
its files are looked at, and all of them if those disagree.
"""

import enum
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from lesionfast.core.errors import ImageError
from lesionfast.datasets import words
from lesionfast.datasets.listing import File
from lesionfast.files import storage
from lesionfast.files.names import JPEG_EXTENSIONS, MASK_EXTENSIONS, folded

#: How many of a series' first files, and of its smallest, are looked at, beside its largest.
_SAMPLE = 3
_NOT_DIGITS = re.compile(r"\D+")


class Role(enum.Enum):
    PHOTOGRAPH = enum.auto()
    MASK = enum.auto()
    #: A map of something other than the lesion, such as superpixels.
    ANNOTATION = enum.auto()
    #: A photograph of the data set with something drawn on it.
    OVERLAY = enum.auto()


def classify(files: list[File], root: str, sought: Role) -> dict[Role, list[File]]:
    """Sort the images below `root` by role.

    `sought` is what the user said the folder holds, photographs or masks. It gets the benefit of
    the doubt where neither name nor content tells, as for a damaged or a blank file.
    """
    series = defaultdict(list)
    for file in files:
        series[series_of(file)].append(file)
    classifier = _Classifier(files, folded(posixpath.basename(root)), sought, len(series))
    by_role: dict[Role, list[File]] = {role: [] for role in Role}
    for members in series.values():
        for role, alike in classifier.sort(members):
            by_role[role] += alike
    photographs, overlays = _split_off_overlays(by_role[Role.PHOTOGRAPH], by_role[Role.MASK])
    by_role[Role.PHOTOGRAPH], by_role[Role.OVERLAY] = photographs, overlays
    return by_role


def series_of(file: File) -> tuple[str, str]:
    """What the files whose names differ only in their numbers have in common."""
    return words.shape_of(f"{file.folder}/{file.stem}"), file.extension


class _Classifier:
    def __init__(self, files: list[File], root_name: str, sought: Role, series_count: int) -> None:
        self._files = files
        self._root_name = root_name
        self._sought = sought
        self._series_count = series_count

    def sort(self, series: list[File]) -> Iterator[tuple[Role, list[File]]]:
        """The files of one series, by role."""
        role = self._certain_role(series)
        if role:
            yield role, series
            return
        seen = {file: _look_at(file) for file in _sample(series)}
        verdicts = {role for role in seen.values() if role}
        if len(verdicts) <= 1:
            yield (verdicts.pop() if verdicts else self._likely_role(series[0])), series
            return
        for file in series:
            role = seen[file] if file in seen else _look_at(file)
            yield role or self._likely_role(file), [file]

    def _certain_role(self, series: list[File]) -> Role | None:
        """The role, if the names leave no doubt."""
        first = series[0]
        if words.OTHER_ANNOTATION.search(folded(first.name)):
            return Role.ANNOTATION
        if first.stem.endswith(words.PREFERRED_SUFFIXES[0]):
            return Role.MASK
        if first.extension in MASK_EXTENSIONS:
            return None
        if first.extension not in JPEG_EXTENSIONS and not storage.is_stored_as_image(first.source):
            return Role.PHOTOGRAPH
        if self._sought is Role.MASK or self._is_called_mask(first):
            return None
        if self._series_count > 1 and any(map(self._shares_id, _sample(series))):
            return None
        return Role.PHOTOGRAPH

    def _likely_role(self, file: File) -> Role:
        """The role of a file whose content does not tell."""
        if self._is_called_mask(file):
            return Role.MASK
        if file.extension in JPEG_EXTENSIONS:
            return Role.PHOTOGRAPH
        stem = words.without_last(file.stem, words.MASK_ADDITIONS)
        return Role.MASK if stem != file.stem and stem in self._stems else self._sought

    def _is_called_mask(self, file: File) -> bool:
        """Whether the nearest part of its path that says what it is, says that it is a mask."""
        for part in (file.stem, *reversed(file.folder.split("/")), self._root_name):
            found = words.words_in(part)
            if found & words.MASK:
                return True
            if found & words.PHOTOGRAPH and part != file.stem:
                return False
        return False

    def _shares_id(self, file: File) -> bool:
        """Whether another image has its stem, a part of its stem, or its number."""
        if self._stems[file.stem] > 1:
            return True
        if any(part in self._stems for cut in words.cuts(file.stem) for part in cut):
            return True
        number = _NOT_DIGITS.sub("", file.stem)
        return bool(number) and self._numbers[number] > 1

    @cached_property
    def _stems(self) -> Counter[str]:
        return Counter(file.stem for file in self._files)

    @cached_property
    def _numbers(self) -> Counter[str]:
        return Counter(_NOT_DIGITS.sub("", stem) for stem in self._stems)


def _sample(series: list[File]) -> list[File]:
    """Masks compress far better than photographs, so sizes find the odd one out."""
    if len(series) <= 2 * _SAMPLE + 1:
        return series
    by_size = sorted(series, key=lambda file: file.stamp.size if file.stamp else 0)
    return list(dict.fromkeys([*series[:_SAMPLE], *by_size[:_SAMPLE], by_size[-1]]))


def _look_at(file: File) -> Role | None:
    """None if the file is damaged or of one colour."""
    from lesionfast.files.masks import looks_like_mask

    try:
        is_mask = looks_like_mask(file.source)
    except ImageError:
        return None
    if is_mask is None:
        return None
    return Role.MASK if is_mask else Role.PHOTOGRAPH


def _split_off_overlays(images: list[File], masks: list[File]) -> tuple[list[File], list[File]]:
    """Photographs, and those images that look like one but are named as another's annotation."""
    folders = {file.folder for file in images}
    folder_words = {folder: _last_word(folder) for folder in folders}
    drawn_on = words.OVERLAY | words.MASK

    def annotated_stem(file: File) -> str | None:
        marks = drawn_on if file.extension in MASK_EXTENSIONS else words.OVERLAY
        stem = words.without_last(file.stem, marks)
        return stem if stem != file.stem or folder_words[file.folder] in marks else None

    annotated = list(map(annotated_stem, images))
    if not any(annotated):
        return images, []
    originals = {file.stem for file, stem in zip(images, annotated, strict=True) if stem is None}
    # LabelMe names an overlay after its mask: label_viz.png beside label.png.
    originals |= {mask.stem for mask in masks if words.words_in(mask.stem) & words.MASK}
    photographs: list[File] = []
    overlays: list[File] = []
    for file, stem in zip(images, annotated, strict=True):
        (overlays if stem in originals else photographs).append(file)
    return photographs, overlays


def _last_word(folder: str) -> str:
    """A folder's name, less a word for masks before it, as in SegmentationClassVisualization."""
    name = folder.rpartition("/")[2]
    rests = (name.removeprefix(word).lstrip(words.SEPARATORS) for word in words.MASK)
    return next((rest for rest in rests if rest in words.OVERLAY), name)
