"""Finding images by what a table calls them."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping

from lesionfast.files.names import folded, is_image_name

#: A file's name, and then its folders from the inside out.
_Parts = tuple[str, ...]


class Lookup:
    """Finds images by the end of their path, with or without its extension, in any letter case."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        """`sources` has the place of each image, by its name."""
        self._sources = sources
        self._by_ending = defaultdict[_Parts, list[str]](list)
        for image, source in sources.items():
            name, *folders = _parts(source)[: image.count("/") + 1]
            for spelling in {name, _without_extension(name)}:
                for depth in range(len(folders) + 1):
                    self._by_ending[spelling, *folders[:depth]].append(image)

    def matches(self, cell: str) -> dict[str, int]:
        """The images that a cell may mean, each with the number of folders that they share."""
        name, *folders = _parts(cell)
        if (name,) not in self._by_ending:
            name = _without_extension(name)
        for depth in range(len(folders), -1, -1):
            images = self._by_ending.get((name, *folders[:depth]), [])
            # The cell may have more folders than the image's name, but no others.
            images = [each for each in images if depth in (len(folders), each.count("/"))]
            if images:
                return {image: self._shared_folders(image, folders) for image in images}
        return {}

    def _shared_folders(self, image: str, folders: list[str]) -> int:
        if not folders:
            return 0
        return len(posixpath.commonprefix([folders, _parts(self._sources[image])[1:]]))


def _parts(path: str) -> list[str]:
    parts = folded(path).replace("::", "/").replace("\\", "/").split("/")
    return [part for part in reversed(parts) if part != "."] or [""]


def _without_extension(name: str) -> str:
    return posixpath.splitext(name)[0] if is_image_name(name) else name
