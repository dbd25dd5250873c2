"""Optional dependencies."""

import importlib.util
from typing import Any

from lesionfast.core.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    """Import a module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(advice(module, extra)) from error


def advice(module: str, extra: str | None = None) -> str:
    if importlib.util.find_spec("numba") is None:
        if extra == "lists":
            return (
                f"this needs {module}; install the frozen wheel with its extra: 'FILE.whl[{extra}]'"
            )
        return f"this needs {module}, and an ordinary install of lesionfast, not the frozen wheel"
    target = f"'.[{extra}]'" if extra not in (None, "lists") else "."
    return f"this needs {module}; in lesionfast's folder, run: pip install {target}"
