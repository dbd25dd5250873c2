"""Holding very many similar records in little memory."""

import marshal
import zlib
from typing import Any

#: Raw deflate with a window of 1 kB and the least tables, which is quick to set up.
_WINDOW_BITS = -10
_MEMORY_LEVEL = 2


class Packer:
    """Compresses each value against the first, with which it shares its folders and most digits."""

    def __init__(self) -> None:
        self._first = b""

    def pack(self, value: Any) -> bytes:
        data = marshal.dumps(value)
        self._first = self._first or data
        deflate = zlib.compressobj(1, wbits=_WINDOW_BITS, memLevel=_MEMORY_LEVEL, zdict=self._first)
        return deflate.compress(data) + deflate.flush()

    def unpack(self, packed: bytes) -> Any:
        return marshal.loads(zlib.decompressobj(_WINDOW_BITS, self._first).decompress(packed))
