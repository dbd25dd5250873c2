"""What takes part in a comparison: methods, the user's functions, and masks made elsewhere."""

import contextlib
import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from lesionfast.batch.inputs import Input
from lesionfast.comparison.baselines import BASELINES, COSTLY
from lesionfast.core.errors import FolderError, ImageError, ParameterError
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Rgb
from lesionfast.evaluation.pairing import MaskFolder, as_files
from lesionfast.evaluation.predictions import PredictionOptions
from lesionfast.methods.base import Detection, Hints, Method
from lesionfast.methods.catalogue import METHOD_NAMES, resolve

#: A name, parameters, a function from an RGB array to a prediction, or a folder of predictions.
Entry = str | Method | Callable[[Rgb], ArrayLike] | os.PathLike[str]
Entries = Entry | Iterable[Entry] | Mapping[str, Entry]

NAMED = {name: resolve(name) for name in METHOD_NAMES} | BASELINES
DEFAULT_NAMES = tuple(name for name in NAMED if name not in COSTLY)
MAX_CONTENDERS = 200
TRUTH = "truth"


@dataclass(frozen=True)
class Contender:
    label: str
    #: All that is known to decide its masks, as plain values.
    identity: dict[str, Any]
    #: Given the photograph and its name.
    find: Callable[[Photo, str], Detection]
    #: For masks made elsewhere, each image's file, and their folder. Reading them is not timed.
    files: Mapping[str, str] | None = None
    folder: str | None = None
    #: Whether it can change while its identity stays, as a function does with its weights.
    is_opaque: bool = field(default=False, kw_only=True)


def make_contenders(
    entries: Entries | None,
    grid: Mapping[str, Sequence[Any]],
    photos: list[Input],
    options: PredictionOptions,
    view: str | None,
) -> list[Contender]:
    """A contender per entry, and per point of the grid that applies to it.

    `view` says how masks made elsewhere lie, where their size does not.
    """
    contenders: list[Contender] = []
    unused = set(grid)
    for label, given in _labelled(DEFAULT_NAMES if entries is None else entries):
        entry = _named(given) if isinstance(given, str) else given
        if isinstance(entry, Method):
            axes = {name: values for name, values in grid.items() if name in entry.settings()}
            unused -= set(axes)
            contenders += _variants(label, entry, axes)
        elif isinstance(entry, os.PathLike):
            contenders.append(_stored_masks(label, Path(entry), photos, options, view))
        elif callable(entry) and not isinstance(entry, type):
            contenders.append(_function(label, entry, options))
        else:
            raise ParameterError(f"{entry!r} is no method, function or path of a folder")
    if unused:
        raise ParameterError(f"none of the methods has {', '.join(sorted(unused))}")
    labels = [TRUTH, *(each.label for each in contenders)]
    if twice := sorted({label for label in labels if labels.count(label) > 1}):
        raise ParameterError(f"each method needs a name of its own, but {twice[0]!r} is taken")
    _check_count(len(contenders))
    return contenders


def _labelled(entries: Entries) -> list[tuple[str, Entry]]:
    if isinstance(entries, Mapping):
        return [(str(label), entry) for label, entry in entries.items()]
    listed = (
        entries if isinstance(entries, Iterable) and not isinstance(entries, str) else [entries]
    )
    return [(label_of(entry), entry) for entry in listed]


def label_of(entry: Entry) -> str:
    if isinstance(entry, str | os.PathLike):
        return entry if isinstance(entry, str) else Path(entry).absolute().name
    known = (name for name, method in NAMED.items() if method == entry)
    return next(known, getattr(entry, "__name__", type(entry).__name__))


def _named(name: str) -> Method:
    if name not in NAMED:
        raise ParameterError(f"unknown method {name!r}; give one of {', '.join(NAMED)}")
    return NAMED[name]


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_CONTENDERS:
        raise ParameterError(f"a comparison takes 1 to {MAX_CONTENDERS} methods, not {count}")


def _variants(label: str, method: Method, axes: Mapping[str, Sequence[Any]]) -> list[Contender]:
    def contender(values: tuple[Any, ...]) -> Contender:
        point = dict(zip(axes, values, strict=True))
        variant = method.with_settings(point)
        words = [label, *(f"{name}={value}" for name, value in point.items())]
        is_foreign = not type(method).__module__.startswith("lesionfast.")
        return Contender(
            " ".join(words),
            variant.identity() | ({"name": label} if is_foreign else {}),
            lambda photo, _: variant.find(photo, Hints()),
            is_opaque=is_foreign,
        )

    _check_count(math.prod(map(len, axes.values())))
    return list(map(contender, itertools.product(*axes.values())))


def _function(
    label: str, function: Callable[[Rgb], ArrayLike], options: PredictionOptions
) -> Contender:
    def find(photo: Photo, _: str) -> Detection:
        try:
            output = function(photo.rows(0, photo.shape[0]).copy())
        except SystemExit as exit:
            raise ImageError(f"the function exited: {exit}") from exit
        return Detection(Outline.from_mask(options.lay(options.from_array(output), photo.shape)))

    identity = {"method": "function", "name": label} | options.changes()
    with contextlib.suppress(TypeError, OSError):
        identity["source"] = inspect.getsource(function)
    return Contender(label, identity, find, is_opaque=True)


def _stored_masks(
    label: str, path: Path, photos: list[Input], options: PredictionOptions, view: str | None
) -> Contender:
    folder = MaskFolder.open(path)
    pairing = folder.pair(as_files(photos), folder.predictions())
    if not pairing.truths:
        raise FolderError(f"no mask in {path} is named after one of the photographs")
    files = {image: file.source for image, file in pairing.truths.items()}
    doubts = {each.name: each.detail for each in pairing.problems if each.kind == "ambiguous"}
    reader = options.for_files(pairing.truths.values())

    def find(photo: Photo, image: str) -> Detection:
        if image not in files:
            raise ImageError(doubts.get(image, "has no mask in the folder"))
        mask = reader.lay(reader.read(files[image]), photo.shape, photo.orientation, view)
        return Detection(Outline.from_mask(mask))

    identity = {"method": "masks", "folder": str(path.resolve())} | options.changes()
    return Contender(label, identity, find, files, folder.root)
