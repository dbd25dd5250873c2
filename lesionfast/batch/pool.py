"""The one loop that spreads work over images."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lesionfast.errors import ParameterError

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")

MAX_WORKERS = 1024


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(
    work: Callable[[_Job], _Outcome], jobs: Iterable[_Job], workers: int | None = None
) -> Iterator[_Outcome]:
    """Like `map`, on threads, and never more than a few jobs per worker ahead of the caller."""
    workers = usable_cpus() if workers is None else workers
    if not isinstance(workers, int) or not 1 <= workers <= MAX_WORKERS:
        raise ParameterError(f"workers must be from 1 to {MAX_WORKERS}, not {workers!r}")
    return map(work, jobs) if workers == 1 else _on_threads(work, jobs, workers)


def _on_threads(
    work: Callable[[_Job], _Outcome], jobs: Iterable[_Job], workers: int
) -> Iterator[_Outcome]:
    pool, pending = ThreadPoolExecutor(workers), deque[Future[_Outcome]]()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) >= 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
