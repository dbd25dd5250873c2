"""Finding the masks in a folder, an archive or a run, and pairing photographs with them."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from lesionfast.batch.folder import COCO, RunFolder
from lesionfast.batch.inputs import Input, RunOutputs
from lesionfast.core.errors import FolderError, ImageError
from lesionfast.datasets import words
from lesionfast.datasets.annotations import annotations_in
from lesionfast.datasets.listing import (
    INNER_CONTAINER,
    File,
    contents,
    expand,
    folder_of_glob,
    images_in,
    is_archive,
    is_glob,
    named,
)
from lesionfast.datasets.pairing import Pairing, digest_of, pair
from lesionfast.datasets.pattern import Pattern
from lesionfast.datasets.problems import Problem
from lesionfast.datasets.roles import Role, classify, series_of
from lesionfast.datasets.rows import named_by_row
from lesionfast.datasets.truth import TruthOptions
from lesionfast.evaluation.predictions import ARRAY_EXTENSION
from lesionfast.files import storage
from lesionfast.files.containers.base import EVERY_COLUMN
from lesionfast.files.names import MASK_EXTENSIONS, extension_of, folded

_JSON = "json"


def as_files(photos: list[Input]) -> list[File]:
    return [named(photo.image, photo.source, photo.stamp) for photo in photos]


def _never(file: object) -> bool:
    return False


@dataclass(frozen=True)
class MaskFolder:
    """A folder, a glob, a container or a file of annotations that is said to hold masks."""

    root: str
    #: Its images.
    by_role: dict[Role, list[File]]
    #: Its JSON and NumPy files, by extension.
    data_files: dict[str, list[File]]
    #: The run whose masks these are.
    run: RunFolder | None = None

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        """A run's masks count only if the folder is that run, and has no others."""
        root = storage.absolute(folder)
        exists = storage.stamp(root) is not None
        if extension_of(root) == _JSON and exists and not storage.is_folder(root):
            parent, _, name = root.rpartition("/")
            data_files = {_JSON: [named(name, root)], ARRAY_EXTENSION: []}
            return cls(root, classify([], parent, Role.MASK), data_files)
        if is_glob(root) and storage.matches(root):
            return cls._search(root, RunOutputs())
        if not (storage.is_folder(root) or (is_archive(root) and exists)):
            raise FolderError(f"{folder} is no folder, container or JSON file of annotations")
        found = cls._search(root, RunOutputs())
        if found.by_role[Role.MASK]:
            return found
        if run := RunFolder.holding(root):
            return replace(cls._search(run / "masks", _never), run=run)
        is_part_of_run = RunOutputs()(f"{root}/")
        return cls._search(root, _never) if is_part_of_run else found

    @classmethod
    def _search(cls, name: str, is_output: Callable[[str], bool]) -> Self:
        if is_glob(name):
            root, listing = folder_of_glob(name), expand(name, EVERY_COLUMN)
        else:
            root, listing = name, contents(name, EVERY_COLUMN)
        skipped = Counter[str]()
        data_files: dict[str, list[File]] = {_JSON: [], ARRAY_EXTENSION: []}
        images = images_in(listing, root, skipped, is_output, data_files)
        if skipped[INNER_CONTAINER] and not (images or any(data_files.values())):
            raise FolderError(f"{name} holds no masks, but a {INNER_CONTAINER}")
        by_role = classify(images, root, Role.MASK)
        by_role[Role.MASK] = named_by_row(by_role[Role.MASK], by_role[Role.PHOTOGRAPH])
        return cls(root, by_role, data_files)

    def predictions(self) -> list[File]:
        """The masks or else the arrays; only those that are called predictions, if any is."""
        masks = self.by_role[Role.MASK]
        # A map of probabilities may be as grainy as a photograph.
        grainy = [each for each in self.by_role[Role.PHOTOGRAPH] if _may_be_mask(each)]
        series = set(map(series_of, masks)) if grainy else set()
        masks = masks + [each for each in grainy if series_of(each) in series]
        arrays = self.data_files[ARRAY_EXTENSION]
        called = (list(filter(_is_called_prediction, each)) for each in (masks, arrays))
        return next(filter(None, called), masks or arrays or grainy)

    def truths(self, pattern: Pattern | None) -> list[File]:
        """The masks that the pattern names; without one, all but predictions beside others."""
        masks = self.by_role[Role.MASK]
        if pattern:
            return list(filter(pattern.is_truth, masks + self.by_role[Role.ANNOTATION]))
        return [mask for mask in masks if not _is_called_prediction(mask)] or masks

    def pair_truth(
        self,
        photographs: list[File],
        options: TruthOptions,
        *,
        is_prediction: Callable[[File], bool] = _never,
        are_masks: bool = False,
        digest: Callable[[File], bytes | None] = digest_of,
    ) -> Pairing:
        """Give each photograph its truth: the masks, unless annotations cover more of them."""
        pattern = options.pattern
        pair_with = partial(
            self.pair, photographs, pattern=pattern, are_masks=are_masks, digest=digest
        )
        masks = self.truths(pattern)
        true_masks = [mask for mask in masks if not is_prediction(mask)]
        are_all_predicted = all(map(_is_called_prediction, true_masks))
        pairing = pair_with(true_masks or masks)
        covered = 0 if are_all_predicted else len(pairing.truths)
        if covered < len(photographs) and self.data_files[_JSON]:
            drawn, damaged = self._annotations(pattern)
            by_annotations = pair_with(drawn)
            if len(by_annotations.truths) > covered or not masks:
                pairing = by_annotations
                pairing.problems.extend(damaged)
        if pairing.truths:
            options.check_suits(next(iter(pairing.truths.values())).source)
        return pairing

    def _annotations(self, pattern: Pattern | None) -> tuple[list[File], list[Problem]]:
        """The images in its COCO and LabelMe files, and the JSON files that are damaged."""
        truths, damaged = [], []
        for file in self.data_files[_JSON]:
            parent, _, name = file.source.rpartition("/")
            is_given = file.source == self.root
            if name == COCO and not is_given and RunFolder(parent).is_run:
                continue  # What a run computed is truth only if the user says so.
            try:
                truths += annotations_in(file)
            except ImageError as error:
                if is_given:
                    raise FolderError(str(error)) from error
                damaged.append(Problem("unreadable", file.name, f"is left out: {error}"))
            if is_given and not truths:
                raise FolderError(f"{self.root} holds no annotations of COCO or LabelMe")
        return list(filter(pattern.is_truth, truths) if pattern else truths), damaged

    def pair(
        self,
        photographs: list[File],
        masks: list[File],
        pattern: Pattern | None = None,
        *,
        are_masks: bool = False,
        digest: Callable[[File], bytes | None] = digest_of,
    ) -> Pairing:
        """Pair photographs, or predicted masks in their place, with some of the folder's masks."""
        problems: list[Problem] = []
        if not are_masks:
            photographs, masks, problems = self._keep_apart(photographs, masks)
        others: list[File] = []
        if all(map(self.holds, photographs)):  # Then their folders are comparable with the masks'.
            photographs = list(map(self._seen_from_root, photographs))
            sources = {file.source for file in photographs}
            others = [file for file in self.by_role[Role.PHOTOGRAPH] if file.source not in sources]
        pairing = pair(
            photographs, masks, pattern=pattern, others=others, are_masks=are_masks, digest=digest
        )
        return Pairing(pairing.truths, pairing.problems + problems)

    def holds(self, file: File) -> bool:
        return file.source.startswith((f"{self.root}/", f"{self.root}::"))

    def _seen_from_root(self, file: File) -> File:
        folder = file.source[len(self.root) :].replace("::", "/").rpartition("/")[0].lstrip("/")
        if len(folder) == len(file.folder):
            return file
        return file._replace(folder=folded(folder))

    def _keep_apart(
        self, photographs: list[File], masks: list[File]
    ) -> tuple[list[File], list[File], list[Problem]]:
        """No file may be both, as a mask that a shell wildcard named or a damaged image can be."""
        by_source = {file.source: file for file in photographs}
        both = [mask for mask in masks if mask.source in by_source]
        if not both:
            return photographs, masks, []
        by_role = classify(self.by_role[Role.PHOTOGRAPH] + both, self.root, Role.PHOTOGRAPH)
        strays = [by_source.pop(file.source, None) for file in by_role[Role.MASK]]
        return (
            list(by_source.values()),
            [mask for mask in masks if mask.source not in by_source],
            [
                Problem("unused", file.name, "is a mask, not a photograph")
                for file in strays
                if file
            ],
        )


def _may_be_mask(file: File) -> bool:
    return file.extension in MASK_EXTENSIONS


def _is_called_prediction(mask: File) -> bool:
    path = f"{mask.folder}/{mask.stem}"
    is_candidate = "pred" in path or "prob" in path  # Far quicker than finding the words.
    return is_candidate and not words.PREDICTION.isdisjoint(words.words_in(path))
