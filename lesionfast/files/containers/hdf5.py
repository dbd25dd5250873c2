"""HDF5 files with an encoded image under each key, as ISIC 2024 ships."""

import re
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from lesionfast.core.errors import FolderError, StorageError
from lesionfast.core.extras import require
from lesionfast.files import plain
from lesionfast.files.containers.base import Container, no_such_member
from lesionfast.files.signatures import format_of

_DIGITS = re.compile(r"\d+")
#: Keys that differ only in their numbers hold the same kind of thing. So many of them are opened.
_SAMPLE = 8
#: HDF5 caches each key's header, which takes many times its nominal size in memory.
_CACHE_BYTES = 1 << 20
#: A group's names are one entry of that cache, which must fit, or it is read again for every key.
_CACHE_BYTES_PER_NAME = 32
_MOST_DEPTH = 16


class Hdf5(Container):
    """An HDF5 file. An image is a string of fixed length, opaque bytes, or a row of uint8."""

    def __init__(self, name: str, version: str) -> None:
        super().__init__(name, version)
        self._h5py = require("h5py", "hdf5")
        # Given the name, HDF5 would keep the calling program from opening the file its own way.
        file = plain.open_file(name, "scattered")
        weakref.finalize(self, file.close)
        self._file = self._h5py.File(file, "r")
        weakref.finalize(self, self._file.close)  # Left open, it would call Python after its end.
        self._id = self._file.id
        self._limit_cache()

    def names(self, column: str | None) -> Iterable[str]:
        if not self._images:
            raise FolderError(
                f"{self.name} holds no encoded images, such as a JPEG file's bytes under each key; "
                "give arrays of pixels to lesionfast.segment_many"
            )
        return self._images

    def stamp(self, member: str) -> tuple[int, str]:
        if not (self._is_listed(member) or member in self._file):
            raise no_such_member()
        return 0, self.version

    def is_image(self, member: str) -> bool:
        return True

    def read(self, member: str) -> bytes:
        try:
            data = self._bytes_of(self._open(member))
        except (KeyError, RuntimeError) as error:
            if member not in self._file:
                raise no_such_member() from None
            raise OSError(f"this part of the HDF5 file is damaged: {error}") from error
        if data is None:
            raise OSError("this key holds no encoded image")
        return data

    def _is_listed(self, member: str) -> bool:
        return "_images" in vars(self) and member in self._images

    @cached_property
    def _images(self) -> dict[str, None]:
        """The keys of images. A damaged one counts if its series or its form is that of images."""
        try:
            series = list(self._series_in([""], _MOST_DEPTH))
        except (KeyError, RuntimeError) as error:
            raise FolderError(f"{self.name}: the HDF5 file is damaged ({error})") from error
        if not any(is_picture for _, is_picture in series):
            return {}
        taken = (keys for keys, is_picture in series if is_picture or len(keys) < _SAMPLE)
        return dict.fromkeys(key for keys in taken for key in keys)

    def _series_in(self, groups: list[str], depth: int) -> Iterator[tuple[list[str], bool]]:
        """Each series of keys that hold bytes, and whether those begin as pictures do."""
        series = defaultdict(list)
        for group in groups:
            for key in self._keys_in(group):
                series[_DIGITS.sub("0", key)].append(key)
        inner = []
        for keys in series.values():
            sample = [self._look_at(key) for key in keys[:: max(len(keys) // _SAMPLE, 1)]]
            if "group" in sample:
                inner += keys
            elif "picture" in sample or "bytes" in sample:
                yield keys, "picture" in sample
        if inner and depth:
            yield from self._series_in(inner, depth - 1)

    def _keys_in(self, group: str) -> list[str]:
        names: list[bytes] = []
        opened = self._open(group or "/")
        if isinstance(opened, self._h5py.h5g.GroupID):
            opened.links.iterate(names.append)  # Many times quicker than Group.keys.
        prefix = f"{group}/" if group else ""
        return [prefix + name.decode(errors="surrogateescape") for name in names]

    def _look_at(self, key: str) -> str | None:
        """What a key holds: "group", "picture", other "bytes", or None for all else."""
        try:
            opened = self._open(key)
            if isinstance(opened, self._h5py.h5g.GroupID):
                return "group"
            data = self._bytes_of(opened)
        except StorageError:
            raise
        except (KeyError, RuntimeError, OSError):
            return "bytes"  # It is damaged, and will fail by name.
        if data is None:
            return None
        return "picture" if format_of(data) else "bytes"

    def _open(self, key: str) -> Any:
        return self._h5py.h5o.open(self._id, key.encode(errors="surrogateescape"))

    def _bytes_of(self, dataset: Any) -> bytes | None:
        """None unless it holds one run of bytes. h5py's Dataset would take three times as long."""
        h5py = self._h5py
        if not isinstance(dataset, h5py.h5d.DatasetID):
            return None
        kind = dataset.get_type()
        count = dataset.get_space().get_simple_extent_npoints()
        if isinstance(kind, h5py.h5t.TypeVlenID):
            is_bytes = count == 1 and kind.get_super().get_size() == 1
            return self._variable_bytes_of(dataset) if is_bytes else None
        if isinstance(kind, h5py.h5t.TypeStringID):
            is_bytes = count == 1 and not kind.is_variable_str()
        elif isinstance(kind, h5py.h5t.TypeOpaqueID):
            is_bytes = count == 1
        else:
            is_numbers = isinstance(kind, h5py.h5t.TypeIntegerID)
            is_bytes = is_numbers and kind.get_size() == 1 and dataset.rank == 1
        if not is_bytes:
            return None
        size = count * kind.get_size()
        plain.check_file_size(size)
        data = np.empty(size, np.uint8)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, data, kind)
        return data.tobytes()

    def _variable_bytes_of(self, dataset: Any) -> bytes:
        value = self._h5py.Dataset(dataset)[(0,) * dataset.rank]
        return bytes(value.tobytes())

    def _limit_cache(self) -> None:
        config = self._id.get_mdc_config()
        config.set_initial_size = True
        size = _CACHE_BYTES + _CACHE_BYTES_PER_NAME * len(self._file)
        config.initial_size = config.min_size = config.max_size = min(size, config.max_size)
        self._id.set_mdc_config(config)
