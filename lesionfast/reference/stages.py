"""Marking the stages of a reference, so that `verify` can watch them run."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Stage = Callable[..., Any]
#: Is given a stage and its inputs, and returns the output that the reference goes on with.
Observer = Callable[[Stage, tuple[Any, ...]], Any]

_Function = TypeVar("_Function", bound=Stage)
_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


def stage(function: _Function) -> _Function:
    """Mark a function that has a fast twin. Unless it is `observed`, it runs as it is written."""

    @functools.wraps(function)
    def run(*inputs: Any) -> Any:
        observer = _observer.get()
        if observer is None:
            return function(*inputs)
        with observed(None):  # A stage within a stage is a part of it.
            return observer(run, inputs)

    return cast(_Function, run)


@contextmanager
def observed(observer: Observer | None) -> Iterator[None]:
    """Hand each stage that this thread calls to an observer."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)
