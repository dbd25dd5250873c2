"""Photographs from phones and archives, and Pillow's settings in the program that hosts us."""

import io
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageFile

from lesionfast import ImageError, segment, segment_files
from lesionfast.files.images import open_photo
from lesionfast.files.orientation import orientation_tag, to_upright
from tests.helpers import encoded, jaccard, manifest


def tiff(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO(), byteorder=options.pop("order", "<")) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


def wide_png(rgb):
    return bytes(pytest.importorskip("imagecodecs").png_encode(rgb))


def planes(rgb):
    return np.moveaxis(rgb, -1, 0)


def dicom(rgb, jpeg=None, *, bare=False):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.VLPhotographicImageStorage
    dataset.set_pixel_data(rgb, "RGB", 8)
    if jpeg:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.PixelData = pydicom.encaps.encapsulate([jpeg], fragments_per_frame=2)
        dataset["PixelData"].is_undefined_length = True
    if bare:
        del dataset.file_meta
    options = {"implicit_vr": True} if bare else {"enforce_file_format": True}
    dataset.save_as(file := io.BytesIO(), **options)
    return file.getvalue()


PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
LOSSLESS = {
    "jpeg 2000": lambda rgb: encoded(rgb, "JPEG2000"),
    "jpeg 2000 codestream": lambda rgb: encoded(rgb, "JPEG2000", no_jp2=True),
    "ppm": lambda rgb: encoded(rgb, "PPM"),
    "16-bit png": lambda rgb: wide_png(rgb * np.uint16(257)),
    "12-bit png": lambda rgb: wide_png(rgb * np.uint16(16)),
    "16-bit tiff": lambda rgb: tiff(rgb * np.uint16(257)),
    "10-bit tiff": lambda rgb: tiff(rgb * np.uint16(4)),
    "big-endian 12-bit tiff": lambda rgb: tiff(rgb * np.uint16(16), order=">"),
    "compressed 12-bit tiff": lambda rgb: tiff(rgb * np.uint16(16), compression="zlib"),
    "float tiff": lambda rgb: tiff(rgb / np.float32(255), photometric="rgb"),
    "planar": lambda rgb: tiff(planes(rgb), **PLANAR),
    "planar 16-bit": lambda rgb: tiff(planes(rgb * np.uint16(257)), **PLANAR),
    "planar 12-bit": lambda rgb: tiff(planes(rgb * np.uint16(16)), compression="zlib", **PLANAR),
    "tiled": lambda rgb: tiff(rgb, tile=(32, 32)),
    "thumbnail first": lambda rgb: tiff(rgb[::4, ::4], rgb),
    "dicom": dicom,
    "bare dicom": lambda rgb: dicom(rgb, bare=True),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_files_give_their_pixels(sample, form):
    photo = open_photo(LOSSLESS[form](sample.image))
    assert np.array_equal(photo.rows(0, photo.shape[0]), sample.image)


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535)])
def test_min_is_white_is_inverted(sample, white):
    grey = sample.image[..., 1]
    data = tiff(white - grey * (white // 255), photometric="miniswhite")
    assert np.array_equal(open_photo(data).luminance(), grey)


@pytest.mark.parametrize("kind", ["AVIF", "GIF", "MPO"])
def test_lossy_files_give_the_mask_of_their_first_picture(sample, kind):
    other = Image.fromarray(sample.image[::-1, ::-1])
    data = encoded(sample.image, kind, quality=95, save_all=True, append_images=[other])
    assert jaccard(segment(data).mask, segment(sample.image).mask) > 0.95


def test_heic_comes_upright(sample):
    """The file is the sample, saved by pillow-heif with the orientation 6."""
    data = Path(__file__).with_name("turned.heic").read_bytes()
    result = segment(data)
    assert result.orientation == 1
    assert jaccard(result.mask, segment(to_upright(sample.image, 6)).mask) > 0.95
    with pytest.raises(ImageError):
        segment(data[: len(data) * 3 // 4])


def test_a_jpeg_inside_dicom_is_read_as_the_bare_file_is(sample):
    large = np.asarray(Image.fromarray(sample.image).resize((1600, 1200)))
    jpeg = encoded(large, "JPEG", subsampling="4:2:2")
    assert np.array_equal(segment(dicom(large, jpeg)).mask, segment(jpeg).mask)
    zeroed = jpeg[: len(jpeg) // 2] + bytes(len(jpeg) // 2) + jpeg[-2:]
    with pytest.raises(ImageError, match=r"damaged|truncated"):
        segment(dicom(large, zeroed))


def test_dicom_ignores_the_orientation_of_its_frame(sample):
    jpeg = encoded(sample.image, "JPEG", exif=orientation_tag(6))
    assert segment(dicom(sample.image, jpeg)).orientation == 1


def test_pictures_that_cannot_be_decoded_fail_with_the_remedy(sample, tmp_path, monkeypatch):
    files = {
        "IM0001": (dicom(sample.image), ""),
        "a.HEIC": (b"\0\0\0\x18ftypheic" + bytes(200), "pip install '.[heic]'"),
        "b.CR2": (b"II*\0\x10\0\0\0CR\x02" + bytes(200), "develop it"),
        "c.dng": (tiff(sample.image, extratags=[(50706, "B", 4, (1, 4, 0, 0))]), "develop it"),
        "d.jxl": (b"\xff\x0a" + bytes(200), "convert it"),
    }
    (tmp_path / "in").mkdir()
    for name, (data, _) in files.items():
        (tmp_path / "in" / name).write_bytes(data)
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    assert segment_files(tmp_path / "in", tmp_path / "out").segmented == 1
    rows = manifest(tmp_path / "out")
    for name, (_, remedy) in files.items():
        assert remedy in rows[name]["error"]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "GIF", "JPEG2000"])
def test_half_a_file_is_refused_although_the_host_allows_it(sample, kind, monkeypatch):
    whole = encoded(sample.image, kind)
    half = whole[: len(whole) // 2]
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    for source in (half, Image.open(io.BytesIO(half))):
        with pytest.raises(ImageError):
            segment(source)
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_the_hosts_limit_on_pixels_is_not_ours(sample, kind, tmp_path, monkeypatch):
    (tmp_path / f"a.{kind}").write_bytes(encoded(sample.image, kind))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    summary = segment_files(tmp_path / f"a.{kind}", tmp_path / "out", overlays=True, crops=True)
    assert summary.segmented == 1
