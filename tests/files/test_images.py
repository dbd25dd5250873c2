import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from lesionfast import ImageError, segment
from tests.helpers import encoded, jaccard

COLOUR_FORMS = {
    "png": lambda rgb: encoded(rgb, "PNG"),
    "tiff": lambda rgb: encoded(rgb, "TIFF", compression="tiff_lzw"),
    "bmp": lambda rgb: encoded(rgb, "BMP"),
    "webp": lambda rgb: encoded(rgb, "WEBP", lossless=True),
    "opaque alpha": lambda rgb: encoded(Image.fromarray(rgb).convert("RGBA"), "PNG"),
    "cmyk": lambda rgb: encoded(Image.fromarray(rgb).convert("CMYK"), "TIFF"),
    "pillow": Image.fromarray,
    "uint16": lambda rgb: rgb * np.uint16(257),
    "big-endian": lambda rgb: (rgb * np.uint16(257)).astype(">u2"),
    "float64": lambda rgb: rgb / 255,
    "float16": lambda rgb: (rgb / 255).astype(np.float16),
    "fortran": np.asfortranarray,
    "strided": lambda rgb: rgb[..., ::-1].repeat(2, axis=1)[:, ::2, ::-1],
}
GREY_FORMS = {
    "png": lambda grey: encoded(grey, "PNG"),
    "16-bit png": lambda grey: encoded(grey * np.uint16(257), "PNG"),
    "32-bit tiff": lambda grey: encoded(grey * np.int32(257), "TIFF"),
    "float tiff": lambda grey: encoded(grey / np.float32(255), "TIFF"),
    "alpha": lambda grey: encoded(Image.fromarray(grey).convert("LA"), "PNG"),
    "one channel": lambda grey: grey[..., None],
    "three channels": lambda grey: np.dstack([grey] * 3),
}


@pytest.mark.parametrize("form", COLOUR_FORMS)
def test_lossless_colour_forms_give_the_same_mask(sample, form):
    assert np.array_equal(
        segment(COLOUR_FORMS[form](sample.image)).mask, segment(sample.image).mask
    )


@pytest.mark.parametrize("form", GREY_FORMS)
def test_lossless_grey_forms_give_the_same_mask(sample, form):
    grey = sample.image[..., 1].copy()
    assert np.array_equal(segment(GREY_FORMS[form](grey)).mask, segment(grey).mask)


def test_a_palette_gives_colours_not_indices(sample):
    palette = Image.fromarray(sample.image).quantize()
    expected = segment(np.asarray(palette.convert("RGB"))).mask
    assert np.array_equal(segment(encoded(palette, "PNG")).mask, expected)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_progressive_jpegs(sample, mode):
    jpeg = encoded(
        Image.fromarray(sample.image).convert(mode), "JPEG", progressive=True, quality=95
    )
    assert jaccard(segment(jpeg).mask, segment(sample.image).mask) > 0.95


def test_channels_first(sample):
    first = np.moveaxis(sample.image, -1, 0)
    assert np.array_equal(segment(first, channel_axis=0).mask, segment(sample.image).mask)
    with pytest.raises(ImageError, match="channel_axis=0"):
        segment(first)


def test_transparent_pixels_of_a_file_are_not_valid(sample):
    valid = np.ones(sample.mask.shape, bool)
    valid[:, 100:] = False
    png = encoded(np.dstack([sample.image, valid * np.uint8(255)]), "PNG")
    assert np.array_equal(segment(png).mask, segment(sample.image, valid=valid).mask)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9, 3), 200.0), r"\[0, 1\].*divide"),
        (np.full((9, 9, 3), -0.5), r"\[0, 1\]"),
        (np.zeros((9, 9), np.int64), "not int64"),
        (np.zeros((0, 9), np.uint8), "empty"),
        (np.zeros(9, np.uint8), "two dimensions"),
        (None, "NoneType"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "too large"),
        (b"", "the file is empty"),
        (b"<html>", "not a JPEG"),
        ("missing.jpg", "missing.jpg: No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_images_get_a_clear_error(image, message):
    with pytest.raises(ImageError, match=message):
        segment(image)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
def test_truncated_files_are_refused(sample, kind):
    whole = encoded(sample.image, kind)
    with pytest.raises(ImageError):
        segment(whole[: len(whole) // 2])


def test_a_lazily_opened_truncated_image_is_refused(sample):
    with pytest.raises(ImageError, match="truncated"):
        segment(Image.open(io.BytesIO(encoded(sample.image, "JPEG")[:1200])))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_a_huge_file_is_refused_from_its_header(sample, side):
    png = bytearray(encoded(sample.image, "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(ImageError, match="too large"):
        segment(png)


@pytest.mark.parametrize("bits", [8, 10, 12])
def test_fewer_bits_in_sixteen(sample, bits):
    wide = sample.image.astype(np.uint16) << bits - 8
    assert np.array_equal(segment(wide).mask, segment(sample.image).mask)
