"""What a JPEG's segments say about its frame and its scans."""

import functools
import io
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from lesionfast.core.errors import ImageError
from lesionfast.core.photo import check_size
from lesionfast.core.types import Box, Shape
from lesionfast.files.jpeg import markers

#: The side of a block, in samples.
BLOCK = 8
_COUNTS = 16
_MOST_SYMBOLS = 256
_MOST_SAMPLING = 4
_MOST_COMPONENTS = 4
#: In a Huffman table's number, the bit that marks it as one for AC coefficients.
_AC = 0x10


def damaged(cause: str) -> ImageError:
    """The error for a file that is not as its encoder wrote it."""
    return ImageError(f"the JPEG is damaged: {cause}")


def truncated() -> ImageError:
    """The error for a file whose end is missing."""
    return damaged("it is truncated, or its end is overwritten")


class Component(NamedTuple):
    """One of a frame's planes, such as luminance."""

    identifier: int
    #: Its blocks in each minimum coded unit (MCU).
    across: int
    down: int
    quantisation_table: int


class Frame(NamedTuple):
    """A picture's size and planes."""

    #: The marker, which names the coding process.
    process: int
    shape: Shape
    components: tuple[Component, ...]
    #: The pixels down and across each MCU.
    mcu_shape: Shape
    #: The MCUs down and across the picture.
    grid: Shape

    def mcus_over(self, pixels: Box) -> Box:
        """The least box of MCUs that covers a box of pixels, as far as that is in the picture."""
        top, left, bottom, right = pixels
        height, width = self.mcu_shape
        return (
            max(top // height, 0),
            max(left // width, 0),
            min(-(-bottom // height), self.grid[0]),
            min(-(-right // width), self.grid[1]),
        )

    def pixels_of(self, mcus: Box) -> Box:
        """The pixels of the picture that a box of MCUs covers."""
        top, left, bottom, right = mcus
        height, width = self.mcu_shape
        return (
            top * height,
            left * width,
            min(bottom * height, self.shape[0]),
            min(right * width, self.shape[1]),
        )


class Scan(NamedTuple):
    """A pass over some of a frame's components."""

    #: Their places in the frame.
    components: tuple[int, ...]
    #: For each, its DC and its AC Huffman table: 16 counts of codes by length, then the symbols.
    huffman_tables: tuple[tuple[bytes, bytes], ...]
    #: In a progressive file: the first and last coefficient, and the lowest bit before and after.
    first: int
    last: int
    bit_before: int
    bit_after: int


@dataclass
class Header:
    """The tables and tags that hold for the next scan. `read_to_scan` brings it up to date."""

    data: bytes
    frame: Frame | None = None
    exif: bytes = b""
    #: The MCUs between restart markers, or 0.
    restart_interval: int = 0
    #: By number: a byte that gives the precision and that number, then 64 values in zigzag order.
    quantisation_tables: dict[int, bytes] = field(default_factory=dict)
    _huffman_tables: dict[int, bytes] = field(default_factory=dict)
    _is_jfif: bool = False
    _adobe_transform: bytes = b""

    def read_to_scan(self, offset: int) -> tuple[Scan, int] | None:
        """The next scan and the offset of its coded data, or None at the end of the image."""
        for marker, start, stop in markers.segments(self.data, offset):
            payload = self.data[start:stop]
            if marker == markers.HUFFMAN_TABLES:
                self._huffman_tables.update(_huffman_tables(payload))
            elif marker == markers.QUANTISATION_TABLES:
                self.quantisation_tables.update(_quantisation_tables(payload))
            elif marker == markers.START_OF_SCAN:
                return self._scan(payload), stop
            elif marker in markers.FRAMES:
                if self.frame:
                    raise damaged("it has two frames")
                self.frame = _frame(marker, payload)
            elif marker == markers.RESTART_INTERVAL:
                self.restart_interval = int.from_bytes(payload[:2])
            elif marker == markers.JFIF:
                self._is_jfif |= payload.startswith(b"JFIF\0")
            elif marker == markers.EXIF and payload.startswith(b"Exif\0\0"):
                self.exif = self.exif or payload
            elif marker == markers.ADOBE and payload.startswith(b"Adobe"):
                self._adobe_transform = payload[11:12]
            elif marker == markers.END_OF_IMAGE:
                return None
        raise truncated()

    def is_ycbcr(self, frame: Frame) -> bool:
        """Whether three components are luma and chroma, not RGB, by libjpeg's rule."""
        if self._is_jfif:
            return True
        if self._adobe_transform:
            return self._adobe_transform != b"\0"
        return bytes(each.identifier for each in frame.components) != b"RGB"

    def _scan(self, payload: bytes) -> Scan:
        if self.frame is None:
            raise damaged("its frame header is missing")
        count = payload[0] if payload else 0
        if not count or len(payload) != 2 * count + 4:
            raise damaged("a scan's header is invalid")
        identifiers: list[int | None] = [each.identifier for each in self.frame.components]
        places = []
        tables = []
        for identifier, numbers in struct.iter_unpack("BB", payload[1:-3]):
            if identifier not in identifiers:
                raise damaged("a scan names a component that the frame lacks")
            places.append(identifiers.index(identifier))
            identifiers[places[-1]] = None  # Some encoders give all components the same one.
            tables.append((self._huffman(numbers >> 4), self._huffman(_AC | numbers & 15)))
        first, last, bits = payload[-3:]
        return Scan(tuple(places), tuple(tables), first, last, bits >> 4, bits & 15)

    def _huffman(self, number: int) -> bytes:
        """Frames of motion JPEG leave out the standard's tables. A missing one has no codes."""
        return self._huffman_tables.get(number) or _standard_tables().get(number, bytes(_COUNTS))


@functools.lru_cache(maxsize=64)
def _frame(process: int, payload: bytes) -> Frame:
    count = payload[5] if len(payload) > 5 else 0
    if not 0 < count <= _MOST_COMPONENTS or len(payload) != 6 + 3 * count:
        raise damaged("its frame header is invalid")
    precision, height, width = struct.unpack_from(">BHH", payload)
    if precision != 8:
        raise ImageError(f"a JPEG of {precision} bits cannot be read; convert it to PNG or TIFF")
    if width and not height:
        raise ImageError("a JPEG that gives its height after its scan (DNL) cannot be read")
    check_size(height, width)

    components = []
    for identifier, sampling, table in struct.iter_unpack("BBB", payload[6:]):
        factors = divmod(sampling, 16)
        if not all(0 < factor <= _MOST_SAMPLING for factor in factors):
            raise damaged("its frame header is invalid")
        across, down = factors if count > 1 else (1, 1)  # A lone component's factors mean nothing.
        components.append(Component(identifier, across, down, table))
    mcu_height = BLOCK * max(each.down for each in components)
    mcu_width = BLOCK * max(each.across for each in components)
    grid = -(-height // mcu_height), -(-width // mcu_width)
    return Frame(process, (height, width), tuple(components), (mcu_height, mcu_width), grid)


@functools.lru_cache(maxsize=64)
def _huffman_tables(payload: bytes) -> dict[int, bytes]:
    tables = {}
    start = 0
    while start < len(payload):
        symbols = sum(payload[start + 1 : start + 1 + _COUNTS])
        stop = start + 1 + _COUNTS + symbols
        if symbols > _MOST_SYMBOLS or stop > len(payload):
            raise damaged("a Huffman table is invalid")
        tables[payload[start]] = payload[start + 1 : stop]
        start = stop
    return tables


@functools.lru_cache(maxsize=64)
def _quantisation_tables(payload: bytes) -> dict[int, bytes]:
    tables = {}
    start = 0
    while start < len(payload):
        is_wide, number = divmod(payload[start], 16)
        stop = start + 1 + BLOCK * BLOCK * (2 if is_wide else 1)
        if stop > len(payload) or not any(payload[start + 1 : stop]):
            raise damaged("a quantisation table is invalid")
        tables[number] = payload[start:stop]
        start = stop
    return tables


@functools.cache
def _standard_tables() -> dict[int, bytes]:
    """The Huffman tables of annex K, which Pillow writes unless it is asked to optimise."""
    from PIL import Image

    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "JPEG")
    header = Header(file.getvalue())
    header.read_to_scan(len(markers.START))
    return header._huffman_tables
