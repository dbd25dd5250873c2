"""Where the work on images runs."""

import contextlib
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor

#: Threads beyond this many mostly wait for the interpreter's lock, and slow the others down.
MOST_USEFUL_THREADS = 4
_REPAYING_IMAGES = 1500


def processes_pay(images: int, workers: int) -> bool:
    """Each takes about a second to start, which it repays the sooner the more there are."""
    return (
        images * (workers - 1) >= _REPAYING_IMAGES and not multiprocessing.current_process().daemon
    )


@contextlib.contextmanager
def processes(workers: int) -> Iterator[Executor]:
    """Loky's do not run the caller's script again, as the standard library's would."""
    from joblib.externals import loky

    one_thread = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    with loky.ProcessPoolExecutor(
        workers, initializer=_follow, initargs=[os.getpid()], env=one_thread
    ) as pool:
        yield pool


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""
    import signal

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
