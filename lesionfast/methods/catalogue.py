"""Methods by name. Each is imported when it is first asked for, to keep a start short."""

import functools
from typing import TYPE_CHECKING

from lesionfast.core.errors import ParameterError

if TYPE_CHECKING:
    from lesionfast.methods.base import Method

#: The first is the default. `_named` says what each one is.
METHOD_NAMES = (
    "auto",
    "threshold",
    "superpixel",
    "snake",
    "threshold-paper",
    "superpixel-paper",
    "snake-paper",
)


def resolve(method: "str | Method | None") -> "Method":
    """The method itself, the one with this name, or the default for None."""
    if method is None or (isinstance(method, str) and method in METHOD_NAMES):
        return _named(method or METHOD_NAMES[0])
    from lesionfast.methods.base import Method

    if not isinstance(method, Method):
        raise ParameterError(
            f"unknown method {method!r}; give one of {', '.join(METHOD_NAMES)}, or an instance "
            "such as Threshold()"
        )
    return method


@functools.cache
def _named(name: str) -> "Method":
    family, _, preset = name.partition("-")
    if family == "threshold":
        from lesionfast.methods.threshold.method import Threshold

        return Threshold.paper() if preset else Threshold()
    if family == "superpixel":
        from lesionfast.methods.superpixel.method import Superpixel

        return Superpixel.paper() if preset else Superpixel()
    if family == "snake":
        from lesionfast.methods.snake.method import Snake

        return Snake.paper() if preset else Snake()
    from lesionfast.methods.auto.method import Auto

    return Auto()
