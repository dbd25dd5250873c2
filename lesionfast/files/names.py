"""What a file's name says about it."""

import posixpath
import unicodedata

_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".webp",
    ".dcm",
    ".dicom",
)


def is_image_name(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def is_hidden(relative: str) -> bool:
    return "/." in f"/{relative}" or "__MACOSX/" in relative


def folded(name: str) -> str:
    """One spelling for names that some file system, or some person, takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def folded_stem(name: str) -> str:
    return folded(posixpath.splitext(posixpath.basename(name))[0])
