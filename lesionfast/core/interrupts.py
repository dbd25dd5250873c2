"""Ctrl-C, which Python may raise anywhere: also where it is printed and lost, or disguised."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

_SECONDS_TO_RETRY = 0.02


def run_interruptibly(program: Callable[[], object]) -> None:
    """Run a whole program, which Ctrl-C ends without a traceback. A second one ends it at once."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # As for a shell's background job.
        program()
        return
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        interrupted.set()
        # What breaks from here on breaks because of the interrupt.
        sys.unraisablehook = on_lost_error
        threading.excepthook = lambda _: None
        raise KeyboardInterrupt

    def on_lost_error(lost: Any) -> None:
        """A destructor, or one of LLVM's callbacks, cannot pass the interrupt on."""
        if issubclass(lost.exc_type, KeyboardInterrupt):
            signal.signal(signal.SIGINT, interrupt)
            retry = threading.Timer(_SECONDS_TO_RETRY, signal.raise_signal, [signal.SIGINT])
            retry.daemon = True
            retry.start()

    try:
        try:
            signal.signal(signal.SIGINT, interrupt)
            program()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own ending is not covered.
    except (KeyboardInterrupt, Exception):  # An extension module makes an ImportError of it.
        if not interrupted.is_set():
            raise
        sys.exit("\nAborted!")


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Put Ctrl-C off until the end. A process that is started meanwhile never receives one."""
    if os.name != "posix":
        yield
        return
    received = []
    handler = signal.getsignal(signal.SIGINT)
    is_ours = callable(handler) and threading.current_thread() is threading.main_thread()
    if is_ours:  # Another thread may take the signal, and Python would still raise it in this one.
        signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if is_ours:
            signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)
