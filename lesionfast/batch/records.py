"""What a run keeps about each image."""

import functools
import types
import typing
from dataclasses import dataclass, field, fields
from typing import Any, Literal

OUTPUT_FOLDERS = ("masks", "overlays", "crops")
PRIVATE = ".lesionfast"
ANNOTATIONS = f"{PRIVATE}/annotations"


@dataclass(frozen=True, kw_only=True)
class Record:
    """One line of a journal. The fields up to `source` are a row of the manifest."""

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
    #: The photograph's size and modification time when it was listed.
    stamp: tuple[int, str] | None = None
    #: The size of each file that was written, by its path in the output folder.
    outputs: dict[str, int] = field(default_factory=dict)
    crop_margin: float | None = None
    #: Of the computed mask.
    fingerprint: str | None = None
    #: The revision of the image's review that the outputs follow.
    revision: str | None = None
    #: Under a correction, the computed mask's confidence and flags.
    computed: dict[str, Any] | None = None
    #: In a comparison: the scores, and what they rest on.
    trial: dict[str, Any] | None = None

    def matches(self, stamp: tuple[int, str] | None) -> bool:
        """Whether the photograph with this stamp is the one that was read."""
        return self.stamp is not None and tuple(self.stamp) == stamp


_OUTPUTS = tuple(f"{folder}/" for folder in (*OUTPUT_FOLDERS, ANNOTATIONS))
_UNIONS = (typing.Union, types.UnionType)
_NAMES = [each.name for each in fields(Record)]
COLUMNS = tuple(_NAMES[: _NAMES.index("source") + 1])

_TYPES = {
    each.name: {
        {tuple: list, Literal: str}.get(origin := typing.get_origin(option) or option, origin)
        for option in (
            typing.get_args(each.type) if typing.get_origin(each.type) in _UNIONS else [each.type]
        )
    }
    for each in fields(Record)
}


def is_sound(stored: dict[str, Any]) -> bool:
    """Whether JSON is a whole record, which names no file outside its run."""
    for path in (stored.get("mask", _OUTPUTS[0]), *stored.get("outputs", ())):
        if not path.startswith(_OUTPUTS) or "/../" in path or "\0" in path:
            return False
    computed, (size, modified) = stored.get("computed"), stored.get("stamp", (0, ""))
    return (
        _fits(tuple(stored), tuple(map(type, stored.values())))
        and (type(size), type(modified)) == (int, str)
        and (
            stored["status"] == "failed"
            or ("mask" in stored and "width" in stored and "height" in stored)
        )
        and (
            computed is None
            or {name: type(each) for name, each in computed.items()}
            == {"confidence": float, "flags": str}
        )
    )


@functools.lru_cache
def _fits(names: tuple[str, ...], kinds: tuple[type, ...]) -> bool:
    fitting = (
        {kind, float if kind is int else kind} & _TYPES.get(name, set())
        for name, kind in zip(names, kinds, strict=True)
    )
    return all(fitting) and {"image", "status", "source"} <= set(names)
