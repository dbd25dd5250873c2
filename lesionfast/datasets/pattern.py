"""The user's own rule for which truth is whose."""

import re
from dataclasses import dataclass
from typing import Self

from lesionfast.core.errors import ParameterError
from lesionfast.datasets.ids import Group, index, join
from lesionfast.datasets.listing import File
from lesionfast.files.names import folded, is_image_name

_ID = "{id}"
_MOST_WILDCARDS = 4


@dataclass(frozen=True)
class Pattern:
    """``TRUTH`` or ``PHOTOGRAPH=TRUTH``, each the end of a path with ``{id}`` and any ``*``."""

    photograph: re.Pattern[str]
    truth: re.Pattern[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        sides = text.split("=") if text.count(_ID) > 1 else [_ID, text]
        if [side.count(_ID) for side in sides] != [1, 1] or text.count("*") > _MOST_WILDCARDS:
            raise ParameterError(
                f"cannot use the truth pattern {text!r}; write it as '{_ID}_mask', "
                f"'expert/{_ID}.png' or 'img{_ID}=gt{_ID}', with at most {_MOST_WILDCARDS} of *"
            )
        return cls(*map(_compile, sides))

    def group(self, photographs: list[File], masks: list[File]) -> list[Group]:
        return join(
            index(photographs, lambda file: _id_of(file, self.photograph)),
            index(masks, lambda file: _id_of(file, self.truth)),
        )

    def is_truth(self, file: File) -> bool:
        return _id_of(file, self.truth) is not None


def _compile(side: str) -> re.Pattern[str]:
    text = folded(side).strip().replace("\\", "/").removeprefix("./").removesuffix(".*")
    if not is_image_name(text):
        text += "\0"
    expression = (
        re.escape(text)
        .replace(r"\*", "[^/]*")
        .replace(re.escape(_ID), "([^/]+)")
        .replace("\0", r"\.[^./]*")  # Any extension.
    )
    return re.compile(f"/{expression}$")


def _id_of(file: File, expression: re.Pattern[str]) -> str | None:
    match = expression.search(f"/{file.folder}/{file.stem}.{file.extension}")
    return match[1] if match else None
