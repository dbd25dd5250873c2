"""Parameters: immutable dataclasses whose annotations also state each range."""

import functools
import numbers
import typing
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np

from lesionfast.core.errors import ParameterError

_WORDS = {"none": None, "true": True, "yes": True, "false": False, "no": False}


class Range(NamedTuple):
    """Annotates a number with its least and greatest value."""

    least: float
    most: float


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Checks every field against its annotation, and names the one that is wrong."""

    def __post_init__(self) -> None:
        for name, options in self._options().items():
            value = getattr(self, name)
            value = value.item() if isinstance(value, np.generic) else value
            if not any(_accepts(option, value) for option in options):
                wanted = " or ".join(map(_describe, options))
                raise ParameterError(f"{name} must be {wanted}, not {value!r}")
            object.__setattr__(self, name, value)

    def settings(self) -> dict[str, Any]:
        """All values by name, with dots for those of nested parameters."""
        flat: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Parameters):
                flat |= {f"{field.name}.{name}": inner for name, inner in value.settings().items()}
            else:
                flat[field.name] = value
        return flat

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """Change some values, as the command's ``--set`` does.

        Parameters
        ----------
        settings
            New values, or their text, by name. Nested ones have dots: ``{"finishing.margin": 0}``.

        Returns
        -------
        Parameters
            A copy of the same class.
        """
        options = self._options()
        changes = {}
        nested: dict[str, dict[str, Any]] = {}
        for name, value in settings.items():
            group, dot, inner = name.partition(".")
            if dot and group in options and isinstance(getattr(self, group), Parameters):
                nested.setdefault(group, {})[inner] = value
            elif name in options:
                changes[name] = _parse(value, options[name]) if isinstance(value, str) else value
            else:
                known = ", ".join(self.settings())
                raise ParameterError(f"{type(self).__name__} has no {name!r}; it has {known}")
        for group, inner_settings in nested.items():
            changes.setdefault(group, getattr(self, group).with_settings(inner_settings))
        return replace(self, **changes)

    @classmethod
    @functools.cache
    def _options(cls) -> dict[str, tuple[Any, ...]]:
        """The alternatives in each field's annotation."""
        hints = typing.get_type_hints(cls, include_extras=True)
        return {field.name: _alternatives(hints[field.name]) for field in fields(cls)}


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return (
        typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, UnionType) else (hint,)
    )


def _accepts(option: Any, value: Any) -> bool:
    if typing.get_origin(option) is Literal:
        return isinstance(value, str) and value in typing.get_args(option)
    if typing.get_origin(option) is Annotated:
        kind, (least, most) = typing.get_args(option)
        is_number = isinstance(value, numbers.Integral if kind is int else numbers.Real)
        return is_number and not isinstance(value, bool) and bool(least <= value <= most)
    return isinstance(value, option)


def _describe(option: Any) -> str:
    if typing.get_origin(option) is Literal:
        return "one of " + ", ".join(map(repr, typing.get_args(option)))
    if typing.get_origin(option) is Annotated:
        kind, (least, most) = typing.get_args(option)
        noun = "whole number" if kind is int else "number"
        return f"a {noun} from {least:g} to {most:g}"
    return {NoneType: "None", bool: "true or false"}.get(option, f"a {option.__name__}")


def _parse(text: str, options: tuple[Any, ...]) -> Any:
    """The first reading of the text that fits, or else the text, for the check to refuse."""
    word = text.strip().lower()
    readings: list[Any] = [_WORDS.get(word, text)]
    for number in (int, float):
        try:
            readings.append(number(word))
        except ValueError:
            continue
    fitting = (value for value in readings if any(_accepts(option, value) for option in options))
    return next(fitting, text)
