import io
import re
import time

import numpy as np
import pytest
from PIL import Image, ImageFile

from lesionfast import ImageError, segment
from lesionfast.core.outline import Outline
from lesionfast.files.crops import cut_crop
from lesionfast.files.images import open_photo
from lesionfast.files.jpeg import markers
from lesionfast.reference import jpeg as slow
from lesionfast.samples import draw_lesion
from lesionfast.verification.jpeg import check_decoding
from tests import jpegs
from tests.helpers import encoded, jaccard
from tests.jpegs import END, at_an_eighth, random_jpeg

KINDS = {
    "plain": {},
    "optimised": {"optimize": True},
    "restarts": {"restart_marker_blocks": 5},
    "progressive": {"progressive": True},
    "progressive with restarts": {"progressive": True, "restart_marker_rows": 1},
    "RGB": {"keep_rgb": True},
}


@pytest.fixture(scope="module")
def drawn():
    return draw_lesion(3, (300, 400), hairs=5)


def means(data):
    photo = open_photo(data)
    rows = photo.source(8, photo.window)
    return rows.read(0, -(-photo.shape[0] // rows.cell)).squeeze()


def is_indexed(data):
    return open_photo(data).source.check() is not None


def decoded(data, mode):
    image = Image.open(io.BytesIO(data))
    image.draft(mode, None)
    return np.asarray(image.convert(mode))


def random_box(random, shape):
    (top, bottom), (left, right) = (np.sort(random.integers(0, side, 2)).tolist() for side in shape)
    return top, left, bottom + 1, right + 1


def test_the_reader_agrees_with_its_twin(random):
    for _ in range(4):
        checks = check_decoding(random_jpeg(random))
        assert [check.agrees for check in checks] == [True] * 3, checks


def test_the_twins_reading_counts_in_the_time_of_every_reduction(drawn, monkeypatch):
    read = slow.read_coefficients
    monkeypatch.setattr(slow, "read_coefficients", lambda data: time.sleep(0.05) or read(data))
    data = encoded(drawn.image[:9, :11], "JPEG")
    reductions = check_decoding(data)[:2] + check_decoding(data)[:2]
    assert min(check.slow_seconds for check in reductions) >= 0.05


def test_the_twin_agrees_with_libjpeg(random):
    data = encoded(jpegs.random_picture(random, (37, 50)).convert("RGB"), "JPEG", subsampling=0)
    ours = slow.reduced(*slow.read_coefficients(data), 8)
    assert np.abs(ours - at_an_eighth(data).astype(int)).max() <= 1


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2"])
def test_long_scans_give_the_pixels_of_libjpeg(random, subsampling):
    """Long enough for all lanes to matter, and at high quality for several chunks."""
    picture = jpegs.random_picture(random, (500, 700))
    options = {
        "quality": int(random.choice([30, 90, 100])),
        "optimize": bool(random.integers(2)),
        "restart_marker_blocks": int(random.choice([0, 0, 1, 50])),
    }
    picture.paste("black", (0, 0, 700, int(random.choice([0, 200]))))
    data = jpegs.saved(picture, subsampling=subsampling, **options)
    assert is_indexed(data)
    assert np.array_equal(means(data), at_an_eighth(data))


@pytest.mark.parametrize("sampling", [0x111111, 0x121111, 0x211111, 0x221111, 0x411111])
def test_every_usual_subsampling(drawn, sampling):
    cv2 = pytest.importorskip("cv2")
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
    data = cv2.imencode(".jpg", drawn.image[:70, :90], options)[1].tobytes()
    assert [check.agrees for check in check_decoding(data)] == [True] * 3


def test_a_frame_of_motion_jpeg_has_the_standard_tables(drawn):
    data = encoded(drawn.image, "JPEG")
    bare = data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]
    assert is_indexed(bare)
    assert np.array_equal(means(bare), means(data))


@pytest.mark.parametrize("progressive", [False, True])
def test_any_part_has_the_pixels_of_the_whole(random, progressive):
    data = random_jpeg(random, 200, progressive=progressive)
    whole = decoded(data, "RGB")
    photo = open_photo(data)
    for _ in range(4):
        top, left, bottom, right = box = random_box(random, photo.shape)
        part = photo.cropped(box).rows(0, bottom - top)
        assert np.array_equal(part, whole[top:bottom, left:right])


@pytest.mark.parametrize("reduction", [2, 4, 8])
def test_a_reduced_part_lies_where_it_should(random, reduction):
    rows, columns = 2 * np.mgrid[:128, :128]  # With this slope, the mean of any block is whole.
    ramps = np.dstack([rows, columns, rows // 2 + columns // 2]).astype(np.uint8)
    top, left = random.integers(0, 64, 2).tolist()
    box = top, left, top + 64, left + 64
    shape = (64 // reduction,) * 2
    ours, _ = (
        open_photo(encoded(ramps, "JPEG", quality=95, subsampling=0)).cropped(box).resized(shape)
    )
    centre = ours[:2].mean(axis=(1, 2)) / 2
    assert np.abs(centre - (top + 31.5, left + 31.5)).max() < 0.5  # In pixels.


def test_a_crop_loses_nothing(random):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif[0x013B] = "a name"
    data = random_jpeg(random, 600, exif=exif, comment="private")
    photo = open_photo(data)
    top, left, bottom, right = wanted = random_box(random, photo.shape)
    mask = np.zeros(photo.shape, bool)
    mask[top:bottom, left:right] = True
    crop = cut_crop(photo, Outline.from_mask(mask), 0)
    growth = np.subtract(crop.box, wanted) * [-1, -1, 1, 1]
    assert 0 <= growth.min() <= growth.max() < 16
    top, left, bottom, right = crop.box
    assert np.array_equal(decoded(crop.data, "L"), decoded(data, "L")[top:bottom, left:right])
    assert dict(Image.open(io.BytesIO(crop.data)).getexif()) == {0x0112: 6}
    assert b"private" not in crop.data
    assert is_indexed(crop.data)


def test_a_file_gives_nearly_the_mask_of_its_pixels(method):
    data = encoded(draw_lesion(2, (450, 600)).image, "JPEG", quality=92)
    assert jaccard(segment(data, method).mask, segment(decoded(data, "RGB"), method).mask) > 0.95


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", jpegs.DAMAGE)
def test_damage_is_refused(drawn, kind, damage):
    data = encoded(drawn.image, "JPEG", quality=90, **KINDS[kind])
    expected = segment(data).mask
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(10):
        try:
            mask = segment(jpegs.damage(data, damage, random)).mask
        except ImageError:
            refused += 1
        else:
            assert jaccard(mask, expected) > 0.95
    assert refused >= 8


@pytest.mark.parametrize("progressive", [False, True])
def test_every_method_names_a_damaged_file(drawn, tmp_path, monkeypatch, method, progressive):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    data = encoded(drawn.image, "JPEG", progressive=progressive)
    for broken in (data[: len(data) // 2], data[: len(data) // 2] + END):
        (tmp_path / "broken.jpg").write_bytes(broken)
        with pytest.raises(ImageError, match=r"broken\.jpg: the JPEG is damaged"):
            segment(tmp_path / "broken.jpg", method)


def test_a_whole_restart_interval_that_is_missing_shows(drawn):
    data = encoded(drawn.image, "JPEG", restart_marker_rows=1)
    with pytest.raises(ImageError, match="damaged"):
        segment(data[: data.index(b"\xff\xd2")] + data[data.index(b"\xff\xd3") :])


def at_restarts(data, padding):
    first = jpegs.scan_start(data)
    return data[:first] + re.sub(b"(?=\xff[\xd0-\xd7])", padding, data[first:])


HABITS = {
    "zeros before the end": lambda data: data[:-2] + bytes(300) + END,
    "more zeros than a chunk": lambda data: data[:-2] + bytes(300_000) + END,
    "one zero before the end": lambda data: data[:-2] + b"\0" + END,
    "fill before the end": lambda data: data[:-2] + b"\xff" * 9 + END,
    "stuffed ones before the end": lambda data: data[:-2] + b"\xff\0" * 9 + END,
    "an old buffer before the end": lambda data: data[:-2] + bytes(range(7, 250, 3)) + END,
    "a last restart": lambda data: data[:-2] + b"\xff\xd7" + END,
    "a comment before the end": lambda data: data[:-2] + b"\xff\xfe\0\4hi" + END,
    "zeros after the end": lambda data: data + bytes(5000),
    "a trailer": lambda data: data + np.random.default_rng(0).bytes(5000),
    "a second picture": lambda data: data + data,
    "half a second picture": lambda data: data + data[:2000],
    "fill before restarts": lambda data: at_restarts(data, b"\xff\xff"),
    "zeros before restarts": lambda data: at_restarts(data, b"\0\0"),
    "stray bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1),
    "a thumbnail in a tag": lambda data: data[:2] + b"\xff\xe1\0\6\xff\xd8" + END + data[2:],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("habit", HABITS)
def test_no_intact_file_is_refused(drawn, kind, habit):
    data = encoded(drawn.image, "JPEG", subsampling=0, **KINDS[kind])
    odd = HABITS[habit](data)
    assert np.array_equal(means(odd), means(data))
    assert np.array_equal(open_photo(odd).rows(0, 300), decoded(data, "RGB"))


@pytest.mark.parametrize("bits", [0, 0b001010], ids=["zeros", "a flat block"])
def test_padding_before_a_restart_is_not_taken_for_codes(bits):
    """The standard asks for ones there, but decoders pass over anything."""
    for seed in range(100):
        random = np.random.default_rng(seed)
        data = random_jpeg(random, 40, restart_marker_blocks=int(random.integers(1, 6)))
        odd = jpegs.with_padding_bits(data, bits)
        index = open_photo(odd).source.check()
        if index:
            expected = open_photo(data).source.check()
            assert np.array_equal(index.dc, expected.dc), seed
            assert np.array_equal(index.ends, expected.ends), seed
        photo = open_photo(odd)
        assert np.array_equal(photo.rows(0, photo.shape[0]), decoded(data, "RGB"))


def test_a_dc_code_that_looks_like_a_restart_is_read_as_a_code():
    """One block, whose DC difference of 64 has the code 0xFFF0."""
    dc_table = bytes([0x00, *[1] * 12, 0, 0, 0, 1, *[0] * 12, 7])
    ac_table = bytes([0x10, 1, *[0] * 15, 0])
    data = encoded(np.zeros((8, 8), np.uint8), "JPEG", quality=100)
    header = data[: data.index(b"\xff\xc4")] + markers.segment(0xC4, dc_table + ac_table)
    scan = data[data.index(b"\xff\xda") : jpegs.scan_start(data)] + b"\xff\0\xf0\x80"
    odd = header + scan + END
    assert np.all(decoded(odd, "L") == 136)
    assert means(odd) == 136
    assert not is_indexed(odd)


@pytest.mark.parametrize("progressive", [False, True])
def test_zeros_after_a_flat_picture_that_is_coded_as_zeros(progressive):
    data = encoded(
        np.full((256, 256, 3), 128, np.uint8), "JPEG", optimize=True, progressive=progressive
    )
    assert np.all(means(data[:-2] + bytes(40) + END) == 128)


def test_a_wrong_band_in_a_sequential_scan_is_passed_over(drawn):
    data = encoded(drawn.image, "JPEG")
    first = jpegs.scan_start(data)
    assert np.array_equal(means(data[: first - 3] + bytes(3) + data[first:]), means(data))


def test_mutated_files_give_a_picture_or_a_clear_error(random):
    seeds = [random_jpeg(random, progressive=index % 3 == 0) for index in range(6)]
    outcomes = {jpegs.read_every_way(jpegs.mutate(seed, random)) for seed in seeds * 40}
    assert outcomes == {True, False}


def test_a_false_size_is_refused_without_the_memory_for_it(drawn):
    data = bytearray(encoded(drawn.image, "JPEG"))
    place = data.index(b"\xff\xc0") + 5
    data[place : place + 4] = (12_000).to_bytes(2) * 2
    with pytest.raises(ImageError, match="damaged"):
        segment(data)


def test_the_files_of_jpegsuite(data):
    paths = sorted((data.parent / "cases/jpegsuite").rglob("*.jpg"))
    if not paths:
        pytest.skip("there is no cases/jpegsuite beside LESIONFAST_DATA")
    for path in paths:
        try:
            expected = decoded(path.read_bytes(), "RGB")
        except OSError:
            with pytest.raises(ImageError, match=f"{path.name}: a JPEG .* cannot be read"):
                segment(path)
        else:
            assert np.array_equal(open_photo(path).rows(0, len(expected)), expected), path
            assert all(check.agrees for check in check_decoding(path)), path


def test_blocks_in_the_padding_before_a_restart_are_not_indexed():
    flat = np.full((16, 24), 128, np.uint8)
    intact = jpegs.saved(flat, optimize=True, restart_marker_blocks=1)
    # A block is two zero bits here, so each interval now seems to hold two.
    padded = intact.replace(b"\x3f\xff", b"\x0f\xff")
    assert padded != intact
    assert jpegs.read_every_way(padded)
    assert (open_photo(padded).resized((2, 3))[0] == 128).all()
