import shutil
import zipfile

import numpy as np
import pydicom
import pytest
from PIL import Image

from lesionfast import FolderError, segment, segment_files
from lesionfast.samples import draw_lesion
from tests.helpers import encoded, jaccard, manifest, masks_in

NAMES = [f"ISIC_000000{index}.jpg" for index in range(3)]


@pytest.fixture
def expected(photos, tmp_path):
    segment_files(photos, tmp_path / "plain")
    return masks_in(tmp_path / "plain")


def test_an_archive_as_isic_ships_it(photos, expected, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in NAMES:
            archive.write(photos / name, f"Data/{name}")
        for name in ("Data/ISIC_0000000_superpixels.png", "Data/LICENSE.txt", "__MACOSX/._a.jpg"):
            archive.writestr(name, "")
    summary = segment_files(tmp_path / "data.zip", tmp_path / "out")
    assert summary.skipped == {"mask or superpixels": 1, "not an image": 1, "hidden": 1}
    assert masks_in(tmp_path / "out") == expected
    assert segment_files(tmp_path / "data.zip", tmp_path / "out").already_done == 3


def test_no_member_of_an_archive_leads_out_of_the_folder(photos, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for name in ("a.jpg", "../../up.jpg", "/root.jpg"):
            archive.writestr(name, (photos / NAMES[0]).read_bytes())
    segment_files(tmp_path / "data.zip", tmp_path / "deep/out")
    assert {path.parent for path in tmp_path.rglob("*[apt]_segmentation.png")} == {
        tmp_path / "deep/out/masks"
    }


def test_no_listed_row_is_lost(photos, tmp_path):
    shutil.copy(photos / NAMES[0], photos / "Smith, J.jpg")
    shutil.copy(photos / NAMES[0], photos / "IM0001")
    (photos / "list.csv").write_text(f'image\n{NAMES[0]}\n"Smith, J.jpg"\nIM0001\n')
    assert segment_files(photos / "list.csv", tmp_path / "out").segmented == 3


def test_globs_and_urls(photos, expected, tmp_path):
    for index, name in enumerate([f"{photos}/**/*.jpg", f"file://{photos}", f"local://{photos}"]):
        segment_files(name, tmp_path / str(index))
        assert masks_in(tmp_path / str(index)) == expected


@pytest.mark.parametrize(
    ("suffix", "text", "encoding"),
    [
        ("txt", "photos/{}\r\n\r\n photos/{} \r\n./photos/{}", "utf-8-sig"),
        ("csv", "path\nphotos/{}\nphotos/{}\nphotos/{}\n", "utf-8"),
        (
            "csv",
            'Étude;;\n\nâge;Fichier;note\n1,5;photos\\{};\n2;"photos\\{}";"a;b"\n;;\n3;photos\\{};é\n',
            "cp1252",
        ),
        ("txt", "id\tfile\r\n1\tphotos/{}\r\n2\tphotos/{}\r\n3\tphotos/{}\r\n", "utf-16"),
    ],
)
def test_lists_as_spreadsheets_save_them(expected, tmp_path, suffix, text, encoding):
    (listing := tmp_path / f"list.{suffix}").write_bytes(text.format(*NAMES).encode(encoding))
    segment_files(listing, tmp_path / "out")
    assert masks_in(tmp_path / "out") == expected


def test_a_table_with_two_columns_of_images(photos, tmp_path):
    (table := tmp_path / "list.csv").write_text(
        f"Image,mask\nphotos/{NAMES[0]},a.png\nphotos/gone.jpg,b.png\n"
    )
    with pytest.raises(FolderError, match="'Image' and 'mask'; choose one with --column"):
        segment_files(table, tmp_path / "out")
    segment_files(table, tmp_path / "out", column="image")
    assert [row["error"].split(";")[0] for row in manifest(tmp_path / "out").values()] == [
        "",
        "No such file or directory",
    ]


def test_masks_beside_the_images_are_skipped(run, photos, tmp_path):
    (photos / "masks").mkdir()
    for name in ("ISIC_0000000_segmentation.png", "ISIC_0000001_drawn.png", "masks/other.png"):
        shutil.copy(tmp_path / "truth/ISIC_0000000_segmentation.png", photos / name)
    shutil.copy(photos / NAMES[0], photos / "arm_lesion.png")
    assert "3 skipped: mask or superpixels" in run("segment", photos, "-o", tmp_path / "out").stdout
    assert list(manifest(tmp_path / "out")) == [*NAMES, "arm_lesion.png"]


@pytest.mark.parametrize("kind", ["RGB", "MONOCHROME1", "YBR_FULL_422"])
def test_dicom(sample, tmp_path, kind):
    image, dataset = (
        sample.image[..., 1] if kind == "MONOCHROME1" else sample.image,
        pydicom.Dataset(),
    )
    dataset.SOPClassUID = pydicom.uid.DermoscopicPhotographyImageStorage
    if kind == "MONOCHROME1":
        dataset.set_pixel_data(4095 - 16 * image.astype(np.uint16), kind, 12)
    else:
        dataset.set_pixel_data(image, "RGB", 8)
    if kind == "YBR_FULL_422":
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
        dataset.PixelData = pydicom.encaps.encapsulate(
            [encoded(image, "JPEG", quality=98, subsampling=1)]
        )
        dataset.PhotometricInterpretation = kind
    dataset.save_as(tmp_path / "photo.dcm", enforce_file_format=True)
    assert jaccard(segment(tmp_path / "photo.dcm").mask, segment(image).mask) > 0.98


@pytest.mark.parametrize("radius", [0.25, 0.04])
def test_reduced_scale_decoding_does_not_shift_the_mask(tmp_path, radius):
    image = draw_lesion(2, (400, 525), centre=(0.6, 0.7), radius=radius).image
    Image.fromarray(image).resize((2097, 1601)).save(path := tmp_path / "large.jpg", quality=95)
    reduced, full = segment(path).mask, segment(Image.open(path)).mask
    assert jaccard(reduced, full) > 0.97
    assert abs(np.argwhere(reduced).mean(axis=0) - np.argwhere(full).mean(axis=0)).max() < 1
