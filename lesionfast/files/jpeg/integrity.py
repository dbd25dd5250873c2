"""Whether a JPEG is whole. Decoders fill in what is missing in silence, so we look ourselves."""

import math

import numpy as np

from lesionfast.core.errors import ImageError
from lesionfast.files.jpeg import markers
from lesionfast.files.jpeg.coding import code_tables
from lesionfast.files.jpeg.header import Frame, Header, Scan, damaged, truncated
from lesionfast_kernels import jpeg_check
from lesionfast_kernels.jpeg_huffman import BLOCK_SIZE

#: Usual progressive files have ten. Each may take a pass over all blocks, however short it is.
MOST_SCANS = 200
_MOST_BLOCKS_IN_MCU = 10
_HUFFMAN_FRAMES = (markers.BASELINE_FRAME, markers.EXTENDED_FRAME, markers.PROGRESSIVE_FRAME)


def check_integrity(data: bytes) -> int:
    """Walk every scan of a file's first picture, and give the offset at which the last one ends.

    Raises
    ------
    ImageError
        If the file is truncated, or a scan does not hold exactly the blocks that it should.
    """
    header = Header(data)
    found = header.read_to_scan(len(markers.START))
    frame = header.frame
    if found is None or frame is None:
        raise damaged("it holds no picture")
    end_of_image(data, found[1])
    if frame.process not in _HUFFMAN_FRAMES:  # Arithmetic codes have no redundancy to check.
        return data.rfind(markers.END)

    progress = _Progress(frame, data)
    for _ in range(MOST_SCANS):
        offset = progress.walk(*found, header.restart_interval)
        if frame.process != markers.PROGRESSIVE_FRAME and progress.has_every_component:
            end_of_image(data, offset)
            return offset
        found = header.read_to_scan(offset)
        if found is None:
            if not progress.has_every_component:
                raise damaged("a scan is missing")
            return offset
    raise ImageError(f"the JPEG has more scans than the limit of {MOST_SCANS}")


def end_of_image(data: bytes, offset: int) -> None:
    """Refuse a file in which no end marker follows an offset."""
    if not data.startswith(markers.END, offset) and data.rfind(markers.END, offset) < 0:
        raise truncated()


class _Progress:
    """What the scans so far have coded of each component."""

    def __init__(self, frame: Frame, data: bytes) -> None:
        self._frame = frame
        self._data = np.frombuffer(data, np.uint8)
        self._stream = np.empty(len(data) + jpeg_check.SLACK, np.uint8)
        #: The lowest bit of each coefficient that has been sent; None before its first scan.
        self._bits: list[list[int | None]] = [[None] * BLOCK_SIZE for _ in frame.components]
        #: By component, a bit for each coefficient of each block that is not zero.
        self._nonzero = [np.empty(0, np.int64) for _ in frame.components]

    @property
    def has_every_component(self) -> bool:
        return all(bits[0] is not None for bits in self._bits)

    def walk(self, scan: Scan, offset: int, restart_interval: int) -> int:
        """Check one scan, and give the offset of its end."""
        kind = self._follow(scan)
        count, blocks = self._mcus(scan)
        component = scan.components[0]
        if kind >= jpeg_check.AC_FIRST and not self._nonzero[component].size:
            # The DC scan has shown that the file is long enough for this many blocks.
            self._nonzero[component] = np.zeros(count, np.int64)
        end = jpeg_check.check_scan(
            self._data,
            offset,
            np.array([kind, scan.first, scan.last + 1, count, restart_interval or count]),
            code_tables([table for pair in scan.huffman_tables for table in pair]),
            np.array([(2 * place, 2 * place + 1) for place in blocks]),
            self._stream,
            self._nonzero[component],
        )
        if not end:
            raise damaged("part of its picture is missing or overwritten")
        return end

    def _mcus(self, scan: Scan) -> tuple[int, list[int]]:
        """How many MCUs a scan has, and which of its components each block of one belongs to."""
        frame = self._frame
        components = [frame.components[place] for place in scan.components]
        if len(components) == 1:
            # Each block is then an MCU, and none is added to fill one (A.2.2).
            rows = math.ceil(frame.shape[0] * components[0].down / frame.mcu_shape[0])
            columns = math.ceil(frame.shape[1] * components[0].across / frame.mcu_shape[1])
            return rows * columns, [0]
        blocks = [
            place for place, each in enumerate(components) for _ in range(each.across * each.down)
        ]
        if len(blocks) > _MOST_BLOCKS_IN_MCU:
            raise damaged("a scan's header is invalid")
        return math.prod(frame.grid), blocks

    def _follow(self, scan: Scan) -> int:
        """Note what a scan codes, which must follow on from the others (G.1.1.1); give its kind."""
        if self._frame.process != markers.PROGRESSIVE_FRAME:
            for place in scan.components:  # Some phones write a wrong band here, so it is not read.
                self._bits[place][0] = 0
            return jpeg_check.SEQUENTIAL
        is_dc = scan.first == 0
        is_band = scan.first <= scan.last < BLOCK_SIZE and len(scan.components) == 1
        if not (scan.last == 0 if is_dc else is_band):
            raise damaged("a scan's header is invalid")
        for place in scan.components:
            bits = self._bits[place]
            band = range(scan.first, scan.last + 1)
            follows = all(bits[each] == (scan.bit_before or None) for each in band)
            if not follows or (not is_dc and bits[0] is None):
                raise damaged("a scan is missing")
            bits[band.start : band.stop] = [scan.bit_after] * len(band)
        if is_dc:
            return jpeg_check.DC_REFINEMENT if scan.bit_before else jpeg_check.DC_FIRST
        return jpeg_check.AC_REFINEMENT if scan.bit_before else jpeg_check.AC_FIRST
