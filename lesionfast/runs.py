"""Segmenting files into an output folder."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

from lesionfast.batch.executors import read_ahead
from lesionfast.batch.folder import COCO, RunFolder
from lesionfast.batch.inputs import Inputs
from lesionfast.batch.notices import Notice
from lesionfast.batch.outputs import Cropping
from lesionfast.batch.pool import count_workers
from lesionfast.batch.records import Record
from lesionfast.batch.run import Run, Summary
from lesionfast.batch.settings import ALL_LESIONS
from lesionfast.batch.work import Job, Segmenting
from lesionfast.core.boxes import CROP_MARGIN, LARGEST_CROP
from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.files import storage
from lesionfast.files.crops import CropFormat
from lesionfast.methods.auto import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.catalogue import resolve

_Name = str | os.PathLike[str]
_MOST_SHARDS = 100_000


def _ignore(record: Record, summary: Summary) -> None:
    pass


def _log(notice: Notice) -> None:
    logging.getLogger("lesionfast").warning("%s", notice)


def segment_files(
    inputs: _Name | Iterable[_Name],
    output: _Name,
    method: str | Method | None = None,
    *,
    all_lesions: bool = False,
    overlays: bool = False,
    crops: bool = False,
    crop_margin: float = CROP_MARGIN,
    crop_size: int | None = None,
    crop_format: CropFormat = "jpeg",
    hair_free: bool = False,
    coco: bool = False,
    overwrite: bool = False,
    column: str | None = None,
    root: _Name | None = None,
    shard: tuple[int, int] = (1, 1),
    workers: int | None = None,
    device: str = "cpu",
    executor: Any = None,
    on_record: Callable[[Record, Summary], object] = _ignore,
    on_notice: Callable[[Notice], object] = _log,
) -> Summary:
    """Write a mask for each photograph, and a manifest: what `lesionfast segment` does.

    The same call again does only what is missing, failed or changed. An image that fails gets a row
    that says why, and the rest go on.

    Parameters
    ----------
    inputs
        Files, folders, globs, archives, lists of paths, or fsspec URLs.
    output
        The output folder, or its URL.
    method
        A method's name, or its parameters such as ``Threshold(min_area=0.01)``.
    all_lesions
        Whether each mask has every lesion and not the main one alone. Each then has a row in
        ``lesions.csv``, and a crop and a COCO entry of its own. It needs `auto` on the CPU.
    overlays
        Whether to draw each outline on its photograph too.
    crops, crop_margin
        Whether to cut each lesion out too, and with what share of its longer side around it.
    crop_size
        The side of square, upright crops, which come with their masks. It implies `crops`.
    crop_format
        "jpeg", or "png", which implies `crops`.
    hair_free
        Whether to write each photograph without its hair too. The masks stay the same.
    coco
        Whether to write ``coco.json`` too.
    overwrite
        Whether to do every image again, even in a folder that was made with other parameters.
    column
        The column of a table that lists the images, if several could.
    root
        The folder or container that a list's ids or paths are below.
    shard
        (i, n): do the i-th of n parts, counting from 1.
    workers
        Images at once. By default, as many as there are usable CPUs.
    device
        "cuda" or "cuda:1" decodes JPEGs and runs `auto` on that GPU.
    executor
        A Dask client or a `concurrent.futures.Executor`, in place of this machine's CPUs.
    on_record
        Called with each image's record and the summary so far, once that is in the journal.
    on_notice
        Called with each notice. By default, it is a warning of the logger "lesionfast".

    Returns
    -------
    Summary
        The counts of images, and the notices.

    Raises
    ------
    FolderError
        If there are no photographs, or the output folder cannot be used as asked.
    ParameterError
        If an option is out of range.

    Examples
    --------
    >>> import os, tempfile
    >>> from PIL import Image
    >>> from lesionfast import segment_files
    >>> from lesionfast.samples import draw_lesion
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(draw_lesion(0, (90, 120)).image).save(f"{folder}/mole.jpg")
    ...     summary = segment_files(folder, f"{folder}/out", crops=True)
    ...     print(summary.segmented, os.listdir(f"{folder}/out/crops"))
    1 ['mole_crop.jpg']
    """
    check_range("the number of shards", shard[1], 1, _MOST_SHARDS, whole=True)
    check_range("shard", shard[0], 1, shard[1], whole=True)
    cropping = _cropping(crops, crop_margin, crop_size, crop_format)
    if workers is not None:
        count_workers(workers)
    chosen = resolve(method)
    settings = chosen.identity()
    if all_lesions:
        if not isinstance(chosen, Auto) or device != "cpu":
            raise ParameterError("only auto on the CPU finds every lesion")
        settings[ALL_LESIONS] = True
    stage = _stage(chosen, device)
    finder = Inputs(column, root)

    folder = RunFolder(storage.absolute(output))
    coco = coco or (folder.is_run and folder.has(COCO))
    wanted = {"mask": True, "overlay": overlays, "hair_free": hair_free, "annotation": coco}
    kinds = tuple(kind for kind in wanted if wanted[kind])
    work = Segmenting(folder, kinds, cropping, chosen, settings)
    run = Run(work, settings, shard, overwrite, workers, executor, on_record, stage, on_notice)
    return run.over(finder.find(inputs), finder.skipped)


def _cropping(crops: bool, margin: float, size: int | None, kind: CropFormat) -> Cropping | None:
    check_range("crop_margin", margin, 0, 100)
    if kind not in get_args(CropFormat):
        raise ParameterError(f"crop_format must be 'jpeg' or 'png', not {kind!r}")
    if size is not None:
        check_range("crop_size", size, 1, LARGEST_CROP, whole=True)
    if not (crops or size or kind == "png"):
        return None
    return Cropping(float(margin), int(size) if size else None, kind)


def _stage(method: Method, device: str) -> Callable[[list[Job]], Iterator[Job]]:
    if device == "cpu":
        return read_ahead
    from lesionfast.tensors.files import GpuStage

    return GpuStage(method, device)
