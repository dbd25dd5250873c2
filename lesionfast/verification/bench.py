"""Running a fast stage beside its twin, and comparing what they give."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

_Slow = TypeVar("_Slow")

#: For stages in single precision: a few hundred roundings of 6e-8, on values of order 1 to 100.
SINGLE = 1e-4
#: For stages in double precision, some of which solve mildly ill-conditioned systems.
DOUBLE = 1e-8


@dataclass(frozen=True)
class Check:
    """How one stage compared with its twin on one image."""

    stage: str
    #: The largest absolute difference; infinite if shapes or NaNs differ.
    difference: float
    tolerance: float
    fast_seconds: float
    slow_seconds: float

    @property
    def agrees(self) -> bool:
        return self.difference <= self.tolerance


def largest_difference(fast: Any, slow: Any) -> float:
    if isinstance(slow, tuple) and isinstance(fast, tuple):
        return max(largest_difference(*pair) for pair in zip(fast, slow, strict=True))
    one, other = np.asarray(fast, np.float64), np.asarray(slow, np.float64)
    if one.shape != other.shape or (np.isnan(one) != np.isnan(other)).any():
        return np.inf
    return float(np.max(np.abs(one - other), where=~np.isnan(other), initial=0))


@dataclass
class Bench:
    checks: list[Check] = field(default_factory=list)

    def compare(
        self,
        stage: str,
        fast: Callable[[], Any],
        slow: Callable[[], _Slow],
        tolerance: float = 0,
        difference: Callable[[Any, _Slow], float] = largest_difference,
    ) -> _Slow:
        """Record a check, and return the twin's output: the chain of those is the reference."""
        fast()  # Compiles or loads the kernels, so that only their work is timed.
        began = time.perf_counter()
        fast_output = fast()
        middle = time.perf_counter()
        slow_output = slow()
        times = middle - began, time.perf_counter() - middle
        self.checks.append(Check(stage, difference(fast_output, slow_output), tolerance, *times))
        return slow_output

    def twins(
        self,
        stage: str,
        fast: Callable[..., Any],
        slow: Callable[..., _Slow],
        *inputs: Any,
        tolerance: float = 0,
    ) -> _Slow:
        """`compare` for two functions that take the same arguments."""
        return self.compare(stage, lambda: fast(*inputs), lambda: slow(*inputs), tolerance)
