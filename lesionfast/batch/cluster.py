"""A Dask cluster, of whose workers only those that are fit get any of a run's work.

Each task asks for a Dask resource that is named after the run, and a worker is given that resource
once it has passed a check. So workers may come and go, and tasks wait for them.
"""

import contextlib
import logging
import pickle
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any

import lesionfast
from lesionfast.batch.work import Job, Segmenting, Work, has_settings
from lesionfast.core.errors import FolderError, LesionfastError
from lesionfast.files import containers, storage

_SECONDS_BETWEEN_LOOKS = 1
#: More of the resource than any worker has threads.
_PLENTY = 1 << 20
_log = logging.getLogger("lesionfast")


@contextlib.contextmanager
def on_fit_workers(client: Any, work: Work, jobs: list[Job]) -> Iterator[Executor]:
    """An executor on a Dask client's workers, less those that are named as unfit.

    Raises
    ------
    FolderError
        If the cluster has workers, and none is fit.
    """
    roster = _Roster(client, partial(_fault_of_worker, work, _sample_of_inputs(jobs)))
    roster.update()
    if roster.faults and not roster.has_fit_worker:
        address, fault = next(iter(roster.faults.items()))
        raise FolderError(f"no worker of the cluster can do this run: {address} {fault}")
    roster.report_waiting()
    finished = threading.Event()
    threading.Thread(target=roster.follow, args=[finished], daemon=True).start()
    try:
        yield client.get_executor(pure=False, resources={roster.resource: 1})
    finally:
        finished.set()


class _Roster:
    """The cluster's workers, and what is wrong with each."""

    def __init__(self, client: Any, check: Callable[[], str | None]) -> None:
        self.resource = f"lesionfast-{uuid.uuid4().hex}"
        #: By address. None for a worker that is fit.
        self.faults: dict[str, str | None] = {}
        self._client = client
        self._admit = _admission(check, self.resource)
        self._is_waiting = False

    @property
    def has_fit_worker(self) -> bool:
        return None in self.faults.values()

    def update(self) -> None:
        """Check the workers that have joined, and forget those that have left."""
        present = self._client.nthreads()
        self.faults = {address: self.faults[address] for address in self.faults.keys() & present}
        new = [address for address in present if address not in self.faults]
        answers = self._client.run(self._admit, workers=new, on_error="return") if new else {}
        for address, answer in answers.items():
            if isinstance(answer, OSError):  # It could not be reached, so it is asked again.
                continue
            fault = f"failed its check ({answer!r})" if isinstance(answer, Exception) else answer
            self.faults[address] = fault
            if fault:
                _log.warning("The worker %s gets no work: it %s", address, fault)

    def report_waiting(self) -> None:
        """Say so, each time that the run is left without a worker."""
        if not (self.has_fit_worker or self._is_waiting):
            _log.warning("Waiting for a worker to join %s", self._client.scheduler.address)
        self._is_waiting = not self.has_fit_worker

    def follow(self, finished: threading.Event) -> None:
        """Keep up with the cluster until the run has finished."""
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            # If the scheduler is gone, the run's own tasks will say so.
            with contextlib.suppress(Exception):
                self.update()
                self.report_waiting()


def _admission(check: Callable[[], str | None], resource: str) -> Callable[..., Any]:
    """What a new worker runs. Being a closure, it is sent whole, so it runs under any version."""
    version = lesionfast.__version__
    pickled_check = pickle.dumps(check)
    plenty = _PLENTY

    def fault() -> str | None:
        try:
            from lesionfast import __version__ as its_version
        except ImportError:
            return "has no lesionfast installed"
        if its_version != version:
            return f"has version {its_version} of lesionfast, not {version}"
        try:
            its_check: Callable[[], str | None] = pickle.loads(pickled_check)
        except (ImportError, AttributeError) as error:
            return f"has another version of lesionfast's code ({error})"
        return its_check()

    async def admit(dask_worker: Any) -> str | None:
        import asyncio

        from distributed.core import Status

        found = await asyncio.to_thread(fault)
        if found is not None:
            return found
        await dask_worker.set_resources(**{resource: plenty})
        if dask_worker.status == Status.running:
            # The scheduler looks at waiting tasks again only when a worker joins or resumes.
            dask_worker.status = Status.paused
            dask_worker.status = Status.running
        return None

    return admit


def _sample_of_inputs(jobs: list[Job]) -> dict[str, int]:
    """The sizes of the first and the last input, and of their containers in place of members."""
    sources = [job.photo.source for job in jobs if job.photo.stamp]
    files = {containers.split(source)[0] for source in sources[:1] + sources[-1:]}
    return {name: stamp.size for name in sorted(files) if (stamp := storage.stamp(name))}


def _fault_of_worker(work: Work, inputs: dict[str, int]) -> str | None:
    """On a worker: why it cannot do this work, in words that follow its address."""
    containers.forget()  # A worker outlives runs, and a container may have been replaced since.
    try:
        for name, size in inputs.items():
            stamp = storage.stamp(name)
            if stamp is None or stamp.size != size:
                return f"cannot see the input {name}"
        if not work.folder.is_run:
            return f"cannot see the output folder {work.folder.root}"
        if (
            isinstance(work, Segmenting)
            and work.method
            and not has_settings(work.method, work.settings)
        ):
            return "has other weights under the same name"
    except (LesionfastError, OSError) as error:
        return f"cannot see the files: {error}"
    return None
