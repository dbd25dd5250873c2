"""Finding the masks in a folder, an archive or a run, and pairing photographs with them."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input, RunOutputs
from lesionfast.core.errors import FolderError
from lesionfast.datasets import words
from lesionfast.datasets.listing import File, contents, images_in, is_archive, named
from lesionfast.datasets.pairing import Pairing, digest_of, pair
from lesionfast.datasets.pattern import Pattern
from lesionfast.datasets.problems import Problem
from lesionfast.datasets.roles import Role, classify
from lesionfast.files import storage
from lesionfast.files.containers.base import EVERY_COLUMN
from lesionfast.files.names import folded


def as_files(photos: list[Input]) -> list[File]:
    return [named(photo.image, photo.source, photo.stamp) for photo in photos]


@dataclass(frozen=True)
class MaskFolder:
    """The images of a folder or a container that is said to hold masks."""

    root: str
    by_role: dict[Role, list[File]]
    #: The run whose masks these are.
    run: RunFolder | None = None

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        """A run's masks count only if the folder is that run, and has no others."""
        root = storage.absolute(folder)
        if not (storage.is_folder(root) or (is_archive(root) and storage.stamp(root))):
            raise FolderError(f"{folder} is no folder or container")
        by_role = _classify(root, RunOutputs())
        run = None if by_role[Role.MASK] else RunFolder.holding(root)
        if run:
            return cls(run / "masks", _classify(run / "masks", lambda name: False), run)
        if not by_role[Role.MASK] and RunOutputs()(f"{root}/"):  # A part of a run's masks.
            by_role = _classify(root, lambda name: False)
        return cls(root, by_role)

    def predictions(self) -> list[File]:
        """The masks that are called predictions, or all if none is."""
        masks = self.by_role[Role.MASK]
        return list(filter(_is_called_prediction, masks)) or masks

    def truths(self, pattern: Pattern | None) -> list[File]:
        """The masks that the pattern names; without one, all but predictions beside others."""
        masks = self.by_role[Role.MASK]
        if pattern:
            return list(filter(pattern.is_truth, masks + self.by_role[Role.ANNOTATION]))
        return [mask for mask in masks if not _is_called_prediction(mask)] or masks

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


def _classify(root: str, is_output: Callable[[str], bool]) -> dict[Role, list[File]]:
    return classify(
        images_in(contents(root, EVERY_COLUMN), root, Counter(), is_output), root, Role.MASK
    )


def _is_called_prediction(mask: File) -> bool:
    path = f"{mask.folder}/{mask.stem}"
    return "pred" in path and not words.PREDICTION.isdisjoint(words.words_in(path))
