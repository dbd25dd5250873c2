"""What a run has to do: nothing for an image that is done, whatever became of its file's name."""

import posixpath
from collections.abc import Iterator

from lesionfast.batch import corrections
from lesionfast.batch.folder import ANNOTATIONS, COMPUTED
from lesionfast.batch.inputs import Input
from lesionfast.batch.matching import Match, match
from lesionfast.batch.naming import Stems, distinct_image, shard_of
from lesionfast.batch.records import Record
from lesionfast.batch.work import Job, failure
from lesionfast.batch.writer import RunWriter


class Plan:
    """A run's photographs beside its records. The caller holds the lock "records"."""

    def __init__(self, writer: RunWriter, photos: list[Input], overwrite: bool) -> None:
        self._writer = writer
        self._journal = writer.journal
        self._photos = photos
        self._overwrite = overwrite
        self._matches = match(photos, self._journal)
        #: Pairs of folders, from one to the other of which photographs have gone.
        self._moves = {
            _folders(self._journal[each.image].source, each.photo.source) for each in self._matches
        }

    def outputs_of_others(self) -> list[str]:
        """The outputs that belong to none of these photographs."""
        own = {each.image for each in self._matches}
        own.update(self._journal.images.get(photo.source, photo.image) for photo in self._photos)
        others = (self._journal[image] for image in self._journal if image not in own)
        return [name for each in others for name in each.outputs if self._writer.folder.has(name)]

    def follow_photographs(self) -> None:
        """Bring the records of photographs that were touched, moved or copied up to date."""
        stems = Stems(self._journal)
        for each in self._matches:
            self._follow(each, stems)

    def discard(self) -> None:
        """Delete every output and record. Edits become corrections first, and those stay."""
        for record in self._journal.values():
            self._writer.delete(record)
        for cache in (ANNOTATIONS, COMPUTED):
            self._writer.folder.empty(cache)
        self._journal.erase()  # It goes last, in case of a kill.

    def steps(self, shard: tuple[int, int]) -> Iterator[Job | Record]:
        """For each of a shard's photographs its job, its record if it is done, or a failure."""
        index, count = shard
        photos = self._named()
        unnamed = [photo.image for photo in photos if not self._has_mask(photo.image)]
        stems = dict(zip(unnamed, Stems(self._journal).for_new(unnamed), strict=True))
        for photo in photos:
            if shard_of(photo.image, count) != index:
                continue
            if photo.image in stems:
                yield Job(photo, stems[photo.image], writer=self._journal.writer)
                continue
            try:
                yield self._step(photo, self._journal[photo.image])
            except OSError as error:  # What cannot be looked at stays as it is.
                yield failure(photo, error)

    def _has_mask(self, image: str) -> bool:
        return image in self._journal and bool(self._journal[image].mask)

    def _follow(self, matched: Match, stems: Stems) -> None:
        photo, identity = matched.photo, matched.identity
        record = self._journal[matched.image]
        image = _image_after_move(record, photo)
        holders = {
            self._journal.images.get(photo.source),
            image if image in self._journal else None,
        }
        if holders - {None, record.image}:  # It took another's place, and is done again there.
            self._writer.delete(record.updated(content=identity.content) if identity else record)
            self._journal.remove(record.image)
            stems.release(record)
            return
        if photo.source != record.source:
            self._writer.reviews.move(record, photo.source)
        record = record.updated(source=photo.source, stamp=None)
        if identity:
            record = record.updated(content=identity.content)
            # With another orientation tag it stays without a stamp, so its outputs are redrawn.
            if identity.orientation in (None, record.orientation):
                record = record.updated(stamp=list(photo.stamp or ()))
        if image == record.image:
            self._journal.append(record)
        else:
            stem = stems.for_renamed(record, image)
            self._writer.move(record, image, stem)
            if stem != record.stem:
                stems.release(record)

    def _named(self) -> list[Input]:
        """The photographs under their names in the run, which are not always those in the list."""
        if not self._journal:
            return self._photos
        known = self._journal.images
        in_use = {known[photo.source] for photo in self._photos if photo.source in known}
        taken = {*self._journal, *(photo.image for photo in self._photos)}
        named = []
        for photo in self._photos:
            image = known.get(photo.source, photo.image)
            is_held = photo.source not in known and image in self._journal
            if is_held and (image in in_use or not self._replaces(photo, self._journal[image])):
                image = distinct_image(photo.source, image, taken)
                taken.add(image)
            named.append(photo if image == photo.image else photo._replace(image=image))
        return named

    def _replaces(self, photo: Input, namesake: Record) -> bool:
        """Whether a photograph takes the row of a different one, which has its name."""
        moved_with_the_rest = _folders(namesake.source, photo.source) in self._moves
        return self._overwrite or moved_with_the_rest or not namesake.mask

    def _step(self, photo: Input, before: Record) -> Job | Record:
        record, edited, missing = self._writer.inspect(before)
        # A worker sees whether the content has changed, if the record has one.
        may_be_same = bool(record.content) or record.matches(photo.stamp)
        review = self._writer.reviews.claim(record) if may_be_same else None
        recompute = self._overwrite or not may_be_same
        job = Job(photo, str(record.stem), recompute, record, review, self._journal.writer)
        is_whole = not (edited or missing or corrections.changes_mask(record, review))
        is_same_file = record.source == photo.source and self._writer.work.is_done(job, record)
        if recompute or not (is_whole and is_same_file):
            return job
        if review or record.revision:
            record = corrections.with_verdict(record, review)
        if record is not before and record != before:
            self._journal.append(record)
        return record


def _folders(old_source: str, new_source: str) -> tuple[str, str]:
    """The folders of two paths, without the subfolders that they have in common."""
    old, new = posixpath.dirname(old_source), posixpath.dirname(new_source)
    while old != new and "/" in old and posixpath.basename(old) == posixpath.basename(new) != "":
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    return old, new


def _image_after_move(record: Record, photo: Input) -> str:
    """Its old name if that still fits, as when only a part of the photographs is given."""
    is_within = record.image.endswith(f"/{photo.image}") and photo.source.endswith(record.image)
    return record.image if is_within or photo.source == record.source else photo.image
