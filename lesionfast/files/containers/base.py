"""What every kind of container offers."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

#: In place of a column's title: all those that hold images.
EVERY_COLUMN = "*"


class Container(ABC):
    """An open container. Several threads may read it at once.

    A member that it lacks is a FileNotFoundError, and one that is damaged an OSError.
    """

    def __init__(self, name: str, version: str) -> None:
        self.name = name
        #: It changes whenever the container does.
        self.version = version

    @abstractmethod
    def names(self, column: str | None) -> Iterable[str]:
        """The members. Only a table has columns to choose among."""

    @abstractmethod
    def stamp(self, member: str) -> tuple[int, str]:
        """A member's size, or zero if that is not known, and what changes whenever it does."""

    @abstractmethod
    def read(self, member: str) -> bytes:
        """All of a member."""

    def read_start(self, member: str, count: int) -> bytes:
        """A member's first bytes."""
        return self.read(member)[:count]

    def is_image(self, member: str) -> bool:
        """Whether a member counts as an image, whatever its name and its bytes."""
        return False

    def row(self, member: str) -> int | None:
        """The row that a member is in, if this is a table."""
        return None

    def position(self, member: str) -> int:
        """Members are quickest to read in the order of this number."""
        return 0

    def portable_reader(self, member: str) -> Callable[[], bytes] | None:
        """A picklable call that spares another process from listing or unpacking the container."""
        return None


def no_such_member() -> FileNotFoundError:
    """The error for a member that a container lacks."""
    return FileNotFoundError(errno.ENOENT, "the container has no such member")
