import numpy as np
from PIL import Image, ImageOps
from pycocotools import mask as rle
from pycocotools.coco import COCO

from lesionfast import segment_files
from lesionfast.core.outline import Outline
from lesionfast.files.coco import annotation
from tests.helpers import manifest, random_mask, random_shape


def test_run_lengths_are_pycocotools(random):
    for _ in range(10):
        mask = random_mask(random, random_shape(random, 200)) | (random.random() < 0.1)
        counts = annotation(Outline.from_mask(mask))["segmentation"]["counts"]
        assert counts == rle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()


def test_coco_geometry_is_upright(random):
    mask = random_mask(random, random_shape(random, 60))
    for orientation in range(1, 9):
        picture = Image.fromarray(mask)
        picture.getexif()[0x0112] = orientation
        expected = rle.encode(np.asfortranarray(ImageOps.exif_transpose(picture), np.uint8))
        entry = annotation(Outline.from_mask(mask), orientation)
        assert entry["segmentation"]["counts"] == expected["counts"].decode()
        assert list(entry["segmentation"]["size"]) == expected["size"]
        assert entry["bbox"] == rle.toBbox(expected).tolist()


def test_coco_opens_in_pycocotools(photos, tmp_path):
    Image.new("RGB", (30, 20)).save(photos / "blank.png")
    segment_files(photos, out := tmp_path / "out", coco=True)
    coco, rows = COCO(out / "coco.json"), manifest(out)
    assert (len(coco.imgs), len(coco.anns)) == (4, 3)
    for entry in coco.anns.values():
        row = rows[coco.imgs[entry["image_id"]]["file_name"]]
        assert np.array_equal(coco.annToMask(entry), Image.open(out / row["mask"]))
        assert entry["area"] == rle.area(entry["segmentation"]) == int(row["area"])
        assert entry["bbox"] == rle.toBbox(entry["segmentation"]).tolist()
    (photos / "ISIC_0000000.jpg").write_bytes(b"")
    segment_files(photos, out)
    assert len(COCO(out / "coco.json").anns) == 2


def test_crops_are_full_size_and_no_output_keeps_private_tags(sample, tmp_path):
    exif = Image.Exif()
    exif[0x010E], exif[0x0112] = "SECRET", 6
    exif.get_ifd(0x8825)[27] = "SECRET"
    big = Image.fromarray(sample.image).resize((1600, 1200))
    big.save(photo := tmp_path / "a.jpg", exif=exif, comment="SECRET", xmp=b"SECRET", quality=95)
    segment_files(
        photo, out := tmp_path / "out", overlays=True, crops=True, crop_margin=0.2, coco=True
    )
    assert not any(b"SECRET" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    left, top, right, bottom = Image.open(out / "masks/a_segmentation.png").getbbox()
    extra = round(0.2 * max(right - left, bottom - top))
    box = np.array([left - extra, top - extra, right + extra + 15, bottom + extra + 15]) // 16 * 16
    crop, expected = Image.open(out / "crops/a_crop.jpg"), big.crop(box.tolist())
    assert abs(np.asarray(crop, int) - np.asarray(expected)).mean() < 2
    assert dict(crop.getexif()) == {0x0112: 6}
