"""Where a run's work is done: on threads, on processes, or on the caller's executor."""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from lesionfast.batch.pool import MOST_USEFUL_THREADS, count_workers, spread
from lesionfast.batch.records import Record
from lesionfast.batch.work import Job, Segmenting, Work, failure
from lesionfast.core.errors import FolderError
from lesionfast.core.interrupts import interrupts_held
from lesionfast.files import storage

#: Processes take about a second to start, which they repay the sooner the more there are.
_REPAYING_IMAGES = 1500
_JOBS_PER_MESSAGE = 4
#: Tasks are queued for at least so many, since workers may still be joining.
_LEAST_DASK_THREADS = 16


class _Crew(NamedTuple):
    executor: Executor
    workers: int
    jobs_per_call: int = 1
    #: Held while computing, so that further threads only read and write.
    cpu: AbstractContextManager[Any] | None = None


def execute(
    work: Work,
    jobs: list[Job],
    stage: Callable[[list[Job]], Iterator[Job]],
    workers: int | None,
    executor: Any,
) -> Generator[Record, None, None]:
    """The jobs' records, as they finish."""
    if not jobs:
        return
    with contextlib.ExitStack() as stack:
        crew = _hire(work, jobs, workers, executor, stack)
        ordered = list(storage.in_reading_order(jobs, lambda job: job.photo.source))
        waiting = map(_with_reader, stage(ordered))
        calls = iter(lambda: list(itertools.islice(waiting, crew.jobs_per_call)), [])
        futures = spread(
            partial(_each, work, crew.cpu), calls, crew.executor, crew.workers, in_order=False
        )
        for done, future in stack.enter_context(contextlib.closing(futures)):
            try:
                yield from future.result()
            except (BrokenExecutor, CancelledError) as error:
                raise FolderError(
                    f"the workers were lost ({error!r}); run again to go on"
                ) from error
            except OSError:
                raise
            except Exception as error:  # Dask gives up on an image that keeps killing its workers.
                yield from (failure(job.photo, error) for job in done)


def read_ahead(jobs: list[Job]) -> Iterator[Job]:
    """Jobs are handed out a few ahead, which gives the disk time to fetch each one."""
    for job in jobs:
        storage.read_ahead(job.photo.source)
        yield job


def _with_reader(job: Job) -> Job:
    """Only this process lists a container, or unpacks one that must be read in order."""
    reader = storage.portable_reader(job.photo.source)
    return job._replace(reader=reader) if reader else job


def _each(work: Work, cpu: AbstractContextManager[Any] | None, jobs: list[Job]) -> list[Record]:
    return [work(job, cpu) for job in jobs]


def _hire(
    work: Work, jobs: list[Job], wanted: int | None, given: Any, stack: contextlib.ExitStack
) -> _Crew:
    if isinstance(given, Executor):
        return _Crew(given, count_workers(wanted))
    if client := given:
        from lesionfast.batch.cluster import on_fit_workers

        executor = stack.enter_context(on_fit_workers(client, work, jobs))
        return _Crew(executor, wanted or max(sum(client.nthreads().values()), _LEAST_DASK_THREADS))
    workers = 1 if len(jobs) == 1 else count_workers(wanted)  # Counting takes longer than an image.
    # Remote storage keeps even threads waiting, and may live in this process's memory.
    is_local = not any(map(storage.is_url, (work.folder.root, jobs[0].photo.source)))
    pays = isinstance(work, Segmenting) and len(jobs) * (workers - 1) >= _REPAYING_IMAGES
    if is_local and pays and (pool := _processes(workers)):
        return _Crew(stack.enter_context(pool), workers, _JOBS_PER_MESSAGE)
    cpu = threading.Semaphore(wanted or min(workers, MOST_USEFUL_THREADS))
    return _Crew(stack.enter_context(ThreadPoolExecutor(2 * workers)), workers, 1, cpu)


def _processes(workers: int) -> Executor | None:
    """Loky's do not run the caller's script again, as the standard library's would."""
    import multiprocessing
    from multiprocessing import resource_tracker

    from joblib.externals import loky

    if multiprocessing.current_process().daemon:
        return None
    one_thread = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    try:
        pool: Executor = loky.ProcessPoolExecutor(
            workers, initializer=_follow, initargs=[os.getpid()], env=one_thread
        )
        if os.name == "posix":
            resource_tracker.ensure_running()  # Starting it would let Ctrl-C through again.
        # Ctrl-C goes to the workers too, which would print a traceback while they are starting.
        with interrupts_held():
            pool.submit(int)
    except (OSError, NotImplementedError):  # Some containers have no semaphores.
        return None
    return pool


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C and all talk to its parent, and does not outlive it."""
    import logging
    import signal
    import warnings

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("lesionfast").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="PIL")
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
