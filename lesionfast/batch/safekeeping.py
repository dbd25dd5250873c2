"""Replacing and deleting outputs so that nothing a person made is lost.

A file is ours if it has the checksum in its record. Any other file is copied to ``set-aside/``
before it is replaced or deleted. That decision always reads the file, and never trusts its stamp.

A kill can come between writing a file and recording it. Each writer therefore first logs the
checksums that it is about to write, and the next one deletes the files that were never recorded.
"""

import os
import posixpath
from collections.abc import Container, Mapping
from pathlib import Path
from typing import NamedTuple

import xxhash

from lesionfast.batch.folder import RunFolder
from lesionfast.batch.journal import Records
from lesionfast.batch.notices import Notice
from lesionfast.batch.records import PRIVATE, SET_ASIDE, Output, Record, is_output_name
from lesionfast.core.atomic import write_all
from lesionfast.files import storage

_LOG_SUFFIX = ".writing"


class Inspection(NamedTuple):
    """How an image's outputs differ from its record."""

    #: With the present stamps of the files that were only touched or copied.
    record: Record
    edited: list[str]
    missing: list[str]


def checksum(data: bytes) -> str:
    """What tells a file that we wrote from any other."""
    return xxhash.xxh3_64_hexdigest(data)


def inspect(folder: RunFolder, record: Record) -> Inspection:
    """Look at an image's outputs, reading those whose stamps have changed."""
    edited, missing = [], []
    restamped: dict[str, Output] = {}
    for name, (expected, last_stamp) in record.outputs.items():
        stamp = storage.stamp(folder / name)
        if stamp is None or stamp.size == 0:  # A power cut leaves empty files.
            missing.append(name)
        elif list(stamp) == last_stamp:
            continue
        elif checksum(storage.read(folder / name)) != expected:
            edited.append(name)
        else:
            restamped[name] = expected, list(stamp)
    if restamped:
        record = record.updated(outputs=record.outputs | restamped)
    return Inspection(record, edited, missing)


def replace_outputs(
    folder: RunFolder, writer: str, old: Mapping[str, Output], new: Mapping[str, bytes]
) -> tuple[dict[str, Output], list[Notice]]:
    """Write an image's new outputs and delete the rest of its old ones.

    It returns what the record must say of the new files, and what was set aside.
    """
    checksums = {name: checksum(data) for name, data in new.items()}
    if checksums and not folder.is_remote:
        entries = b"".join([_log_entry(name, value) for name, value in checksums.items()])
        write_all(_log(folder, writer), entries, os.O_APPEND)
    outputs: dict[str, Output] = {}
    notices = []
    for name in {**new, **old}:
        present = read_if_there(folder / name)
        if present and present != new.get(name):
            is_ours = name in old and checksum(present) == old[name][0]
            if not is_ours:
                notices.append(set_aside(folder, name, present))
        if name not in new:
            storage.remove(folder / name)
            continue
        if present != new[name]:
            folder.write(name, new[name])
        outputs[name] = checksums[name], list(storage.stamp(folder / name) or ())
    return outputs, notices


def set_aside(folder: RunFolder, name: str, data: bytes) -> Notice:
    """Keep a copy of a file that is about to go. An earlier copy is never replaced."""
    copy = f"{SET_ASIDE}/{name}"
    stem, suffix = posixpath.splitext(copy)
    number = 1
    while read_if_there(folder / copy) not in (None, data):
        number += 1
        copy = f"{stem}-{number}{suffix}"
    folder.write(copy, data, durable=True)
    return Notice("set_aside", name, f"was not as lesionfast wrote it, and is kept as {copy}")


def read_if_there(name: str) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    return storage.read(name) if storage.stamp(name) else None


def delete_unrecorded(folder: RunFolder, records: Records, busy: Container[str]) -> None:
    """Delete what writers that are no longer at work wrote but never recorded."""
    logs_of_stopped = [log for log in _logs(folder) if log.stem not in busy]
    if not logs_of_stopped:
        return
    recorded = {
        (name, output[0]) for each in records.values() for name, output in each.outputs.items()
    }
    for log in logs_of_stopped:
        for name, logged in _read_log(log) - recorded:
            present = read_if_there(folder / name)
            if present is not None and checksum(present) == logged:
                storage.remove(folder / name)
        log.unlink()


def is_unrecorded(folder: RunFolder, name: str, data: bytes) -> bool:
    """Whether a writer, at work or killed, has logged these bytes for an output."""
    entry = _log_entry(name, checksum(data))
    return any(entry in log.read_bytes() for log in _logs(folder))


def forget_writes(folder: RunFolder, writer: str) -> None:
    """Delete a writer's log, once all that it wrote is in the journal."""
    if not folder.is_remote:
        storage.remove(_log(folder, writer))


def _log(folder: RunFolder, writer: str) -> str:
    return folder / f"{PRIVATE}/{writer}{_LOG_SUFFIX}"


def _logs(folder: RunFolder) -> list[Path]:
    return list(Path(folder / PRIVATE).glob(f"*{_LOG_SUFFIX}"))


def _log_entry(name: str, value: str) -> bytes:
    """A null byte, which no name holds, comes first, to end any entry that a kill tore."""
    return os.fsencode(f"\0{value} {name}")


def _read_log(log: Path) -> set[tuple[str, str]]:
    """The names and checksums."""
    entries = (os.fsdecode(entry).partition(" ") for entry in log.read_bytes().split(b"\0"))
    return {(name, value) for value, _, name in entries if is_output_name(name)}
