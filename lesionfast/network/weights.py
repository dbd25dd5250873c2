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
from lesionfast.core.types import Field
from lesionfast.network.inference import Network
from lesionfast.network.unet import parameter_shapes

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
        return Network(self.arrays)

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
        status = (path := weights_file(source)).stat()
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
            if description["format"] > FORMAT:
                raise WeightsError(f"{path} was written by a newer lesionfast; please upgrade")
            stored = [(name, tuple(shape)) for name, shape in description["shapes"].items()]
            values, calibration = np.asarray(archive["values"]), np.asarray(archive["calibration"])
            recipe = dict(description["recipe"])
    except WeightsError:
        raise
    except Exception as error:  # Damaged archives raise many kinds.
        raise WeightsError(f"{path} is damaged, or holds no lesionfast weights: {error}") from error
    shapes = parameter_shapes()
    ends = np.cumsum(list(map(math.prod, shapes.values())))
    if (stored, values.shape, calibration.shape) != (
        list(shapes.items()),
        (ends[-1],),
        CALIBRATION_SHAPE,
    ):
        raise WeightsError(f"{path} does not fit the network: its arrays have other shapes")
    parts = zip(shapes.items(), np.split(values, ends[:-1]), strict=True)
    arrays = {name: part.reshape(shape) for (name, shape), part in parts}
    variances = np.concatenate([arrays[name] for name in arrays if name.endswith("running_var")])
    for numbers, least in (
        (values, -_LARGEST_VALUE),
        (calibration, -_LARGEST_VALUE),
        (variances, 0),
    ):
        if (
            numbers.dtype != np.float32
            or not least <= numbers.min() <= numbers.max() <= _LARGEST_VALUE
        ):
            raise WeightsError(f"{path} is damaged: it must hold float32, in range and without NaN")
    return Weights(arrays, calibration, recipe)
