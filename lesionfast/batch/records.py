"""What a run keeps about each image."""

import functools
import types
import typing
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from lesionfast.batch.notices import Notice
from lesionfast.files.storage import Stamp

PRIVATE = ".lesionfast"
SET_ASIDE = "set-aside"
#: The name of each output that an image has one of, from its stem.
OUTPUT_NAMES = {
    "mask": "masks/{}_segmentation.png",
    "overlay": "overlays/{}_overlay.jpg",
    "hair_free": "hair_free/{}.jpg",
}
#: The kinds of output, by their folders.
_KINDS = {
    "masks": "mask",
    "overlays": "overlay",
    "crops": "crop",
    "crop_masks": "crop_mask",
    "hair_free": "hair_free",
}
#: A run's folders of pictures, none of which is a photograph.
OUTPUT_FOLDERS = (*_KINDS, SET_ASIDE)
BOX_FIELDS = ("min_row", "min_column", "max_row", "max_column")
CROP_BOX_FIELDS = tuple(f"crop_{name}" for name in BOX_FIELDS)

#: A file's checksum, or None if it is not known to be ours, and its stamp when last seen whole.
Output = tuple[str | None, list[Any]]


@dataclass(frozen=True, kw_only=True)
class Record:
    """What a run knows about one image: its row of the manifest, and what resuming needs.

    Attributes
    ----------
    image, source : str
        The photograph's path below the inputs' root, and its absolute path or URL.
    status : {"ok", "failed"}
        Whether it has a mask.
    error : str or None
        Why it failed.
    mask : str or None
        The mask's path in the output folder.
    width, height, orientation : int or None
        The size of the stored pixels, and the EXIF tag.
    area, min_row, min_column, max_row, max_column : int or None
        The lesion's pixels and their half-open box.
    perimeter : float or None
        In pixels, by Crofton's formula.
    confidence : float or None
        The estimated Jaccard. A corrected mask has none.
    flags : str or None
        Separated by spaces.
    seconds : float or None
        The time of decoding and segmenting.
    origin : {"computed", "corrected"} or None
        Where the mask comes from.
    review : {"accepted", "rejected"} or None
        A person's verdict.
    crop_min_row, crop_min_column, crop_max_row, crop_max_column : int or None
        The half-open box that the crop shows.
    crop_margin, crop_size, crop_format : float, int and str, or None
        What the crop was asked for with.
    content : str or None
        A hash of the photograph, without its tags.
    lesions : list of dict, or None
        With `all_lesions`: each one's area, box, perimeter, confidence, flags and crop's box.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> from lesionfast import segment_files
    >>> from lesionfast.samples import draw_lesion
    >>> def show(record, summary):
    ...     print(record.image, record.status, record.mask)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(draw_lesion(0, (90, 120)).image).save(f"{folder}/mole.jpg")
    ...     summary = segment_files(f"{folder}/mole.jpg", f"{folder}/out", on_record=show)
    mole.jpg ok masks/mole_segmentation.png
    """

    image: str
    status: Literal["ok", "failed"]
    error: str | None = None
    mask: str | None = None
    width: int | None = None
    height: int | None = None
    orientation: int | None = None
    area: int | None = None
    min_row: int | None = None
    min_column: int | None = None
    max_row: int | None = None
    max_column: int | None = None
    perimeter: float | None = None
    confidence: float | None = None
    flags: str | None = None
    seconds: float | None = None
    origin: Literal["computed", "corrected"] | None = None
    review: Literal["accepted", "rejected"] | None = None
    source: str
    crop_min_row: int | None = None
    crop_min_column: int | None = None
    crop_max_row: int | None = None
    crop_max_column: int | None = None
    crop_margin: float | None = None
    crop_size: int | None = None
    crop_format: Literal["jpeg", "png"] | None = None
    content: str | None = None

    # The fields from here on are not in the manifest.
    lesions: list[dict[str, Any]] | None = None
    #: The photograph's stamp when its content was last seen.
    stamp: list[Any] | None = None
    #: By path in the output folder.
    outputs: dict[str, Output] = field(default_factory=dict)
    #: Of the computed mask.
    fingerprint: str | None = None
    #: The revision of the image's review that the outputs follow.
    revision: str | None = None
    #: Under a correction, the computed mask's confidence, flags and any lesions.
    computed: dict[str, Any] | None = None
    #: In a comparison: the scores, and what they rest on.
    trial: dict[str, Any] | None = None
    #: What a worker has to tell. It is not stored.
    notices: tuple[Notice, ...] = ()

    @classmethod
    def from_fields(cls, values: dict[str, Any]) -> Self:
        """Ten times as quick as the constructor. It keeps `values`, and checks none."""
        values.setdefault("outputs", {})
        record = object.__new__(cls)
        object.__setattr__(record, "__dict__", values)  # The class has the other defaults.
        return record

    def updated(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.from_fields(self.__dict__ | changes)

    def matches(self, stamp: Stamp | None) -> bool:
        """Whether a photograph with this stamp has not changed since it was read."""
        if not (self.stamp and stamp):
            return False
        return self.stamp == list(stamp[: len(self.stamp)])  # Format 1 has shorter stamps.

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the stored pixels; zeros if the image failed."""
        return self.height or 0, self.width or 0

    @property
    def stem(self) -> str | None:
        """What the names of its outputs begin with."""
        prefix, suffix = OUTPUT_NAMES["mask"].split("{}")
        return self.mask and self.mask.removeprefix(prefix).removesuffix(suffix)


def _json_types(annotation: Any) -> set[Any]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = typing.get_args(annotation) if is_union else [annotation]
    origins = {typing.get_origin(option) or option for option in options}
    return {str if origin is Literal else origin for origin in origins}


#: The types that each stored field may have in JSON.
STORED_TYPES = {
    each.name: _json_types(each.type) for each in fields(Record) if each.name != "notices"
}
_NAMES = list(STORED_TYPES)
#: The fields that the manifest has.
MANIFEST_FIELDS = tuple(_NAMES[: _NAMES.index("content") + 1])
_LESION_FIELDS = ("area", *BOX_FIELDS, "perimeter", "confidence", "flags", *CROP_BOX_FIELDS)


def crop_names(stem: str, kind: str | None, number: int | None = None) -> tuple[str, str]:
    """The paths of a crop and of its mask. Several lesions in an image have numbers, from 1."""
    name = f"{stem}_crop" if number is None else f"{stem}_crop_{number}"
    extension = "png" if kind == "png" else "jpg"
    return f"crops/{name}.{extension}", f"crop_masks/{name}_segmentation.png"


def kind_of(name: str) -> str:
    """What an output is: "mask", "overlay", "crop", "crop_mask" or "hair_free"."""
    return _KINDS[name.partition("/")[0]]


def restemmed(name: str, old: str, new: str) -> str:
    """An output's name with another stem."""
    folder, _, rest = name.partition("/")
    return f"{folder}/{new}{rest.removeprefix(old)}"


def is_output_name(name: str) -> bool:
    """Whether a stored name is that of an output, and so cannot lead out of the run."""
    folder, slash, _ = name.partition("/")
    climbs = "/../" in name.replace("\\", "/")
    return folder in _KINDS and bool(slash) and not climbs and "\0" not in name


def is_sound(stored: dict[str, Any]) -> bool:
    """Whether JSON is a whole record. On some damage it raises a built-in error."""
    if not _has_sound_types(tuple(stored), tuple(map(type, stored.values()))):
        return False
    if "stamp" in stored and not _is_stamp(stored["stamp"]):
        return False
    for name, (checksum, stamp) in stored.get("outputs", {}).items():
        is_checksum = checksum is None or checksum.isalnum()
        if not (is_output_name(name) and is_checksum and type(stamp) is list):
            return False
    if "computed" in stored and not _is_computed(stored["computed"]):
        return False
    if not all(map(_is_lesion, stored.get("lesions", ()))):
        return False
    if stored["status"] == "failed":
        return "mask" not in stored
    return (
        stored["status"] == "ok"
        and stored.get("mask") in stored.get("outputs", ())
        and "width" in stored
        and "height" in stored
        and 1 <= stored.get("orientation", 1) <= 8
        and stored.get("crop_format", "jpeg") in ("jpeg", "png")
        and stored.get("fingerprint", "0").isalnum()
    )


def _is_computed(computed: dict[str, Any]) -> bool:
    kinds = {name: type(value) for name, value in computed.items() if name != "lesions"}
    are_lesions = all(map(_is_lesion, computed.get("lesions", ())))
    return are_lesions and kinds == {"confidence": float, "flags": str}


def _is_lesion(row: dict[str, Any]) -> bool:
    is_placed = all(type(row[name]) is int for name in ("area", *BOX_FIELDS))
    return is_placed and row.keys() <= set(_LESION_FIELDS)


def _is_stamp(stamp: list[Any]) -> bool:
    size, modified, *_ = stamp
    return type(size) is int and type(modified) is str


@functools.lru_cache
def _has_sound_types(names: tuple[str, ...], kinds: tuple[type, ...]) -> bool:
    for name, kind in zip(names, kinds, strict=True):
        allowed = STORED_TYPES.get(name, set()) - {types.NoneType}
        if not (kind in allowed or (kind is int and float in allowed)):
            return False
    return {"image", "status", "source"} <= set(names)
