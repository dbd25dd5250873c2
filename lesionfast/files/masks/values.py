"""The option that says which of a mask's values is the lesion."""

import numbers
from dataclasses import dataclass

from lesionfast.core.errors import ParameterError

Colour = tuple[int, int, int]

_COVERS = ("opaque", "transparent")


@dataclass(frozen=True)
class LesionValue:
    """The values of a mask that are lesion."""

    #: Grey levels, or a palette's indices.
    levels: tuple[int, ...] = ()
    colours: tuple[Colour, ...] = ()
    #: "opaque" or "transparent", if the alpha channel alone decides.
    cover: str | None = None

    def __str__(self) -> str:
        return self.cover or ",".join([*map(str, self.levels), *map(hexadecimal, self.colours)])


LesionValueLike = LesionValue | str | int | Colour


def hexadecimal(colour: Colour) -> str:
    """A colour as #rrggbb."""
    return f"#{bytes(colour).hex()}"


def parse_lesion_value(value: LesionValueLike) -> LesionValue:
    """Check what a user gave as the lesion's value.

    Parameters
    ----------
    value : str, int or (red, green, blue)
        A grey level or palette index, a colour by its CSS name or as #rrggbb, several of these
        with commas between them, "opaque" or "transparent".

    Returns
    -------
    LesionValue

    Raises
    ------
    ParameterError
        If it is none of these.

    Examples
    --------
    >>> print(parse_lesion_value("1, 2, Red"))
    1,2,#ff0000
    """
    if isinstance(value, LesionValue):
        return value
    try:
        if isinstance(value, tuple | list):
            red, green, blue = bytes(value)
            return LesionValue(colours=((red, green, blue),))
        if isinstance(value, str | numbers.Integral):
            return _parse_text(str(value).strip().lower())
    except (ValueError, TypeError):
        pass
    raise ParameterError(
        "the lesion's value must be a grey level or palette index (1), a colour (black, "
        f"'#ff0000'), several of these (1,2), opaque or transparent, not {value!r}"
    )


def _parse_text(text: str) -> LesionValue:
    from PIL import ImageColor

    if text in _COVERS:
        return LesionValue(cover=text)
    words = [word.strip() for word in text.split(",")]
    levels = tuple(int(word) for word in words if word.isdecimal())
    colours = tuple(ImageColor.getrgb(word)[:3] for word in words if not word.isdecimal())
    return LesionValue(levels, colours)
