"""Masks as tools save them."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

from lesionfast import ImageError, ParameterError
from lesionfast.files import masks
from lesionfast.files.orientation import orientation_tag, to_stored, to_upright
from lesionfast.samples import draw_lesion
from tests.helpers import encoded, jaccard

PHOTOGRAPH, LESION = draw_lesion(3, (120, 160), centre=(0.4, 0.6))
CORE = ndimage.binary_erosion(LESION, iterations=8)
BORDER = ndimage.binary_dilation(LESION, iterations=2) & ~LESION
COVER = ndimage.gaussian_filter(LESION.astype(float), 1)
VOC = {0: (0, 0, 0), 1: (128, 0, 0), 2: (0, 128, 0), 255: (224, 224, 192)}


def painted(colour, background=(0, 0, 0), cover=LESION):
    cover = cover[..., None].astype(float)
    return np.rint(cover * colour + (1 - cover) * background).astype(np.uint8)


def indexed(labels, colours=VOC):
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette([level for index in range(256) for level in colours.get(index, (0, 0, 0))])
    return image


def png(image, **options):
    return encoded(image, "PNG", **options)


def read(data, *arguments, **options):
    return masks.decode_drawn_mask(data, "truth.png", *arguments, **options).mask


EXACT = {
    "one bit": lambda: png(LESION),
    "grey": lambda: png(LESION * np.uint8(255)),
    "zero and one": lambda: png(LESION.astype(np.uint8)),
    "dim grey": lambda: png(LESION * np.uint8(38)),
    "labels": lambda: png(LESION.astype(np.uint8) + CORE),
    "16 bits": lambda: png(LESION * np.uint16(65535)),
    "16-bit labels": lambda: png(LESION.astype(np.uint16) + CORE),
    "floats": lambda: encoded(np.where(LESION, 0.6, 0.05).astype(np.float32), "TIFF"),
    "palette": lambda: png(indexed(LESION.astype(int) + CORE)),
    "void border": lambda: png(indexed(LESION + 255 * BORDER)),
    "grey void border": lambda: png((LESION + 255 * BORDER).astype(np.uint8)),
    "void border in colour": lambda: png(indexed(LESION + 255 * BORDER).convert("RGB")),
    "gif": lambda: encoded(indexed(LESION), "GIF"),
    "bmp": lambda: encoded(LESION, "BMP"),
    "blue": lambda: png(painted((0, 0, 255))),
    "two colours": lambda: png(painted((255, 255, 0), cover=CORE) | painted((200, 0, 0))),
    "black layer": lambda: png(painted((0, 0, 0, 255), (0, 0, 0, 0))),
    "faint layer over hidden white": lambda: png(painted((0, 0, 255, 90), (255, 255, 255, 0))),
    "opaque layer": lambda: png(painted((255, 255, 255, 255), (0, 0, 0, 255))),
}
SOFT = {
    "grey": lambda: png(painted((255, 255, 255), cover=COVER)),
    "red": lambda: png(painted((255, 0, 0), cover=COVER)),
    "dark green": lambda: png(painted((0, 100, 0), cover=COVER)),
    "layer": lambda: png(painted((255, 0, 0, 255), (255, 0, 0, 0), COVER)),
    "jpeg": lambda: encoded(LESION * np.uint8(255), "JPEG", quality=60),
    "red jpeg": lambda: encoded(painted((255, 0, 0)), "JPEG", quality=75),
}
UNCLEAR = {
    "inverted": (lambda: png(~LESION), "black"),
    "inverted grey": (lambda: png(~LESION * np.uint8(255)), 0),
    "inverted jpeg": (lambda: encoded(~LESION * np.uint8(255), "JPEG"), "black"),
    "red on white": (lambda: png(painted((255, 0, 0), (255, 255, 255))), "#ff0000"),
    "soft red on white": (lambda: png(painted((255, 0, 0), (255, 255, 255), COVER)), "red"),
    "viridis": (lambda: png(painted((253, 231, 36), (68, 1, 84))), (253, 231, 36)),
    "labels from one": (lambda: png(LESION + np.uint8(1)), 2),
    "skin as a label": (lambda: png(indexed(LESION + 1)), "2"),
    "cut out": (lambda: png(painted((0, 0, 0, 0), (255, 255, 255, 255))), "transparent"),
}


@pytest.mark.parametrize("form", EXACT)
def test_hard_masks_are_read_exactly(form):
    assert np.array_equal(read(EXACT[form]()), LESION)


@pytest.mark.parametrize("form", SOFT)
def test_a_soft_edge_is_cut_where_it_is_half_covered(form):
    assert jaccard(read(SOFT[form]()), LESION) > 0.98


def test_grey_masks_follow_the_rule_of_isic():
    grey = np.rint(COVER * 255).astype(np.uint8)
    grey[:2, :2] = 128
    assert np.array_equal(read(png(grey)), grey > 128)


@pytest.mark.parametrize("form", UNCLEAR)
def test_an_unclear_mask_is_refused_until_the_option_settles_it(form):
    make, value = UNCLEAR[form]
    with pytest.raises(masks.LesionValueError, match=r"truth\.png: .*--lesion-value"):
        read(make())
    assert jaccard(read(make(), lesion_value=value), LESION) > 0.98


def test_labels_can_be_chosen():
    data = png(indexed(LESION.astype(int) + CORE))
    assert np.array_equal(read(data, lesion_value=2), CORE)
    assert np.array_equal(read(data, lesion_value="1,2"), LESION)
    with pytest.raises(masks.LesionValueError, match=r"holds 0, .* but not 7"):
        read(data, lesion_value=7)
    with pytest.raises(ParameterError, match="grey level"):
        read(data, lesion_value="the dark part")


def test_empty_and_frame_filling_masks_are_not_doubted():
    rows, columns = np.indices(LESION.shape)
    skin_at_the_edge = np.hypot(rows - 80, columns) < 25
    for mask in (LESION & False, LESION | True, ~skin_at_the_edge):
        assert np.array_equal(read(png(mask * np.uint8(255))), mask)


@pytest.mark.parametrize(("pixels", "cause"), [(PHOTOGRAPH, "photograph"), (BORDER, "only a line")])
def test_what_is_no_mask_is_refused(pixels, cause):
    with pytest.raises(masks.NotAMaskError, match=cause):
        read(png(pixels))


def test_labels_do_not_survive_in_a_jpeg():
    with pytest.raises(masks.LesionValueError, match="saving the labels as a JPEG"):
        read(encoded(LESION.astype(np.uint8), "JPEG"))
    assert not read(encoded(np.zeros_like(LESION, np.uint8), "JPEG")).any()


def test_a_damaged_jpeg_is_refused():
    whole = SOFT["jpeg"]()
    with pytest.raises(ImageError, match=r"damaged|truncated"):
        read(whole[: len(whole) * 2 // 3] + whole[-2:])


def test_content_tells_masks_from_photographs(tmp_path):
    files = [(make(), True) for make in [*EXACT.values(), *SOFT.values()]]
    files += [(encoded(PHOTOGRAPH, kind), False) for kind in ("PNG", "JPEG", "BMP")]
    for data, expected in [*files, (png(PHOTOGRAPH * 0), None)]:
        (tmp_path / "file").write_bytes(data)
        assert masks.looks_like_mask(str(tmp_path / "file")) is expected


@pytest.mark.parametrize("orientation", range(1, 9))
def test_turning_agrees_with_pillow(orientation):
    image = Image.fromarray(PHOTOGRAPH)
    image.info["exif"] = orientation_tag(orientation)
    upright = to_upright(PHOTOGRAPH, orientation)
    assert np.array_equal(upright, ImageOps.exif_transpose(image))
    assert np.array_equal(to_stored(upright, orientation), PHOTOGRAPH)


@pytest.mark.parametrize("of_photograph", range(1, 9))
def test_a_mask_is_turned_by_its_own_tag(of_photograph):
    for of_mask in range(2, 9):
        pixels = np.ascontiguousarray(to_stored(to_upright(LESION, of_photograph), of_mask))
        for kind, image in (("PNG", pixels), ("TIFF", pixels * np.uint8(255))):
            data = encoded(image, kind, exif=orientation_tag(of_mask), compression="tiff_lzw")
            assert np.array_equal(read(data, LESION.shape, of_photograph), LESION)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("way", ["stored", "upright"])
def test_an_untagged_mask_is_laid_by_its_size_or_by_the_option(orientation, way):
    data = png(to_upright(LESION, orientation if way == "upright" else 1).copy())
    if orientation < 5:
        with pytest.raises(masks.MaskOrientationError, match="--truth-orientation"):
            read(data, LESION.shape, orientation)
    else:
        assert np.array_equal(read(data, LESION.shape, orientation), LESION)
    assert np.array_equal(read(data, LESION.shape, orientation, truth_orientation=way), LESION)


def test_a_mask_of_another_size_is_refused_with_both_sizes():
    with pytest.raises(masks.MaskSizeError, match=r"120x160, but its photograph is 160x120.*turn"):
        read(png(LESION.T.copy()), LESION.shape)
