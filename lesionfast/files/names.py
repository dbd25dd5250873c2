"""What a file's name says about it."""

import unicodedata

JPEG_EXTENSIONS = frozenset({"jpg", "jpeg", "jpe", "jfif"})
#: The formats, beside JPEG, in which tools save masks as well as photographs.
MASK_EXTENSIONS = frozenset({"png", "tif", "tiff", "bmp", "webp", "gif", "pbm", "pgm", "ppm"})
_CAMERA_EXTENSIONS = frozenset({"mpo", "heic", "heif", "hif", "avif", "jxl", "psd"})
_ARCHIVAL_EXTENSIONS = frozenset({"dcm", "dicom", "ima", "jp2", "j2k", "j2c", "jpx", "jpf"})
_RAW_EXTENSIONS = frozenset(
    {"dng", "cr2", "cr3", "crw", "nef", "nrw", "arw", "orf", "raf", "rw2", "pef", "srw"}
)
#: Some of these cannot be decoded. They count all the same, so that they fail by name.
IMAGE_EXTENSIONS = (
    JPEG_EXTENSIONS | MASK_EXTENSIONS | _CAMERA_EXTENSIONS | _ARCHIVAL_EXTENSIONS | _RAW_EXTENSIONS
)


def extension_of(name: str) -> str:
    """In lower case and without its dot; empty if there is none."""
    _, dot, extension = name.rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""


def is_image_name(name: str) -> bool:
    return extension_of(name) in IMAGE_EXTENSIONS


def is_hidden(relative: str) -> bool:
    return "/." in f"/{relative}" or "__MACOSX/" in relative


def folded(name: str) -> str:
    """One spelling for names that some file system, or some person, takes for the same."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", name).casefold()
