"""Running a reference with each stage's fast twin beside it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import joblib
import numpy as np

from lesionfast.reference.stages import Observer, Stage
from lesionfast.verification.comparing import Check, largest_difference, timed


def absolute(fast: Any, slow: Any, *_inputs: Any) -> float:
    return largest_difference(fast, slow)


def relative(fast: Any, slow: Any, *_inputs: Any) -> float:
    """The largest difference, as a share of the largest value."""
    return largest_difference(fast, slow) / (float(np.abs(slow).max(initial=0)) or 1)


def beyond_rounding(whole: Any, unrounded: Any, *_inputs: Any) -> float:
    """How far a value is from the half-way point, where it was rounded the other way."""
    return max(largest_difference(whole, unrounded) - 0.5, 0) / 255


class Twin(NamedTuple):
    """The fast code for a stage of a reference."""

    name: str
    #: Takes the stage's inputs, and gives an output of the same form.
    fast: Stage
    tolerance: float = 0
    #: Takes the fast output, the slow output, and the stage's inputs.
    difference: Callable[..., float] = absolute
    #: Takes the stage's inputs, and checks the fast code in other ways.
    further_checks: Callable[..., list[Check]] | None = None


Twins = Mapping[Stage, Twin]


@dataclass
class Lockstep:
    """Observers of a reference, which share the slow stages' outputs."""

    twins: Twins
    checks: list[Check] = field(default_factory=list)
    #: The time of all the slow stages that were compared.
    slow_seconds: float = 0
    #: For each stage that ran and agreed, its check and its twin's output.
    agreed: list[tuple[Check, Any]] = field(default_factory=list)
    _slow_outputs: dict[tuple[Stage, str], Any] = field(default_factory=dict)

    def with_fast_rounding(self, stage: Stage, inputs: tuple[Any, ...]) -> Any:
        """Compare a stage with its twin, and go on with the twin's output while all agree.

        That output is the slow one but for rounding. So the reference meets the very near-ties
        that the fast pipeline met, decides them by its own rules, and must end at the same mask.
        """
        if not all(check.agrees for check in self.checks):
            return self._slow(stage, inputs)
        twin = self.twins[stage]
        slow_output, slow_seconds = timed(lambda: stage(*inputs))
        self._slow_outputs[stage, joblib.hash(inputs)] = slow_output
        self.slow_seconds += slow_seconds

        packed = [_contiguous(value) for value in inputs]
        twin.fast(*packed)  # Compiles or loads the kernels, so that only their work is timed.
        fast_output, fast_seconds = timed(lambda: twin.fast(*packed))
        difference = float(twin.difference(fast_output, slow_output, *inputs))
        check = Check(twin.name, difference, twin.tolerance, fast_seconds, slow_seconds)
        self.checks.append(check)
        if twin.further_checks:
            self.checks += twin.further_checks(*packed)
        if not check.agrees:
            return slow_output
        self.agreed.append((check, fast_output))
        return fast_output

    def unaided_after(self, count: int) -> Observer:
        """An observer that repeats the twins' outputs for so many stages, and no further."""
        repeated = [output for _, output in self.agreed[:count]]
        return lambda stage, inputs: repeated.pop(0) if repeated else self._slow(stage, inputs)

    def _slow(self, stage: Stage, inputs: tuple[Any, ...]) -> Any:
        """The slow output, which is computed only if the inputs are new."""
        key = stage, joblib.hash(inputs)
        if key not in self._slow_outputs:
            self._slow_outputs[key] = stage(*inputs)
        return self._slow_outputs[key]


def _contiguous(value: Any) -> Any:
    return np.ascontiguousarray(value) if isinstance(value, np.ndarray) else value
