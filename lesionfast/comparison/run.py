"""From photographs and truth to a report. Each contender has a run of the batch loop."""

import contextlib
import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lesionfast
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input, Inputs
from lesionfast.batch.pool import count_workers
from lesionfast.batch.records import Record
from lesionfast.batch.run import Run, Summary
from lesionfast.batch.work import Job, Work
from lesionfast.comparison.contenders import TRUTH, Contender, Entries, make_contenders
from lesionfast.comparison.decoded import Decoded
from lesionfast.comparison.groups import metadata_groups
from lesionfast.comparison.results import FORMAT, Comparison, gather, read_outcomes
from lesionfast.comparison.trials import CheckedTruth, Trial, TruthCheck
from lesionfast.core.checks import check_range
from lesionfast.core.errors import FolderError, ParameterError
from lesionfast.core.extras import require
from lesionfast.core.formats import check_format
from lesionfast.core.machine import processor
from lesionfast.datasets.pairing import Pairing
from lesionfast.datasets.problems import Problem, summarise
from lesionfast.datasets.truth import TruthOptions, TruthOrientation
from lesionfast.evaluation.pairing import MaskFolder, as_files
from lesionfast.evaluation.predictions import THRESHOLD, PredictionOptions
from lesionfast.files import storage
from lesionfast.files.masks import LesionValueLike

_Path = str | os.PathLike[str]
# Hidden, so that a report within the photographs or the truth is not taken for either.
_RUNS = ".runs"
_SPOT_CHECKS = 3
#: What the user's own methods found outlasts an upgrade, so it stays filed under this version.
_FIRST_VERSION = "0.1.0"


def compare(
    photos: _Path | Iterable[_Path],
    truth: _Path,
    output: _Path,
    methods: Entries | None = None,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    metadata: _Path | None = None,
    by: Sequence[str] = (),
    resize: bool = False,
    threshold: float = THRESHOLD,
    truth_pattern: str | None = None,
    lesion_value: LesionValueLike | None = None,
    truth_orientation: TruthOrientation | None = None,
    column: str | None = None,
    root: _Path | None = None,
    seed: int = 0,
    workers: int = 1,
    overwrite: bool = False,
    on_record: Callable[[str, Record, Summary], object] = lambda method, record, summary: None,
) -> Comparison:
    """Run methods on photographs, score them against the truth, and write a report.

    Results stay in the output folder, so another call does only what is new, failed or changed.

    Parameters
    ----------
    photos : path or list of paths
        Inputs as for `segment_files`.
    truth : path
        Masks or annotations that pair with them, as for `evaluate`.
    output : path
        The report's folder.
    methods : list or dict, optional
        A list, or a dict by label, of: names of methods and baselines; parameters such as
        ``Snake(stiffness=0)``; functions from a uint8 RGB array to a mask or a probability map;
        and the `Path` of a folder of those. By default, every method and the cheap baselines.
    grid : dict, optional
        Values by parameter. Each method runs with all combinations of those that it has.
    metadata : path, optional
        A table with a row per image.
    by : list of str
        Its columns to group by: by default, all that have few distinct values or hold numbers.
    resize : bool
        Whether to stretch a function's or a folder's predictions to the truth's size.
    threshold : float
        The probability above which a pixel of their probability maps is lesion.
    truth_pattern, lesion_value, truth_orientation : optional
        As for `evaluate`. The orientation holds for folders of masks too.
    column, root : optional
        As for `segment_files`, if the photographs are given as a list or a table.
    seed : int
        The seed of the bootstrap intervals.
    workers : int
        Images at once. With more than one, the times are taken under load.
    overwrite : bool
        Whether to run everything again.
    on_record : callable
        Called after each image, with the method's label, the image's record and the counts so far.

    Returns
    -------
    Comparison
        The scores, intervals and tests that the report shows.

    Raises
    ------
    FolderError
        If no photograph can be scored, the table cannot be used, or `output` holds other files.
    ParameterError
        If a method, a parameter or an option is unknown.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> import lesionfast
    >>> from lesionfast.samples import draw_lesion
    >>> image, mask = draw_lesion(0, (90, 120))
    >>> methods = {"otsu": "otsu", "nothing": lambda image: image[..., 0] < 0}
    >>> with tempfile.TemporaryDirectory() as data:
    ...     Image.fromarray(image).save(f"{data}/arm.jpg")
    ...     Image.fromarray(mask).save(f"{data}/arm_mask.png")
    ...     comparison = lesionfast.compare(data, data, f"{data}/report", methods)
    >>> list(comparison.summary), comparison.summary["nothing"]["dice"].mean
    (['otsu', 'nothing'], 0.0)
    """
    for module in ("jinja2", "matplotlib"):
        require(module, "report")
    from lesionfast.comparison.report import write_report

    check_range("seed", seed, 0, 2**32, whole=True)
    if by and metadata is None:
        raise ParameterError("grouping by a column needs a metadata table")
    options = TruthOptions.of(truth_pattern, lesion_value, truth_orientation)
    prediction_options = PredictionOptions(resize, threshold)
    inputs = Inputs(column, root).find(photos)
    contenders = make_contenders(methods, grid or {}, inputs, prediction_options, truth_orientation)
    pairing = _pair(inputs, MaskFolder.open(truth), contenders, options)
    inputs = _scorable([each for each in inputs if each.image in pairing.truths], pairing.problems)
    sources = {photo.image: photo.source for photo in inputs}
    groups, notes = metadata_groups(storage.absolute(metadata) if metadata else None, sources, by)
    runs = _Runs(_claim(Path(output)), count_workers(workers), overwrite, on_record)

    names = {photo.source: photo.image for photo in inputs}
    truths = {image: file.source for image, file in pairing.truths.items()}
    shared = (("mask",), None, names, truths, options, Decoded())
    check = TruthCheck(runs.folder(TRUTH), *shared)
    records, truth_problems = _split_off_problems(runs.finish(TRUTH, check, inputs))
    problems = pairing.problems + truth_problems
    inputs = _scorable([each for each in inputs if each.image in records], problems)
    measured = read_outcomes(check.folder, records)
    checked = {
        image: CheckedTruth(measured.masks[image], record.fingerprint)
        for image, record in records.items()
    }

    machine = f"{processor()}, {workers} at once"
    outcomes = {}
    for contender in contenders:
        folder = runs.folder(contender.identity, is_ours=not contender.is_opaque)
        trial = Trial(folder, *shared, checked, contender, machine)
        is_stale = contender.is_opaque and _has_changed(trial, inputs)
        done = runs.finish(contender.label, trial, inputs, anew=is_stale)
        outcomes[contender.label] = read_outcomes(folder, done)
    parameters = {each.label: each.identity for each in contenders}
    comparison = gather(inputs, measured, outcomes, parameters, groups, problems, notes, seed)
    write_report(comparison, Path(output), prediction_options)
    return comparison


def _pair(
    inputs: list[Input], truth: MaskFolder, contenders: list[Contender], options: TruthOptions
) -> Pairing:
    """Masks that take part are not the truth, even where their folder is within its."""
    within = tuple(
        f"{each.folder}/"
        for each in contenders
        if each.folder and each.folder.startswith(f"{truth.root}/")
    )
    return truth.pair_truth(
        as_files(inputs), options, is_prediction=lambda mask: mask.source.startswith(within)
    )


@dataclass(frozen=True)
class _Runs:
    root: Path
    workers: int
    overwrite: bool
    on_record: Callable[[str, Record, Summary], object]

    def folder(self, identity: object, *, is_ours: bool = True) -> RunFolder:
        """Named after all that decides the masks, so that no two settings ever meet in one."""
        version = lesionfast.__version__ if is_ours else _FIRST_VERSION
        text = json.dumps([version, identity], sort_keys=True)
        return RunFolder(
            storage.absolute(self.root / hashlib.sha256(text.encode()).hexdigest()[:16])
        )

    def finish(
        self, label: str, work: Work, inputs: list[Input], *, anew: bool = False
    ) -> dict[str, Record]:
        """Do what is left to do, and return each image's record."""
        failed = {}

        def note(record: Record, summary: Summary) -> None:
            if record.status == "failed":  # The journal may still hold an earlier success.
                failed[record.source] = record
            self.on_record(label, record, summary)

        # A new setting makes the loop forget the old records first, so a kill cannot mix the two.
        attempt = work.folder.settings()["attempt"] if work.folder.is_run else 0
        anew = anew or self.overwrite
        settings = {"method": "comparison", "attempt": attempt + 1 if anew else attempt}
        Run(work, settings, overwrite=anew, workers=self.workers, on_record=note).over(
            inputs, Counter()
        )
        records = {each.source: each for each in work.folder.records().values()} | failed
        return {photo.image: records[photo.source] for photo in inputs}


def _claim(output: Path) -> Path:
    marks = ((output / name).exists() for name in (_RUNS, "accuracy-time.svg"))
    if output.exists() and any(output.iterdir()) and not any(marks):
        raise FolderError(f"{output} is not empty and holds no comparison; choose another folder")
    with contextlib.suppress(FileNotFoundError, ValueError):  # A damaged one is written anew.
        results = output / "results.json"
        stored = json.loads(results.read_bytes())
        check_format(stored, FORMAT, str(results), FolderError)
    (output / _RUNS).mkdir(parents=True, exist_ok=True)
    return output / _RUNS


def _scorable(inputs: list[Input], problems: list[Problem]) -> list[Input]:
    if not inputs:
        raise FolderError("\n  ".join(["no photograph can be scored:", *summarise(problems)]))
    return inputs


def _split_off_problems(checked: dict[str, Record]) -> tuple[dict[str, Record], list[Problem]]:
    """The records of the truth that can be used, and what is wrong with any."""
    usable = {}
    problems = []
    for image, record in checked.items():
        if not record.trial:
            problems.append(Problem("unreadable", image, f"is left out: {record.error}"))
        elif "problem" in record.trial:
            problems.append(Problem(name=image, **record.trial["problem"]))
        else:
            usable[image] = record
            if record.trial["grey"]:
                problems.append(Problem("grey", image, "has shades of grey in its truth"))
    return usable, problems


def _has_changed(trial: Trial, inputs: list[Input]) -> bool:
    """Whether a function now gives another mask for some of the images that it has done."""
    if not trial.folder.is_run:
        return False
    records = {each.source: each for each in trial.folder.records().values()}
    done = []
    for photo in inputs:
        record = records.get(photo.source)
        if record and record.mask and record.matches(photo.stamp):
            done.append((photo, record.fingerprint))
    try:
        return any(
            trial.compute(Job(photo, ""), storage.read(photo.source))[0].fingerprint != fingerprint
            for photo, fingerprint in done[:: len(done) // _SPOT_CHECKS + 1]
        )
    except Exception:
        return True
