"""Files of network weights: NumPy archives, read without pickle."""

import functools
import hashlib
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lesionfast.atomic import open_atomic
from lesionfast.blocks.inference import Network
from lesionfast.blocks.types import Field
from lesionfast.blocks.unet import parameter_shapes
from lesionfast.errors import WeightsError

FORMAT = 1
FILE_NAME = "weights.npz"
SHIPPED = Path(__file__).parents[1] / FILE_NAME
#: A row for the network's own masks and one for other methods': a bias, then a weight per cue.
CALIBRATION_SHAPE = (2, 6)
_MOST_BYTES = 16 << 20
_LARGEST_VALUE = 1e6


@dataclass(frozen=True, eq=False)
class Weights:
    arrays: dict[str, Field]
    calibration: Field
    #: How they were made.
    recipe: dict[str, Any]

    @functools.cached_property
    def network(self) -> Network:
        return Network(self.arrays)

    def save(self, path: Path) -> None:
        description = np.array(json.dumps({"format": FORMAT, "recipe": self.recipe}))
        entries: dict[str, Any] = {"description": description, "calibration": self.calibration}
        entries |= self.arrays
        with open_atomic(path) as file:
            np.savez(file, **entries)


def weights_file(source: str | Path | None) -> Path:
    """A file, the one in a folder that `train` made, or the shipped one for None."""
    path = SHIPPED if source is None else Path(source).expanduser()
    return path / FILE_NAME if source is not None and path.is_dir() else path


def load_weights(source: str | Path | None = None) -> Weights:
    """Each file is read once, and again whenever it has changed."""
    path = weights_file(source)
    try:
        status = path.stat()
    except OSError as error:
        raise WeightsError(f"{path}: {error.strerror}") from error
    return _load(path, status.st_ino, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=8)
def _load(path: Path, *_version: int) -> Weights:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it unpacks to more than {_MOST_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        description = json.loads(str(arrays.pop("description")))
        is_newer, recipe = description["format"] > FORMAT, dict(description["recipe"])
    except Exception as error:  # Damaged archives raise many kinds.
        raise WeightsError(f"{path} is damaged, or holds no lesionfast weights: {error}") from error
    if is_newer:
        raise WeightsError(f"{path} was written by a newer lesionfast; please upgrade")
    shapes = parameter_shapes() | {"calibration": CALIBRATION_SHAPE}
    for name, shape in shapes.items():
        array = arrays.get(name)
        if not isinstance(array, np.ndarray) or (array.shape, array.dtype) != (shape, np.float32):
            raise WeightsError(
                f"{path} does not fit the network: {name} must be float32 of shape {shape}"
            )
        least = 0 if name.endswith("running_var") else -_LARGEST_VALUE
        if not least <= array.min() <= array.max() <= _LARGEST_VALUE:
            raise WeightsError(f"{path} is damaged: {name} holds NaN or values out of range")
    return Weights(
        {name: arrays[name] for name in parameter_shapes()}, arrays["calibration"], recipe
    )


def weights_digest(source: str | Path | None) -> str:
    """Weights are the same by their content, wherever they lie."""
    load_weights(source)
    return hashlib.sha256(weights_file(source).read_bytes()).hexdigest()[:16]
