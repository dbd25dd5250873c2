"""Running a fast stage beside its slow twin, and comparing what they give."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

_Output = TypeVar("_Output")

#: For stages in single precision: up to a hundred roundings of 6e-8, on values of order 1.
SINGLE = 1e-5
#: For stages in double precision, some of which solve mildly ill-conditioned systems.
DOUBLE = 1e-8


@dataclass(frozen=True)
class Check:
    """How one fast stage compared with its slow twin on one image.

    Attributes
    ----------
    stage
        What was compared.
    difference
        The largest difference, in the stage's unit. It is infinite if shapes or NaNs differ.
    tolerance
        The largest difference that rounding explains.
    fast_seconds, slow_seconds
        How long either side took.

    Examples
    --------
    >>> from lesionfast.verification.comparing import Check
    >>> Check("luminance", difference=1, tolerance=0, fast_seconds=0.001, slow_seconds=0.1).agrees
    False
    """

    stage: str
    difference: float
    tolerance: float
    fast_seconds: float
    slow_seconds: float

    @property
    def agrees(self) -> bool:
        """Whether the difference is within the tolerance."""
        return self.difference <= self.tolerance


def largest_difference(fast: Any, slow: Any) -> float:
    """Between two arrays, or tuples or lists of them; infinite if shapes or NaNs differ."""
    if isinstance(fast, tuple | list) and isinstance(slow, tuple | list):
        if len(fast) != len(slow):
            return np.inf
        return max(map(largest_difference, fast, slow), default=0)
    one = np.asarray(fast, np.float64)
    other = np.asarray(slow, np.float64)
    if one.shape != other.shape or (np.isnan(one) != np.isnan(other)).any():
        return np.inf
    differs = (one != other) & ~np.isnan(other)
    return float(np.abs(one[differs] - other[differs]).max(initial=0))


def timed(function: Callable[[], _Output]) -> tuple[_Output, float]:
    """A function's output, and the seconds that it took."""
    began = time.perf_counter()
    output = function()
    return output, time.perf_counter() - began


def compare(
    stage: str, fast: Callable[[], Any], slow: Callable[[], Any], tolerance: float = 0
) -> Check:
    """Time two functions, and compare their outputs."""
    fast()  # Compiles or loads the kernels, so that only their work is timed.
    fast_output, fast_seconds = timed(fast)
    slow_output, slow_seconds = timed(slow)
    difference = largest_difference(fast_output, slow_output)
    return Check(stage, difference, tolerance, fast_seconds, slow_seconds)
