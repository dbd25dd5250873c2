"""Tar archives, such as the shards of a WebDataset."""

import functools
from collections.abc import Callable, Generator, Iterable

from lesionfast.files import plain
from lesionfast.files.containers.base import Container, no_such_member
from lesionfast.files.containers.stream import Stream
from lesionfast.files.containers.tar_index import TarIndex, unpacked


class Tar(Container):
    """A tar archive. A compressed one can only be read from its start."""

    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._index = index = _index_of(name, version)
        self._stream = None
        if index.is_compressed:
            members = functools.partial(_members, name, index)
            self._stream = Stream(len(index.offsets), lambda _: 0, members)

    def names(self, column: str | None) -> Iterable[str]:
        return self._index.numbers

    def stamp(self, member: str) -> tuple[int, str]:
        # A member's own time is often fixed, to make the archive reproducible.
        return 0 if self.is_image(member) else self._index.sizes[self._number(member)], self.version

    def is_image(self, member: str) -> bool:
        """A damaged header may have been an image's, so it counts as one, and fails."""
        return self._index.numbers.get(member, 0) is None

    def position(self, member: str) -> int:
        return self._index.numbers.get(member) or 0

    def read(self, member: str) -> bytes:
        return self.portable_reader(member)()

    def read_start(self, member: str, count: int) -> bytes:
        if self._stream:
            return super().read_start(member, count)
        number = self._number(member)
        offset = self._index.offsets[number]
        return plain.read_range(self.name, offset, offset + min(count, self._index.sizes[number]))

    def portable_reader(self, member: str) -> Callable[[], bytes]:
        number = self._number(member)
        offset, size = self._index.offsets[number], self._index.sizes[number]
        plain.check_file_size(size)
        if self._stream:
            return functools.partial(bytes, self._stream.read(number))
        return functools.partial(plain.read_range, self.name, offset, offset + size)

    def _number(self, member: str) -> int:
        if member not in self._index.numbers:
            raise no_such_member()
        number = self._index.numbers[member]
        if number is None:
            raise OSError("the tar archive is damaged here, and a member's name is lost")
        return number


@functools.lru_cache(maxsize=1024)
def _index_of(name: str, _version: str) -> TarIndex:
    """Listing may take a pass over the whole archive, and a run goes back to each of its shards."""
    return TarIndex(name)


def _members(name: str, index: TarIndex, _first: int) -> Generator[bytes, None, None]:
    with plain.open_file(name) as raw, unpacked(raw) as file:
        for offset, size in zip(index.offsets, index.sizes, strict=True):
            file.seek(offset)
            yield file.read(size) if size <= plain.MAX_FILE_BYTES else b""
