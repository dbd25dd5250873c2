"""The images of a run as the page lists them: their numbers, order, filters and short names."""

import functools
import re
from collections import Counter
from typing import Any, NamedTuple, Self

import xxhash

from lesionfast.batch.journal import REMOVED

#: As a filter, it matches every image that has a flag.
ANY_FLAG = "any"
#: JavaScript's numbers hold no more.
_ID_BITS = 53
_LONGEST_WHOLE_NAME = 24
_NAMES_SAMPLED = 1000
_WORD = re.compile(r"[^\W\d_]+|\d+")


class Entry(NamedTuple):
    """What the queue knows of an image. The confidence and flags are the computed mask's."""

    id: int
    image: str
    source: str
    size: int | None
    content: str | None
    confidence: float | None
    flags: str
    status: str

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """From a line of a journal."""
        computed = stored.get("computed") or stored
        status = stored.get("review") or "open"
        if stored["status"] == "failed":
            status = "failed"
        elif stored.get("origin") == "corrected" and status != "rejected":
            status = "corrected"
        return cls(
            id_of(stored["image"]),
            stored["image"],
            stored["source"],
            stored.get("stamp", [None])[0],
            stored.get("content"),
            computed.get("confidence"),
            computed.get("flags") or "",
            status,
        )


class Filters(NamedTuple):
    """Empty text matches all. The order is "name", or else least confident first."""

    status: str = ""
    flag: str = ""
    #: Words that a name must all hold, in either case.
    search: str = ""
    order: str = ""


class Queue:
    """The latest entry of each image, by its number."""

    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.counts: Counter[str] = Counter()

    def note(self, stored: dict[str, Any]) -> None:
        """Take in a line of a journal."""
        before = self.entries.pop(id_of(stored["image"]), None)
        if before:
            self.counts[before.status] -= 1
        if stored["status"] != REMOVED:
            entry = Entry.of(stored)
            self.entries[entry.id] = entry
            self.counts[entry.status] += 1

    def matching(self, filters: Filters) -> list[Entry]:
        """The entries that pass, in order. Those without a confidence come last."""
        entries = list(self.entries.values())
        if filters.status:
            entries = [each for each in entries if each.status == filters.status]
        if filters.flag == ANY_FLAG:
            entries = [each for each in entries if each.flags]
        elif filters.flag:
            entries = [each for each in entries if filters.flag in each.flags.split()]
        for word in filters.search.casefold().split():
            entries = [each for each in entries if word in each.image.casefold()]
        if filters.order == "name":
            return sorted(entries, key=lambda each: _name_order(each.image))
        return sorted(
            entries, key=lambda each: (each.confidence is None, each.confidence, each.image)
        )

    def flags(self) -> list[str]:
        """All that occur."""
        combinations = {entry.flags for entry in self.entries.values()}
        return sorted(set(" ".join(combinations).split()))

    def label(self, name: str) -> str:
        """A name in which, if it is long, "…" stands for the words that most names share."""
        words = _WORD.finditer(name)
        telling = [(at, word) for at, word in enumerate(words) if word[0] not in self._shared_words]
        if len(name) <= _LONGEST_WHOLE_NAME or not telling:
            return name
        label = ""
        next_at = end = 0
        for at, word in telling:
            label += name[end : word.end()] if at == next_at else f"…{word[0]}"
            next_at = at + 1
            end = word.end()
        return f"{label}…" if end < len(name) else label

    @functools.cached_property
    def _shared_words(self) -> set[str]:
        names = [entry.image for entry in self.entries.values()]
        sample = names[:: len(names) // _NAMES_SAMPLED + 1]
        counts = Counter(word for name in sample for word in set(_WORD.findall(name)))
        # A number that most names hold somewhere, such as 1, may still be what tells two apart.
        return {
            word
            for word, count in counts.items()
            if 2 * count > len(sample) and (len(word) > 2 or not word.isdigit())
        }


def id_of(image: str) -> int:
    """An image's number. It depends on the name alone, so it holds when the server restarts."""
    return xxhash.xxh3_64_intdigest(image.encode(errors="surrogatepass")) >> 64 - _ID_BITS


@functools.cache
def _name_order(name: str) -> tuple[str, str]:
    """In either case, and with 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
