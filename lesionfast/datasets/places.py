"""Which folders of photographs go with which folders of masks.

Splits and patients often reuse ids, so a name alone does not make a pair. A folder's place is those
of its words that occur among both the photographs' folders and the masks': train/images and
masks/train are both at ("train",). Files pair only within a place.
"""

import functools
import posixpath
import re
from collections.abc import Iterable

from lesionfast.datasets import words
from lesionfast.datasets.listing import File
from lesionfast.files.names import folded

Words = tuple[str, ...]

# A number stays with the word before it, so that part_1 has nothing in common with annotator_1.
_FOLDER_WORD = re.compile(r"[^\W\d_]+(?:[-_. ]?\d+)*|\d+(?:[-_.]\d+)*")
_SEPARATOR_AFTER_LETTER = re.compile(r"(?<=\D)[-_. ]")
_CONTAINER_EXTENSION = re.compile(r"(?:\.tar)?\.\w+::")
_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class Places:
    """The words and the place of each file's folder, on the photographs' side and the masks'."""

    def __init__(
        self, photographs: list[File], masks: list[File], others: list[File], *, ids_repeat: bool
    ) -> None:
        """`others` are photographs that are not being paired, but whose folders count."""
        self.photograph_words = _words_by_folder([*photographs, *others])
        self.mask_words = _words_by_folder(masks)
        photograph_paths = self.photograph_words
        mask_paths = self.mask_words
        if ids_repeat and not _shared(photograph_paths, mask_paths):
            # The given folders' own names may tell, as with photos/test and all of truth.
            photograph_paths, mask_paths = _words_below_ancestor(photographs, masks)
        self._shared = _shared(photograph_paths, mask_paths)
        self.of_photographs = self._places(photograph_paths)
        self.of_masks = self._places(mask_paths)
        self._are_mirrored = any(
            set(self.photograph_words.values()) & set(self.mask_words.values())
        )

    def clash(self, photograph: File, mask: File) -> bool:
        """Whether two folders of one place each have a word of their own that sets them apart."""
        photograph_words = self.photograph_words[photograph.folder]
        mask_words = self.mask_words[mask.folder]
        if photograph_words == mask_words or not (photograph_words and mask_words):
            return False
        own = set(photograph_words) - self._shared
        theirs = set(mask_words) - self._shared
        if own and theirs and self._are_mirrored:
            return True
        return not set(map(_kind_of, own)).isdisjoint(map(_kind_of, theirs))

    def _places(self, paths: dict[str, Words]) -> dict[str, Words]:
        return {
            folder: tuple(word for word in path if word in self._shared)
            for folder, path in paths.items()
        }


def _kind_of(word: str) -> str:
    """Alike for train and test, and for patient1 and patient2."""
    return "a split" if word in _SPLITS else words.shape_of(word)


def _shared(one: dict[str, Words], other: dict[str, Words]) -> set[str]:
    return set[str]().union(*one.values()) & set[str]().union(*other.values())


def _words_by_folder(files: list[File]) -> dict[str, Words]:
    return {folder: _words_of(folder.split("/")) for folder in {file.folder for file in files}}


def _words_below_ancestor(*sides: list[File]) -> list[dict[str, Words]]:
    """Each side's words by folder, counted from the folder that holds all files of both."""
    paths = []
    for files in sides:
        sources = {file.folder: file.source for file in files}
        paths.append({folder: _parents(source) for folder, source in sources.items()})
    depth = len(posixpath.commonprefix([path for side in paths for path in side.values()]))
    return [{folder: _words_of(path[depth:]) for folder, path in side.items()} for side in paths]


def _parents(source: str) -> list[str]:
    return _CONTAINER_EXTENSION.sub("/", folded(source)).split("/")[:-1]


def _words_of(folders: Iterable[str]) -> Words:
    return tuple(dict.fromkeys(word for folder in folders for word in _telling_words(folder)))


@functools.lru_cache(maxsize=1024)
def _telling_words(folder: str) -> list[str]:
    """A folder's words, less those that only say whether it holds photographs or masks."""
    found = (words.without_first(word, words.ANY) for word in _FOLDER_WORD.findall(folder))
    joined = (_SEPARATOR_AFTER_LETTER.sub("", word) for word in found if word)
    return [_SPLITS.get(word, word) for word in joined]
