"""The images in a folder or an archive, or those that a glob matches."""

import glob
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lesionfast.files import storage
from lesionfast.files.containers import is_container_name
from lesionfast.files.names import IMAGE_EXTENSIONS, extension_of, folded, is_hidden
from lesionfast.files.storage import Stamp

#: Absolute names, as `storage.walk` gives them.
Listing = Iterable[tuple[str, Stamp | None]]

INNER_CONTAINER = "container inside a folder; to read one, name it, or give a quoted glob"


class File(NamedTuple):
    """An image, with the parts of its name that pairing needs."""

    #: The path below the folder that was searched, with forward slashes.
    name: str
    #: Where it is read from.
    source: str
    stamp: Stamp | None
    #: The parts of `name`, in folded case. The extension has no dot.
    folder: str
    stem: str
    extension: str


def named(name: str, source: str, stamp: Stamp | None = None) -> File:
    folder, _, last = folded(name).rpartition("/")
    stem, _, extension = last.rpartition(".")
    if extension in IMAGE_EXTENSIONS and stem:
        return File(name, source, stamp, folder, stem, extension)
    return File(name, source, stamp, folder, last, "")


def is_archive(name: str) -> bool:
    return is_container_name(name) and not storage.is_folder(name)


def contents(root: str, column: str | None = None) -> Listing:
    """The files of a folder or a container, at any depth. `column` chooses among a table's."""
    return storage.members(root, column) if is_archive(root) else storage.walk(root)


def is_glob(name: str) -> bool:
    """A file or a folder may have such characters in its name too."""
    return glob.has_magic(name) and storage.stamp(name) is None and not storage.is_folder(name)


def folder_of_glob(pattern: str) -> str:
    """The folder that all its matches are below."""
    return posixpath.dirname(re.split(r"[*?[]", pattern)[0])


def expand(pattern: str, column: str | None) -> Listing:
    """What a glob matches, each file once, with the contents of folders and containers."""
    found: dict[str, Stamp | None] = {}
    for name in storage.matches(pattern):
        if storage.is_folder(name) or is_archive(name):
            found.update(contents(name, column))
        else:
            found[name] = storage.stamp(name)
    return found.items()


def images_in(
    listing: Listing,
    root: str,
    skipped: Counter[str],
    is_output: Callable[[str], bool],
    others: dict[str, list[File]] | None = None,
) -> list[File]:
    """The images among the files below `root`. The rest are counted in `skipped`, by reason.

    `others` collects the files with further extensions, which are its keys.
    """
    images = []
    for source, stamp in listing:
        name = source[len(root) :].replace("::", "/").replace("\\", "/").lstrip("/")
        file = named(name, source, stamp)
        if is_hidden(name):
            skipped["hidden"] += 1
        elif not file.extension and is_container_name(name):
            skipped[INNER_CONTAINER] += 1
        elif others and not file.extension and extension_of(name) in others:
            stem, _, extension = file.stem.rpartition(".")
            others[extension].append(file._replace(stem=stem, extension=extension))
        elif not (file.extension or is_unmarked_image(source)):
            skipped["not an image"] += 1
        elif is_output(source):
            skipped["output of a run"] += 1
        else:
            images.append(file)
    return images


def is_unmarked_image(source: str) -> bool:
    """Whether a file without an extension is an image, as DICOM's IM0001 and 1.2.840.7 are."""
    if storage.is_stored_as_image(source):
        return True
    extension = extension_of(source.replace("::", "/"))
    if extension and not extension.isdigit():
        return False
    return storage.is_picture(source)
