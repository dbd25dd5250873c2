"""Writing a finished run as polygons, for annotation tools and detection frameworks."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import xxhash

from lesionfast.batch import polygon_formats
from lesionfast.batch.exports import read_mask_of
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.outputs import scored_lesions
from lesionfast.batch.polygon_formats import Annotated, Lesion
from lesionfast.batch.pool import map_in_order
from lesionfast.batch.records import OUTPUT_FOLDERS, PRIVATE, Record
from lesionfast.batch.reviews import FOLDER as CORRECTIONS
from lesionfast.batch.safekeeping import checksum, read_if_there
from lesionfast.core.atomic import open_atomic, write_atomic
from lesionfast.core.checks import check_range
from lesionfast.core.errors import FolderError, ImageError, ParameterError
from lesionfast.files import storage
from lesionfast.files.failures import explained
from lesionfast.files.orientation import upright_shape
from lesionfast.files.polygons import to_polygons

PolygonFormat = Literal["coco", "yolo", "labelme"]
_YOLO_DESCRIPTION = "data.yaml"
_FILE_NAMES = {"yolo": "labels/{}.txt", "labelme": "{}.json"}
_RUN_FILES = ("manifest.csv", "lesions.csv", "coco.json", "lesionfast.json")


@dataclass
class Export:
    """What an export holds.

    Attributes
    ----------
    images, lesions : int
        How many were written. An image without a lesion counts.
    rejected : int
        The images that are left out because a person rejected their masks.
    failures : dict
        Why each other image is left out, by its name.

    Examples
    --------
    >>> import tempfile
    >>> import lesionfast
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = open(f"{folder}/empty.jpg", "w").close()
    ...     _ = lesionfast.segment_files(folder, f"{folder}/out")
    ...     lesionfast.export(f"{folder}/out", f"{folder}/polygons.json")
    Export(images=0, lesions=0, rejected=0, failures={'empty.jpg': 'the file is empty'})
    """

    images: int = 0
    lesions: int = 0
    rejected: int = 0
    failures: dict[str, str] = field(default_factory=dict)


def export(
    run: str | os.PathLike[str],
    output: str | os.PathLike[str],
    to: PolygonFormat = "coco",
    *,
    tolerance: float | None = None,
    overwrite: bool = False,
    workers: int | None = None,
) -> Export:
    """Write a run's masks, corrections included, as polygons on the upright photographs.

    Parameters
    ----------
    run
        The output folder of `segment_files`, or its URL.
    output
        A local JSON file for COCO, and a local folder for the others.
    to
        "coco", "yolo" (segmentation) or "labelme".
    tolerance
        How many pixels a polygon may be from its mask's border. By default 0.3% of the square
        root of the lesion's area, and at least 0.6.
    overwrite
        Whether to replace files that are not as an earlier export of this run wrote them.
    workers
        Images at once. By default, as many as there are usable CPUs, and at most 4.

    Returns
    -------
    Export
        The counts, and the images that are left out.

    Raises
    ------
    FolderError
        If `run` is no run, or a file would be replaced that someone else made or changed.
    ParameterError
        If the format is unknown, or the tolerance is negative.

    Examples
    --------
    >>> import os, tempfile
    >>> from PIL import Image
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(draw_lesion(0, (90, 120)).image).save(f"{folder}/mole.jpg")
    ...     _ = lesionfast.segment_files(folder, f"{folder}/out")
    ...     written = lesionfast.export(f"{folder}/out", f"{folder}/yolo", "yolo")
    ...     print(written.lesions, os.listdir(f"{folder}/yolo/labels"))
    1 ['mole.txt']
    """
    if to not in get_args(PolygonFormat):
        raise ParameterError(f"the format must be 'coco', 'yolo' or 'labelme', not {to!r}")
    if tolerance is not None:
        check_range("tolerance", tolerance, 0, 1e6)
    folder = RunFolder.holding(run)
    if folder is None:
        raise FolderError(f"{os.fspath(run)} is not the output folder of a run of segment")
    target = _checked_target(folder, storage.absolute(output), to)
    records = folder.records()
    counts = Export()

    def usable() -> Iterator[Record]:
        for record in records.values():
            if record.review == "rejected":
                counts.rejected += 1
            elif record.mask:
                yield record
            else:
                counts.failures[record.image] = record.error or "it has no mask"

    def images() -> Iterator[Annotated]:
        for image in map_in_order(partial(_annotate, folder, tolerance), usable(), workers):
            if isinstance(image, Annotated):
                counts.images += 1
                counts.lesions += len(image.lesions)
                yield image
            else:
                counts.failures.update(image)

    with contextlib.closing(_Destination(folder, target, to)) as destination:
        if to == "coco":
            destination.claim([target], overwrite)
            destination.write(target, polygon_formats.coco_file(images()))
        else:
            stems = [record.stem for record in records.values() if record.stem]
            _write_each(destination, to, stems, images(), overwrite)
        destination.delete_stale()
    return counts


def _annotate(
    folder: RunFolder, tolerance: float | None, record: Record
) -> Annotated | dict[str, str]:
    """An image's polygons or, by its name, why it has none."""
    try:
        with explained(str(record.mask)):
            data = storage.read(folder / str(record.mask))
        outline = read_mask_of(record, data)
    except ImageError as error:
        if storage.is_storage_failure(error):
            raise
        return {record.image: str(error)}
    orientation = record.orientation or 1
    lesions = [
        Lesion(to_polygons(lesion, orientation, tolerance), lesion.area, score)
        for lesion, score in scored_lesions(record, outline)
    ]
    return Annotated(record, upright_shape(record.shape, orientation), lesions)


def _checked_target(folder: RunFolder, name: str, to: PolygonFormat) -> Path:
    if storage.is_url(name):
        raise FolderError(f"{name} is a URL, but an export goes to a local path")
    first = name.removeprefix(folder / "").partition("/")[0]
    if name == folder.root or first in (*OUTPUT_FOLDERS, *_RUN_FILES, CORRECTIONS, PRIVATE):
        raise FolderError(f"{name} belongs to the run itself; export to another place")
    target = Path(name)
    if target.exists() and target.is_dir() == (to == "coco"):
        raise FolderError(f"{name} must be a {'file' if to == 'coco' else 'folder'} for {to}")
    return target


class _Destination:
    """The files of an export. The run remembers their checksums, to tell them from people's."""

    def __init__(self, folder: RunFolder, root: Path, to: PolygonFormat) -> None:
        self.root = root
        self._folder = folder
        self._list = f"{PRIVATE}/exported/{to}-{checksum(bytes(root))}.json"
        self._earlier: dict[str, str] = {}
        self._written: dict[str, str] = {}
        with contextlib.suppress(ValueError, TypeError):
            self._earlier = dict(json.loads(read_if_there(folder / self._list) or b"{}"))

    def claim(self, paths: Iterable[Path], overwrite: bool) -> None:
        """Raise a FolderError if writing these would lose someone's work."""
        foreign = [] if overwrite else [path for path in paths if self._is_foreign(path)]
        if foreign:
            others = f" and {len(foreign) - 1} more" if len(foreign) > 1 else ""
            raise FolderError(
                f"this would replace {foreign[0]}{others}, which someone else made or changed; "
                "export to another place, or pass --overwrite"
            )

    def write(self, path: Path, parts: Iterable[bytes]) -> None:
        hasher = xxhash.xxh3_64()
        with open_atomic(path) as file:
            for part in parts:
                hasher.update(part)
                file.write(part)
        self._written[self._key(path)] = hasher.hexdigest()

    def delete_stale(self) -> None:
        """Delete the unchanged files of images that have since been rejected or renamed."""
        for key in self._earlier.keys() - self._written.keys():
            path = self.root / key
            if ".." not in path.parts and not self._is_foreign(path):
                path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._written:
            with contextlib.suppress(OSError):  # The run may be read-only.
                if not self._folder.is_remote:
                    Path(self._folder / PRIVATE).mkdir(exist_ok=True)
                self._folder.write(self._list, json.dumps(self._earlier | self._written).encode())

    def _is_foreign(self, path: Path) -> bool:
        data = path.read_bytes() if path.is_file() else b""
        return bool(data) and checksum(data) != self._earlier.get(self._key(path))

    def _key(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def _write_each(
    destination: _Destination,
    to: PolygonFormat,
    stems: list[str],
    images: Iterable[Annotated],
    overwrite: bool,
) -> None:
    def path_of(stem: str | None) -> Path:
        return destination.root / _FILE_NAMES[to].format(stem)

    destination.claim(map(path_of, stems), overwrite)
    destination.root.mkdir(parents=True, exist_ok=True)
    for image in images:
        path = path_of(image.record.stem)
        if to == "yolo":
            destination.write(path, [polygon_formats.yolo_file(image)])
        else:
            destination.write(path, [polygon_formats.labelme_file(image, path)])
    description = destination.root / _YOLO_DESCRIPTION
    if to == "yolo" and not description.exists():  # It is the user's to complete.
        write_atomic(description, polygon_formats.yolo_description())
