"""The one loop that spreads work over images, on threads or on any executor."""

import contextlib
import itertools
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from lesionfast.core.checks import check_range

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")

_JOBS_PER_WORKER = 4
#: Threads beyond this many mostly wait for the interpreter's lock, and slow the others down.
MOST_USEFUL_THREADS = 4


def count_workers(workers: int | None) -> int:
    """By default, the CPUs that this process's affinity and its container's quota allow."""
    if workers is None:
        import joblib

        return int(joblib.cpu_count())
    check_range("workers", workers, 1, 1024, whole=True)
    return workers


def spread(
    work: Callable[[_Job], _Outcome],
    jobs: Iterable[_Job],
    executor: Executor,
    workers: int,
    *,
    in_order: bool,
) -> Generator[tuple[_Job, Future[_Outcome]], None, None]:
    """Yield each job with its future, and never take more than a few per worker ahead."""
    pending, waiting = dict[Future[_Outcome], _Job](), iter(jobs)
    ready = queue.SimpleQueue[Future[_Outcome]]()
    try:
        while True:
            for job in itertools.islice(waiting, _JOBS_PER_WORKER * workers - len(pending)):
                pending[future := executor.submit(work, job)] = job
                ready.put(future) if in_order else future.add_done_callback(ready.put)
            if not pending:
                return
            yield pending.pop(future := ready.get()), future
    finally:
        for future in pending:
            future.cancel()


def map_in_order(
    work: Callable[[_Job], _Outcome], jobs: Iterable[_Job], workers: int | None = None
) -> Iterator[_Outcome]:
    """Like `map`, on threads."""

    def on_threads(count: int) -> Iterator[_Outcome]:
        with (
            ThreadPoolExecutor(count) as threads,
            contextlib.closing(spread(work, jobs, threads, count, in_order=True)) as futures,
        ):
            yield from (future.result() for _, future in futures)

    count = (
        min(count_workers(None), MOST_USEFUL_THREADS) if workers is None else count_workers(workers)
    )
    return map(work, jobs) if count == 1 else on_threads(count)
