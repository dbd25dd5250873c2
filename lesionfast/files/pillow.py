"""Pillow with settings of our own.

Pillow keeps its settings in module variables, which the program that hosts us may have changed:
with `LOAD_TRUNCATED_IMAGES`, half a file decodes without an error. Changing them back, however
briefly, would change them for the host's other threads too. So files are read by a second import of
Pillow's Python modules, under another name, which shares the compiled ones.
"""

import contextlib
import functools
import importlib
import importlib.util
import io
import sys
import threading
from typing import TYPE_CHECKING, Any

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import MAX_PIXELS, check_size

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PACKAGE = "_lesionfast_pillow"
_COMPILED = {"Image": "_imaging", "WebPImagePlugin": "_webp", "AvifImagePlugin": "_avif"}
_IMPORTING = threading.RLock()
#: Photoshop's editing history and some colour profiles are past Pillow's own limit of 1 MB.
_MOST_PNG_TEXT = 64 << 20


def open_as(plugin: str, data: bytes) -> "ImageFile":
    """A file's first frame, of an acceptable size and not yet decoded.

    `plugin` is the format as Pillow's classes spell it, such as "Png" or "Jpeg2K".
    """
    reader = module(f"{plugin}ImagePlugin")
    if not getattr(reader, "SUPPORTED", True):
        raise ImageError(f"this build of Pillow cannot read {plugin}; install the one on PyPI")
    image: ImageFile = getattr(reader, f"{plugin}ImageFile")(io.BytesIO(data))
    check_size(image.height, image.width)
    return image


@functools.cache
def module(name: str) -> Any:
    """Our copy of one of Pillow's modules."""
    with _IMPORTING:
        if name != "Image":
            module("Image")
        elif _PACKAGE not in sys.modules:
            _import_package()
        if name in _COMPILED:
            with contextlib.suppress(ImportError):  # The plugin then knows that it lacks a codec.
                compiled = importlib.import_module(f"PIL.{_COMPILED[name]}")
                sys.modules[f"{_PACKAGE}.{_COMPILED[name]}"] = compiled
        copy: Any = importlib.import_module(f"{_PACKAGE}.{name}")
        if name == "Image":
            copy.MAX_IMAGE_PIXELS = MAX_PIXELS
        if name == "PngImagePlugin":
            copy.MAX_TEXT_CHUNK = _MOST_PNG_TEXT
        return copy


def _import_package() -> None:
    import PIL

    spec = importlib.util.spec_from_file_location(_PACKAGE, PIL.__file__)
    assert spec is not None
    assert spec.loader is not None
    package = importlib.util.module_from_spec(spec)
    sys.modules[_PACKAGE] = package
    spec.loader.exec_module(package)
