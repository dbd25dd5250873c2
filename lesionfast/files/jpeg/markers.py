"""The segments of a JPEG file (ITU T.81, annex B)."""

from collections.abc import Iterator

#: Markers, by their second byte.
BASELINE_FRAME = 0xC0
EXTENDED_FRAME = 0xC1
PROGRESSIVE_FRAME = 0xC2
HUFFMAN_TABLES = 0xC4
END_OF_IMAGE = 0xD9
START_OF_SCAN = 0xDA
QUANTISATION_TABLES = 0xDB
RESTART_INTERVAL = 0xDD
JFIF = 0xE0
EXIF = 0xE1
ADOBE = 0xEE
COMMENT = 0xFE
#: The frames of every coding process. The markers left out are for tables, or reserved.
FRAMES = frozenset(range(0xC0, 0xD0)) - {HUFFMAN_TABLES, 0xC8, 0xCC}

START = b"\xff\xd8"
END = b"\xff\xd9"

#: A stuffed zero, a private marker, the restart markers and the start of an image.
_WITHOUT_LENGTH = frozenset({0x00, 0x01, *range(0xD0, 0xD9)})
#: Application data and comments. Adobe's segment is not among them: it names the colour space.
_TAGS = frozenset({*range(0xE0, 0xF0), COMMENT}) - {ADOBE}


def segments(data: bytes, offset: int = len(START)) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, and the start and stop of its payload, up to a scan or the end.

    Like libjpeg, it passes over stray bytes between segments. It stops early if the file does.
    """
    while 0 <= (offset := data.find(0xFF, offset)) < len(data) - 1:
        marker = data[offset + 1]
        if marker == END_OF_IMAGE:
            yield marker, offset + 2, offset + 2
            return
        if marker == 0xFF or marker in _WITHOUT_LENGTH:
            offset += 1
            continue
        start = offset + 4
        offset += 2 + max(int.from_bytes(data[offset + 2 : start]), 2)
        if offset > len(data):
            return
        yield marker, start, offset
        if marker == START_OF_SCAN:
            return


def segment(marker: int, payload: bytes) -> bytes:
    """A segment as a file holds it."""
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload


def picture_parts(data: bytes) -> list[memoryview]:
    """The parts of a file that decide its pixels, which a new comment or tag leaves as they are."""
    view = memoryview(data)
    parts: list[memoryview] = []
    for marker, start, stop in segments(data):
        if marker == START_OF_SCAN:
            end = data.rfind(END, stop)
            return [*parts, view[start : end if end >= 0 else len(data)]]
        if marker not in _TAGS:
            parts.append(view[start:stop])
    return [view]
