"""Fast outlines of skin lesions in photographs. Research software, not a diagnostic device."""

import gc
import importlib
import re
from pathlib import Path

__version__ = "0.2.0"

# The public names are those that __init__.pyi imports. Each loads on first use.
_STUB = Path(__file__).with_suffix(".pyi").read_text()
_HOMES = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(name for name in _HOMES if ".tensors" not in _HOMES[name])  # They need PyTorch.


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Imports leave no garbage, and looking for some would take a tenth of a short process.
    collects = gc.isenabled()
    gc.disable()
    try:
        globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    finally:
        if collects:
            gc.enable()
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
