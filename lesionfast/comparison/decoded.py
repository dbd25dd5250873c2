"""Photographs and truth that every method of a comparison needs, decoded once if they fit."""

from lesionfast.core.photo import Photo
from lesionfast.core.types import Mask
from lesionfast.files.images import open_encoded
from lesionfast.files.masks import read_mask

#: At three bytes for a photograph's pixel and one for its truth's, this is 200 MB.
_MOST_PIXELS = 50_000_000


class Decoded:
    """Keeps the first that come. Each method goes through all, so the latest would never recur."""

    def __init__(self) -> None:
        self._photos: dict[str, Photo] = {}
        self._truths: dict[str, Mask] = {}
        self._pixels = 0

    def photo(self, source: str, data: bytes) -> Photo:
        """In full and in memory, so that all methods see the same pixels and none pays for them."""
        if source in self._photos:
            return self._photos[source]
        photo = open_encoded(data, source).in_memory()
        pixels = photo.shape[0] * photo.shape[1]
        if self._pixels + pixels <= _MOST_PIXELS:
            self._pixels += pixels
            self._photos[source] = photo
        return photo

    def truth(self, source: str, file: str) -> Mask:
        """The mask in a file, which is the truth of the photograph from `source`."""
        if source in self._truths:
            return self._truths[source]
        mask = read_mask(file).mask
        if source in self._photos:
            self._truths[source] = mask
        return mask
