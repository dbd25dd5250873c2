"""The snake's parameters, which the method and its trained energy both read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from lesionfast.core.errors import ParameterError
from lesionfast.methods.parameters import Parameters, Range
from lesionfast.ops.banks import MAX_DIRECTIONS, MAX_SCALES
from lesionfast.ops.spline import MAX_CONTROL_POINTS


@dataclass(frozen=True, kw_only=True)
class SnakeParameters(Parameters):
    """The fields of `Snake`, whose docstring describes them."""

    control_points: Annotated[int, Range(3, MAX_CONTROL_POINTS)] | None = None
    bank: Literal["auto", "wavelets", "gabor", "unet", "none"] = "auto"
    scales: Annotated[int, Range(1, MAX_SCALES)] = 4
    directions: Annotated[int, Range(1, MAX_DIRECTIONS)] = 5
    first_scale: Annotated[int, Range(0, 2)] = 1
    network: str | Path | None = None
    pooling: Annotated[float, Range(0, 100)] | None = 5.0
    training: Literal["rings", "rectangles"] = "rings"
    weights: Literal["lda", "equal"] = "lda"
    ridge: Annotated[float, Range(1e-6, 1000)] = 0.3
    energy: Literal["projected", "per-channel"] = "projected"
    level: Annotated[float, Range(0, 1)] = 0.42
    ramp: Annotated[float, Range(0.01, 100)] | None = 0.4
    stiffness: Annotated[float, Range(0, 100)] = 4.0
    smoothness: Annotated[float, Range(0, 100)] = 0.0
    max_step: Annotated[float, Range(0.001, 1)] = 0.15
    max_num_iter: Annotated[int, Range(0, 10_000)] = 200
    tolerance: Annotated[float, Range(1e-4, 10)] = 0.05
    max_size: Annotated[int, Range(32, 32_000)] | None = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network is not None and self.bank != "unet":
            raise ParameterError('network needs bank="unet"')

    @property
    def rigidity(self) -> tuple[float, float]:
        """The weights of the energy's two penalties on the curve's shape."""
        return self.stiffness, self.smoothness
