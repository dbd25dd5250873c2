"""From photographs and truth to a report. Each contender has a run of the batch loop."""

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
from lesionfast.comparison.contenders import TRUTH, Entries, line_up
from lesionfast.comparison.groups import metadata_groups
from lesionfast.comparison.results import Comparison, Outcomes
from lesionfast.comparison.trials import Survey, Trial
from lesionfast.core.checks import check_range
from lesionfast.core.errors import FolderError, ParameterError
from lesionfast.core.extras import require
from lesionfast.core.machine import processor
from lesionfast.evaluation.pairing import Problem, pair_with_truth
from lesionfast.files import storage

_Path = str | os.PathLike[str]
# Hidden, so that a report within the photographs or the truth is not taken for either.
_RUNS = ".runs"
_SPOT_CHECKS = 3


def compare(
    photos: _Path | Iterable[_Path],
    truth: _Path,
    output: _Path,
    methods: Entries | None = None,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    metadata: _Path | None = None,
    by: Sequence[str] = (),
    seed: int = 0,
    workers: int = 1,
    overwrite: bool = False,
    on_record: Callable[[str, Record, Summary], object] = lambda method, record, summary: None,
) -> Comparison:
    """Run methods on photographs, score them against the truth, and write a report.

    Results stay in the output folder, so another call does only what is new, failed or changed.

    Parameters
    ----------
    photos, truth
        Inputs as for `segment_files`, and a folder of masks that pair with them by name.
    methods
        A list, or a dict by label, of: names of methods and baselines; parameters such as
        ``Snake(stiffness=0)``; functions from a uint8 RGB array to a mask; and `Path`s of folders
        of masks. By default, every method and the cheap baselines.
    grid
        Values by parameter. Each method runs with all combinations of those that it has.
    metadata, by
        A table with a row per image, and its columns to group by: by default, all that have few
        distinct values or hold numbers.
    seed
        The bootstrap's.
    workers
        Images at once. With more than one, the times are taken under load.
    """
    for module in ("jinja2", "matplotlib"):
        require(module, "report")
    from lesionfast.comparison.report import write_report

    check_range("seed", seed, 0, 2**32, whole=True)
    if by and metadata is None:
        raise ParameterError("grouping by a column needs a metadata table")
    inputs = Inputs().find(photos)
    names = {photo.source: photo.image for photo in inputs}
    pairing = pair_with_truth(names.values(), Path(truth))
    contenders = line_up(methods, grid or {}, list(names.values()))
    sources = {photo.image: photo.source for photo in inputs}
    groups = metadata_groups(storage.absolute(metadata), sources, by) if metadata else {}
    inputs = _scorable(
        [photo for photo in inputs if photo.image in pairing.truths], pairing.problems
    )
    runs = _Runs(_claim(Path(output)), count_workers(workers), overwrite, on_record)

    survey = Survey(runs.folder(TRUTH), ("mask",), None, pairing.truths, names)
    surveyed = runs.finish(TRUTH, survey, inputs)
    problems = pairing.problems + _truth_problems(surveyed)
    inputs = _scorable([each for each in inputs if each.image not in surveyed.failures], problems)

    outcomes, machine = {}, f"{processor()}, {workers} at once"
    for contender in contenders:
        folder = runs.folder(contender.identity)
        trial = Trial(folder, ("mask",), None, pairing.truths, names, contender, machine)
        is_stale = contender.is_opaque and _has_changed(trial, inputs)
        outcomes[contender.label] = runs.finish(contender.label, trial, inputs, anew=is_stale)
    parameters = {each.label: each.identity for each in contenders}
    comparison = Comparison.of(inputs, surveyed, outcomes, parameters, groups, problems, seed)
    write_report(comparison, Path(output))
    return comparison


@dataclass(frozen=True)
class _Runs:
    root: Path
    workers: int
    overwrite: bool
    on_record: Callable[[str, Record, Summary], object]

    def folder(self, identity: object) -> RunFolder:
        """Named after all that decides the masks, so that no two settings ever meet in one."""
        text = json.dumps([lesionfast.__version__, identity], sort_keys=True)
        return RunFolder(
            storage.absolute(self.root / hashlib.sha256(text.encode()).hexdigest()[:16])
        )

    def finish(
        self, label: str, work: Work, inputs: list[Input], *, anew: bool = False
    ) -> Outcomes:
        failed = {}

        def note(record: Record, summary: Summary) -> None:
            if record.status == "failed":  # The journal may still hold an earlier success.
                failed[record.source] = record
            self.on_record(label, record, summary)

        # A new setting makes the loop forget the old records first, so a kill cannot mix the two.
        attempt = work.folder.settings()["attempt"] if work.folder.is_run else 0
        anew = anew or self.overwrite
        settings = {"method": "comparison", "attempt": attempt + anew}
        Run(work, settings, overwrite=anew, workers=self.workers, on_record=note).over(
            inputs, Counter()
        )
        records = {each.source: each for each in work.folder.records().values()} | failed
        return Outcomes.of(work.folder, {photo.image: records[photo.source] for photo in inputs})


def _claim(output: Path) -> Path:
    marks = ((output / name).exists() for name in (_RUNS, "accuracy-time.svg"))
    if output.exists() and any(output.iterdir()) and not any(marks):
        raise FolderError(f"{output} is not empty and holds no comparison; choose another folder")
    (output / _RUNS).mkdir(parents=True, exist_ok=True)
    return output / _RUNS


def _scorable(inputs: list[Input], problems: list[Problem]) -> list[Input]:
    if not inputs:
        examples = "".join(f"\n  {each.name} {each.detail}" for each in problems[:5])
        raise FolderError(f"no photograph can be scored:{examples}")
    return inputs


def _truth_problems(surveyed: Outcomes) -> list[Problem]:
    return [
        Problem("wrong_size" if "but its truth is" in cause else "unreadable", image, cause)
        for image, cause in surveyed.failures.items()
    ] + [Problem("grey", image, "has shades of grey in its truth") for image in surveyed.grey]


def _has_changed(trial: Trial, inputs: list[Input]) -> bool:
    """Whether a function now gives another mask for some of the images that it has done."""
    records = (
        {each.source: each for each in trial.folder.records().values()}
        if trial.folder.is_run
        else {}
    )
    done = [
        (photo, record.mask)
        for photo in inputs
        if (record := records.get(photo.source)) and record.mask and record.matches(photo.stamp)
    ]
    try:
        return any(
            trial.compute(Job(photo, ""), storage.read(photo.source))[1]["mask"]
            != storage.read(trial.folder / mask)
            for photo, mask in done[:: len(done) // _SPOT_CHECKS + 1]
        )
    except Exception:
        return True
