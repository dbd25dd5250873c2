"""Files of network weights: NumPy archives, read without pickle."""

import functools
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lesionfast.core.atomic import open_atomic
from lesionfast.core.errors import WeightsError
from lesionfast.core.formats import check_format
from lesionfast.core.types import Field
from lesionfast.network.inference import Network
from lesionfast.network.unet import LAYERS, parameter_shapes

FORMAT = 1
FILE_NAME = "weights.npz"
SHIPPED = Path(__file__).parents[1] / FILE_NAME
#: A row for the network's own masks and one for other methods': a bias, then a weight a feature.
CALIBRATION_SHAPE = (2, 6)
# Far above any real weights: a file beyond these is damaged.
_MOST_BYTES = 16 << 20
_LARGEST_VALUE = 1e6


@dataclass(frozen=True, eq=False)
class Weights:
    """The network's arrays under PyTorch's names, and the coefficients of its confidence."""

    arrays: dict[str, Field]
    calibration: Field
    #: How they were made.
    recipe: dict[str, Any]

    @property
    def own_calibration(self) -> Field:
        """The confidence's coefficients for the network's own masks."""
        return np.asarray(self.calibration[0])

    @property
    def others_calibration(self) -> Field:
        """The confidence's coefficients for the masks of other methods."""
        return np.asarray(self.calibration[1])

    @functools.cached_property
    def network(self) -> Network:
        return Network(LAYERS, self.arrays)

    @functools.cached_property
    def digest(self) -> str:
        """Weights are the same by their content, wherever they lie."""
        import hashlib

        arrays = (*self.arrays.values(), self.calibration)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def save(self, path: Path) -> None:
        shapes = parameter_shapes()
        description = json.dumps({"format": FORMAT, "recipe": self.recipe, "shapes": shapes})
        # One entry loads several times faster than a hundred, which a short process feels.
        values = np.concatenate([self.arrays[name].ravel() for name in shapes])
        with open_atomic(path) as file:
            np.savez(file, description=description, calibration=self.calibration, values=values)


def weights_file(source: str | Path | None) -> Path:
    """A file, the one in a folder that `train` made, or the shipped one for None."""
    path = SHIPPED if source is None else Path(source).expanduser()
    return path / FILE_NAME if source is not None and path.is_dir() else path


def load_weights(source: str | Path | None = None) -> Weights:
    """Each file is read once, and again whenever it has changed."""
    try:
        path = weights_file(source)
        status = path.stat()
    except (OSError, ValueError, RuntimeError) as error:
        raise WeightsError(f"{source or SHIPPED}: {getattr(error, 'strerror', error)}") from error
    return _load(path, status.st_ino, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=8)
def _load(path: Path, *_version: int) -> Weights:
    try:
        with np.load(path, allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > _MOST_BYTES:
                raise ValueError(f"it unpacks to more than {_MOST_BYTES >> 20} MB")
            description = json.loads(str(archive["description"]))
            check_format(description, FORMAT, str(path), WeightsError)
            stored_shapes = [(name, tuple(shape)) for name, shape in description["shapes"].items()]
            recipe = dict(description["recipe"])
            values = np.asarray(archive["values"])
            calibration = np.asarray(archive["calibration"])
    except WeightsError:
        raise
    except Exception as error:  # Damaged archives raise many kinds.
        raise WeightsError(f"{path} is damaged, or holds no lesionfast weights: {error}") from error

    shapes = parameter_shapes()
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    if (
        stored_shapes != list(shapes.items())
        or values.shape != (ends[-1],)
        or calibration.shape != CALIBRATION_SHAPE
    ):
        raise WeightsError(f"{path} does not fit the network: its arrays have other shapes")
    parts = zip(shapes, np.split(values, ends[:-1]), strict=True)
    arrays = {name: part.reshape(shapes[name]) for name, part in parts}

    variances = np.concatenate([arrays[name] for name in arrays if name.endswith("running_var")])
    if not (_is_sound(values) and _is_sound(calibration) and variances.min() >= 0):
        raise WeightsError(f"{path} is damaged: it must hold float32, in range and without NaN")
    return Weights(arrays, calibration, recipe)


def _is_sound(numbers: Field) -> bool:
    if numbers.dtype != np.float32:
        return False
    return bool(-_LARGEST_VALUE <= numbers.min() <= numbers.max() <= _LARGEST_VALUE)
