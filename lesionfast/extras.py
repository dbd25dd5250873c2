"""Optional dependencies."""

import importlib
from typing import Any

from lesionfast.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    """Import a module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = f"pip install '.[{extra}]'"
        raise MissingExtraError(
            f"this needs {module}; in lesionfast's folder, run: {command}"
        ) from error
