"""A JPEG file as a photograph, of which no more is decoded than is asked for."""

import functools

from lesionfast.core.photo import GREY, RGB, Photo, Rows
from lesionfast.core.types import Box
from lesionfast.files.failures import explained
from lesionfast.files.jpeg import markers
from lesionfast.files.jpeg.header import Frame, Header, damaged
from lesionfast.files.jpeg.index import BlockIndex, build_index
from lesionfast.files.jpeg.integrity import check_integrity
from lesionfast.files.jpeg.reduction import EIGHTH, QUARTER, reduce
from lesionfast.files.orientation import orientation_tag, read_orientation

_REDUCTIONS = (EIGHTH, QUARTER, 2, 1)
#: Decoders interpolate chroma from this many pixels around, so a part is decoded with them.
_CONTEXT = 2


def open_jpeg(data: bytes, name: str) -> Photo:
    """The first picture of a JPEG file, with only its header read. Errors begin with `name`.

    Damage to the picture raises `ImageError` when pixels are first asked for.
    """
    with explained(name):
        reader = JpegReader(data, name)
    return Photo(reader.frame.shape, reader, None, read_orientation(reader.header.exif))


class JpegReader:
    """The source of a JPEG's rows. It keeps the index, and the last part that it gave."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self.header = Header(data)
        found = self.header.read_to_scan(len(markers.START))
        if found is None or self.header.frame is None:
            raise damaged("it holds no picture")
        self.frame = self.header.frame
        self._scan, self._offset = found
        self._last: tuple[Rows, Box] | None = None

    @functools.cached_property
    def _checked(self) -> tuple[BlockIndex | None, int]:
        """The index, if the file can have one, and the offset at which the picture ends."""
        with explained(self._name):
            index = build_index(self.header, self.frame, self._scan, self._offset)
            return index, index.end if index else check_integrity(self.header.data)

    def check(self) -> BlockIndex | None:
        """Raise `ImageError` if the picture is damaged. Give its index, if it can have one."""
        return self._checked[0]

    def __call__(self, most: int, window: Box) -> Rows:
        """Rows that cover a window, reduced by at most `most`."""
        reduction = next(each for each in _REDUCTIONS if each <= max(most, 1))
        last = self._last
        if last is None or last[0].cell != reduction or not _contains(last[1], window):
            self._last = last = self._read(reduction, window)
        return last[0]

    def crop(self, box: Box, orientation: int = 1) -> tuple[bytes, Box] | None:
        """A JPEG of the whole MCUs over a box, and their pixels; None if they cannot be copied."""
        from lesionfast.files.jpeg.cropping import crop

        index = self.check()
        mcus = self.frame.mcus_over(box)
        data = crop(index, mcus, orientation_tag(orientation)) if index else None
        return (data, self.frame.pixels_of(mcus)) if data else None

    def _read(self, reduction: int, window: Box) -> tuple[Rows, Box]:
        index = self.check()
        if index and reduction >= QUARTER:
            mcus = self.frame.mcus_over(window)
            pixels = reduce(index, mcus, reduction)
            box = self.frame.pixels_of(mcus)
            colours = GREY if pixels.shape[2] == 1 else RGB
            rows = Rows(
                lambda start, stop: pixels[start:stop], colours, reduction, box[:2], is_view=True
            )
            return rows, box

        top, left, bottom, right = window
        wider = top - _CONTEXT, left - _CONTEXT, bottom + _CONTEXT, right + _CONTEXT
        whole = (0, 0, *self.frame.shape)
        needs_all = self.frame.pixels_of(self.frame.mcus_over(wider)) == whole
        part = None if needs_all else self.crop(wider)
        with explained(self._name):
            if part is None and index and reduction == 1:
                return _decode_plain(self._whole_picture(), self.frame), whole
            if part is None:
                return _decode(self._whole_picture(), reduction), whole
            return _decode(part[0], reduction)._replace(origin=part[1][:2]), window

    def _whole_picture(self) -> bytes:
        """The file without any stray bytes after its last scan, which a decoder might refuse."""
        data = self.header.data
        end = self._checked[1]
        return data if data.startswith(markers.END, end) else data[:end] + markers.END


def _contains(outer: Box, inner: Box) -> bool:
    begins_within = outer[0] <= inner[0] and outer[1] <= inner[1]
    return begins_within and inner[2] <= outer[2] and inner[3] <= outer[3]


def _decode_plain(data: bytes, frame: Frame) -> Rows:
    """A grey or YCbCr file. Pillow's reading of the header would double a small one's time."""
    from lesionfast.files import pillow
    from lesionfast.files.pixels import rows_of

    mode = "L" if len(frame.components) == 1 else "RGB"
    return rows_of(
        pillow.module("Image").frombytes(mode, frame.shape[::-1], data, "jpeg", mode, "")
    )


def _decode(data: bytes, reduction: int) -> Rows:
    from lesionfast.files import pillow
    from lesionfast.files.pixels import rows_of

    image = pillow.open_as("Jpeg", data)
    width = image.width
    wanted = max(image.width // reduction, 1), max(image.height // reduction, 1)
    drafted = image.draft(None, wanted)
    image.load()
    return rows_of(image, round(width / drafted[1][2]) if drafted else 1)
