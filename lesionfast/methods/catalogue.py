"""Methods by name."""

from lesionfast.errors import ParameterError
from lesionfast.methods.auto import Auto
from lesionfast.methods.base import Method
from lesionfast.methods.snake import Snake
from lesionfast.methods.superpixel import Superpixel
from lesionfast.methods.threshold import Threshold

METHODS: dict[str, Method] = {
    "auto": Auto(),
    "threshold": Threshold(),
    "superpixel": Superpixel(),
    "snake": Snake(),
    "threshold-paper": Threshold.paper(),
    "superpixel-paper": Superpixel.paper(),
    "snake-paper": Snake.paper(),
}
DEFAULT_METHOD = "auto"


def resolve(method: str | Method | None) -> Method:
    """The method itself, the one with this name, or the default for None."""
    if isinstance(method, Method):
        return method
    name = DEFAULT_METHOD if method is None else method
    if not isinstance(name, str) or name not in METHODS:
        raise ParameterError(
            f"unknown method {method!r}; give one of {', '.join(METHODS)}, or an instance such as "
            "Threshold()"
        )
    return METHODS[name]
