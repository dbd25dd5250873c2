"""Changing the images of a run, so that its records, outputs and reviews stay in step."""

from collections.abc import Callable

from lesionfast.batch import corrections, safekeeping
from lesionfast.batch.folder import RunFolder
from lesionfast.batch.inputs import Input
from lesionfast.batch.journal import Journal
from lesionfast.batch.notices import Notice
from lesionfast.batch.outputs import shows
from lesionfast.batch.records import Record, restemmed
from lesionfast.batch.reviews import Reviews, Revision, encode_correction
from lesionfast.batch.safekeeping import Inspection
from lesionfast.batch.work import Job, Work
from lesionfast.core.errors import ImageError
from lesionfast.core.outline import Outline
from lesionfast.files import storage
from lesionfast.files.masks import MaskOrientationError, decode_drawn_mask


class RunWriter:
    """What a shard or the review page changes a run through.

    Parameters
    ----------
    work
        It has the folder, and draws outputs again.
    journal
        The run's records, open under this writer's name.
    notify
        Called with each notice.
    """

    def __init__(self, work: Work, journal: Journal, notify: Callable[[Notice], object]) -> None:
        self.work = work
        self.folder: RunFolder = work.folder
        self.journal = journal
        self.reviews = Reviews(work.folder, journal)
        self.notify = notify

    def inspect(self, record: Record) -> Inspection:
        """Look at an image's outputs. A mask that a person edited becomes a correction."""
        inspection = safekeeping.inspect(self.folder, record)
        # On an object store, an edit cannot be told from what a killed run wrote.
        takes_edits = not self.work.is_cache and not self.folder.is_remote
        if record.mask in inspection.edited and takes_edits:
            self._adopt_edit(record)
        return inspection

    def follow_review(self, record: Record, *, redraw: bool = False) -> Record:
        """The record as its review makes it, with its outputs drawn again if that takes it.

        It is a failure if they could not be drawn. Nothing goes into the journal.
        """
        review = self.reviews.claim(record)
        if not (redraw or corrections.changes_mask(record, review)):
            return corrections.with_verdict(record, review) if review or record.revision else record
        photo = Input(record.source, record.image, storage.stamp(record.source))
        job = Job(photo, str(record.stem), False, record, review, self.journal.writer)
        redrawn = self.work(job)
        for notice in redrawn.notices:
            self.notify(notice)
        return redrawn

    def move(self, record: Record, image: str, stem: str) -> None:
        """Store a record under another name, and move its outputs there."""
        record, edited, missing = self.inspect(record)
        names = {name: restemmed(name, str(record.stem), stem) for name in record.outputs}
        old = {name: output for name, output in record.outputs.items() if names[name] != name}
        intact = (name for name in old if name not in edited + missing)
        files = {names[name]: storage.read(self.folder / name) for name in intact}
        written, notices = safekeeping.replace_outputs(self.folder, self.journal.writer, old, files)
        outputs = {names[name]: output for name, output in record.outputs.items()} | written
        self.journal.remove(record.image)
        self.journal.append(
            record.updated(image=image, mask=record.mask and names[record.mask], outputs=outputs)
        )
        self._after_deleting(record, notices)

    def delete(self, record: Record) -> None:
        """Delete an image's outputs, but keep whatever a person made of them."""
        self.inspect(record)
        writer = self.journal.writer
        _, notices = safekeeping.replace_outputs(self.folder, writer, record.outputs, {})
        self._after_deleting(record, notices)

    def _after_deleting(self, record: Record, notices: list[Notice]) -> None:
        for name in record.outputs:
            self.folder.prune(name)
        for notice in notices:
            self.notify(notice)

    def _adopt_edit(self, record: Record) -> None:
        name = str(record.mask)
        data = storage.read(self.folder / name)
        if safekeeping.is_unrecorded(self.folder, name, data):
            return
        try:
            edit = decode_drawn_mask(data, name, record.shape, record.orientation or 1)
        except ImageError as error:
            self.notify(Notice("not_adopted", name, f"cannot be used: {_cause(error, name)}"))
            return
        outline = Outline.from_mask(edit.mask)
        review = self.reviews.find(record)
        mask = encode_correction(outline)
        correction = review.correction(record.shape) if review else None
        if correction and encode_correction(correction) == mask:
            return
        if record.origin == "computed" and shows(record, outline):
            return  # It was only saved again.
        revision = Revision(verdict="accepted", computed=str(record.fingerprint), mask=mask)
        self.reviews.add(record, revision)
        self.notify(Notice("adopted", name, "was edited, and is now a correction"))


def _cause(error: ImageError, name: str) -> str:
    """Without the advice on options, which is for the commands that read truth."""
    if isinstance(error, MaskOrientationError):
        return "it has lost its orientation tag, so it may be upright or not"
    return str(error).removeprefix(f"{name}: ").partition(";")[0]
