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
#: A call to a worker costs as much as a small image, so each gets about this much to do.
_SECONDS_PER_CALL = 0.02
_MOST_JOBS_PER_CALL = 32
#: All files of a call are in memory at once, so it takes no more once it has this much.
_BYTES_PER_CALL = 2 << 20
#: Each worker gets at least so many calls, so that all finish at about the same time.
_LEAST_CALLS = 16
#: Tasks are queued for at least so many, since workers may still be joining.
_LEAST_DASK_THREADS = 16


class _Crew(NamedTuple):
    executor: Executor
    workers: int
    most_jobs_per_call: int = 1
    #: Held while computing, so that further threads only read and write.
    cpu: AbstractContextManager[Any] | None = None


class _Pace:
    """How many jobs go into a call, from the time that the last one took."""

    def __init__(self, most: int) -> None:
        self._jobs_per_call = 1
        self._most = most

    def calls(self, jobs: Iterator[Job]) -> Iterator[list[Job]]:
        call: list[Job] = []
        size = 0
        for job in jobs:
            call.append(job)
            size += job.photo.stamp.size if job.photo.stamp else 0
            if len(call) >= self._jobs_per_call or size >= _BYTES_PER_CALL:
                yield call
                call, size = [], 0
        if call:
            yield call

    def note(self, jobs: int, seconds: float) -> None:
        fitting = int(_SECONDS_PER_CALL * jobs / seconds) if seconds else self._most
        self._jobs_per_call = max(min(fitting, self._most), 1)


def execute(
    work: Work,
    jobs: list[Job],
    stage: Callable[[list[Job]], Iterator[Job]],
    workers: int | None,
    executor: Any,
) -> Generator[Record, None, None]:
    """The jobs' records, as they finish. The stage empties the list."""
    if not jobs:
        return
    jobs[:] = storage.in_reading_order(jobs, lambda job: job.photo.source)
    waiting = map(with_reader, stage(jobs))
    if executor is None and _is_local(work, jobs) and _count(jobs, workers) == 1:
        yield from _on_this_thread(work, waiting)
        return
    with contextlib.ExitStack() as stack:
        crew = _hire(work, jobs, workers, executor, stack)
        pace = _Pace(min(crew.most_jobs_per_call, len(jobs) // (_LEAST_CALLS * crew.workers)))
        calls = pace.calls(waiting)
        futures = spread(
            partial(_each, work, crew.cpu), calls, crew.executor, crew.workers, in_order=False
        )
        for done, future in stack.enter_context(contextlib.closing(futures)):
            try:
                records, seconds = future.result()
                pace.note(len(records), seconds)
                yield from records
            except (BrokenExecutor, CancelledError) as error:
                raise FolderError(
                    f"the workers were lost ({error!r}); run again to go on"
                ) from error
            except OSError:
                raise
            except Exception as error:  # Dask gives up on an image that keeps killing its workers.
                yield from (failure(job.photo, error) for job in done)


def take_each(jobs: list[Job]) -> Iterator[Job]:
    """The jobs in order. Each leaves the list, so that its record can have its memory."""
    jobs.reverse()
    while jobs:
        yield jobs.pop()


def read_ahead(jobs: list[Job]) -> Iterator[Job]:
    """Jobs are handed out a few ahead, which gives the disk time to fetch each one."""
    for job in take_each(jobs):
        storage.read_ahead(job.photo.source)
        yield job


def with_reader(job: Job) -> Job:
    """Only this process lists a container, or unpacks one that must be read in order."""
    reader = job.reader or storage.portable_reader(job.photo.source)
    return job._replace(reader=reader) if reader else job


def _on_this_thread(work: Work, jobs: Iterator[Job]) -> Iterator[Record]:
    """Each call's jobs are taken one call early, which has the disk fetch them meanwhile."""
    pace = _Pace(_MOST_JOBS_PER_CALL)
    for call, _ in itertools.pairwise(itertools.chain(pace.calls(jobs), [[]])):
        began = time.perf_counter()
        yield from work.do_all(call)
        pace.note(len(call), time.perf_counter() - began)


def _each(
    work: Work, cpu: AbstractContextManager[Any] | None, jobs: list[Job]
) -> tuple[list[Record], float]:
    began = time.perf_counter()
    return list(work.do_all(jobs, cpu)), time.perf_counter() - began


def _count(jobs: list[Job], wanted: int | None) -> int:
    return 1 if len(jobs) == 1 else count_workers(wanted)  # Counting takes longer than an image.


def _is_local(work: Work, jobs: list[Job]) -> bool:
    """Remote storage keeps even one worker waiting, and may live in this process's memory."""
    return not (work.folder.is_remote or storage.is_url(jobs[0].photo.source))


def _hire(
    work: Work, jobs: list[Job], wanted: int | None, given: Any, stack: contextlib.ExitStack
) -> _Crew:
    if isinstance(given, Executor):
        return _Crew(given, count_workers(wanted))
    if client := given:
        from lesionfast.batch.cluster import on_fit_workers

        executor = stack.enter_context(on_fit_workers(client, work, jobs))
        return _Crew(executor, wanted or max(sum(client.nthreads().values()), _LEAST_DASK_THREADS))
    workers = _count(jobs, wanted)
    pays = isinstance(work, Segmenting) and len(jobs) * (workers - 1) >= _REPAYING_IMAGES
    if _is_local(work, jobs) and pays and (pool := _processes(workers)):
        return _Crew(stack.enter_context(pool), workers, _MOST_JOBS_PER_CALL)
    cpu = threading.Semaphore(wanted or min(workers, MOST_USEFUL_THREADS))
    threads = stack.enter_context(ThreadPoolExecutor(2 * workers))
    return _Crew(threads, workers, _MOST_JOBS_PER_CALL, cpu)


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
