"""Members that can only be reached by reading those before them."""

import threading
from collections.abc import Callable, Generator
from typing import IO

from lesionfast.core.errors import StorageError

#: Once reading out of order has cost this many passes, unpacking to a disk is cheaper.
_MOST_PASSES = 3
#: Threads ask for members a little out of order, so a few that were passed over are kept.
_MOST_OVERTAKEN = 16


class Stream:
    """Gives members by number: in order with little memory, and in any order in linear time.

    Parameters
    ----------
    count : int
        The number of members.
    restart : callable
        From a member's number to the nearest, at or before it, at which reading can begin.
    read_from : callable
        From such a number to the members from there on, at least up to the next such number.
    """

    def __init__(
        self,
        count: int,
        restart: Callable[[int], int],
        read_from: Callable[[int], Generator[bytes, None, None]],
    ) -> None:
        self._count = count
        self._restart = restart
        self._read_from = read_from
        self._lock = threading.Lock()
        self._members: Generator[bytes, None, None] | None = None
        self._next = 0
        self._passed = 0
        self._overtaken: dict[int, bytes] = {}
        #: By restart point, the first member that cannot be reached from it, and why.
        self._damage: dict[int, tuple[int, str]] = {}
        self._spool: IO[bytes] | None = None
        #: The offset and the size of each member in the spool.
        self._spooled: dict[int, tuple[int, int]] = {}

    def read(self, number: int) -> bytes:
        """One member. Raises an OSError if damage lies on the way to it."""
        with self._lock:
            if number in self._overtaken:
                return self._overtaken.pop(number)
            if self._spool and number in self._spooled:
                offset, size = self._spooled[number]
                self._spool.seek(offset)
                return self._spool.read(size)
            start = self._restart(number)
            first_lost, cause = self._damage.get(start, (self._count, ""))
            if number < first_lost:
                try:
                    return self._advance(start, number)
                except StorageError:
                    raise
                except Exception as error:  # Each library has errors of its own.
                    cause = " ".join(str(error).split()) or "it ends early"
                    self._damage[start] = self._next, cause
            raise OSError(f"this part of the container is damaged: {cause}")

    def _advance(self, start: int, number: int) -> bytes:
        members = self._members
        self._members = None  # Unless all goes well, the next call begins afresh.
        if members is None or not start < self._next <= number:
            members = self._read_from(start)
            self._next = start
        while True:
            data = next(members)
            self._keep(self._next, data)
            self._next += 1
            if self._next > number:
                break
            self._passed += 1
            self._overtaken[self._next - 1] = data
            if len(self._overtaken) > _MOST_OVERTAKEN:
                del self._overtaken[next(iter(self._overtaken))]
        if self._next < self._count:
            self._members = members
        return data

    def _keep(self, number: int, data: bytes) -> None:
        if self._passed <= _MOST_PASSES * self._count or number in self._spooled:
            return
        if self._spool is None:
            import tempfile

            self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the stream
        offset = self._spool.seek(0, 2)
        self._spool.write(data)
        self._spooled[number] = offset, len(data)
