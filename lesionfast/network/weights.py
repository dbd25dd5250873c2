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
from lesionfast.network import migration
from lesionfast.network.confidence import FEATURES
from lesionfast.network.inference import Network, Packed
from lesionfast.network.unet import LAYERS, Layer, is_runnable, parameter_shapes

FORMAT = 2
FILE_NAME = "weights.npz"
SHIPPED = Path(__file__).parents[1] / FILE_NAME
#: A frozen wheel also holds them rounded, which spares each start a fifth of its work.
ROUNDED = SHIPPED.with_suffix(".rounded")
#: A row for the network's own masks and one for other methods': a bias, then a weight a feature.
CALIBRATION_SHAPE = (2, FEATURES)
MOST_FLIPS = 4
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
    layers: tuple[Layer, ...] = LAYERS
    #: How many flipped views are averaged, unless the caller chooses.
    flips: int = 1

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
        return Network(self.layers, self.arrays)

    @functools.cached_property
    def digest(self) -> str:
        """Weights are the same by their content, wherever they lie."""
        import hashlib

        arrays = [*self.arrays.values(), self.calibration]
        content = b"".join(array.tobytes() for array in arrays)
        return hashlib.sha256(content + repr((self.layers, self.flips)).encode()).hexdigest()[:16]

    def save(self, path: Path) -> None:
        shapes = parameter_shapes(self.layers)
        description = json.dumps(
            {
                "format": FORMAT,
                "recipe": self.recipe,
                "layers": [layer._asdict() for layer in self.layers],
                "flips": self.flips,
                "shapes": shapes,
            }
        )
        # One entry loads several times faster than a hundred, which a short process feels.
        values = np.concatenate([self.arrays[name].ravel() for name in shapes])
        with open_atomic(path) as file:
            np.savez(file, description=description, calibration=self.calibration, values=values)

    def save_rounded(self, path: Path) -> None:
        """Write what inference needs, for `ROUNDED`. Only this very version reads it."""
        description = json.dumps([self.recipe, self.layers, self.flips, self.digest]).encode()
        with path.open("wb") as file:
            for array in (
                np.frombuffer(description, np.uint8),
                self.calibration,
                *self.network.packed,
            ):
                np.save(file, array)


class _RoundedWeights(Weights):
    """The shipped weights from `ROUNDED`. Their floats are read only if they are asked for."""

    def __init__(self) -> None:
        with ROUNDED.open("rb") as file:
            recipe, fields, flips, digest = json.loads(np.load(file).tobytes())
            calibration = np.load(file)
            packed = Packed(*(np.load(file) for _ in Packed._fields))
        layers = tuple(Layer(*each) for each in fields)
        vars(self).update(calibration=calibration, recipe=recipe, layers=layers, flips=flips)
        vars(self).update(digest=digest, network=Network(layers, packed))

    @functools.cached_property
    def arrays(self) -> dict[str, Field]:
        return _load_current(None).arrays


def weights_file(source: str | Path | None) -> Path:
    """A file, the one in a folder that `train` made, or the shipped one for None."""
    path = SHIPPED if source is None else Path(source).expanduser()
    return path / FILE_NAME if source is not None and path.is_dir() else path


def load_weights(source: str | Path | None = None) -> Weights:
    """The shipped file is read once, and any other again whenever it has changed."""
    return _shipped() if source is None else _load_current(source)


@functools.cache
def _shipped() -> Weights:
    return _RoundedWeights() if ROUNDED.exists() else _load_current(None)


def _load_current(source: str | Path | None) -> Weights:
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
            version = check_format(description, FORMAT, str(path), WeightsError)
            values = np.asarray(archive["values"])
            calibration = np.asarray(archive["calibration"])
        if not (_is_sound(values) and _is_sound(calibration)):
            raise WeightsError(f"{path} is damaged: it must hold float32, in range and without NaN")
        read = _from_format_1 if version == 1 else _from_format_2
        weights = read(description, values, calibration)
    except WeightsError:
        raise
    except _MisfitError as error:
        raise WeightsError(f"{path} does not fit the network: {error}") from error
    except Exception as error:  # Damaged archives raise many kinds.
        raise WeightsError(f"{path} is damaged, or holds no lesionfast weights: {error}") from error
    if any(name.endswith("_var") and array.min() < 0 for name, array in weights.arrays.items()):
        raise WeightsError(f"{path} is damaged: it holds a negative variance")
    return weights


class _MisfitError(Exception):
    """A file that can be read, but whose parts do not make a network."""


def _from_format_2(description: dict[str, Any], values: Field, calibration: Field) -> Weights:
    layers = tuple(Layer(**fields) for fields in description["layers"])
    flips = description["flips"]
    if not is_runnable(layers) or type(flips) is not int or not 1 <= flips <= MOST_FLIPS:
        raise _MisfitError("its layers or its flips are not of a kind that can be run")
    if calibration.shape != CALIBRATION_SHAPE:
        raise _MisfitError("its calibration has another shape")
    arrays = _split(values, description["shapes"], parameter_shapes(layers))
    return Weights(arrays, calibration, dict(description["recipe"]), layers, flips)


def _from_format_1(description: dict[str, Any], values: Field, calibration: Field) -> Weights:
    if calibration.shape != (2, migration.FORMAT_1_FEATURES):
        raise _MisfitError("its calibration has another shape")
    shapes = parameter_shapes(migration.FORMAT_1_LAYERS, migration.FORMAT_1_PLANES)
    arrays = _split(values, description["shapes"], shapes)
    return Weights(
        {name: migration.widened(name, array) for name, array in arrays.items()},
        np.pad(calibration, ((0, 0), (0, FEATURES - migration.FORMAT_1_FEATURES))),
        dict(description["recipe"]),
        migration.WIDENED_LAYERS,
        migration.FORMAT_1_FLIPS,
    )


def _split(
    values: Field, stored: dict[str, list[int]], shapes: dict[str, tuple[int, ...]]
) -> dict[str, Field]:
    """The arrays that lie one after another in `values`, if their `stored` shapes are right."""
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    stored_shapes = [(name, tuple(shape)) for name, shape in stored.items()]
    if stored_shapes != list(shapes.items()) or values.shape != (ends[-1],):
        raise _MisfitError("its arrays have other shapes")
    parts = zip(shapes, np.split(values, ends[:-1]), strict=True)
    return {name: part.reshape(shapes[name]) for name, part in parts}


def _is_sound(numbers: Field) -> bool:
    if numbers.dtype != np.float32:
        return False
    return bool(-_LARGEST_VALUE <= numbers.min() <= numbers.max() <= _LARGEST_VALUE)
