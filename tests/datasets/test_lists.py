import shutil

import pytest

from lesionfast import FolderError, segment_files
from lesionfast.batch.inputs import Inputs
from tests.datasets.layouts import picture, write
from tests.helpers import manifest


def listed(tmp_path, name, text, encoding="utf-8", **options):
    """The files that a list gives, whether each exists, and what was skipped."""
    (tmp_path / name).write_bytes(text.encode(encoding))
    inputs = Inputs(**options)
    found = inputs.find(tmp_path / name)
    files = {each.source.removeprefix(f"{tmp_path}/"): bool(each.stamp) for each in found}
    return files, inputs.skipped


def test_no_line_is_dropped_without_a_word(tmp_path):
    write(tmp_path, "photo", "a.jpg")
    (tmp_path / "IM0001").write_bytes(picture("photo", ".jpg"))
    files, skipped = listed(tmp_path, "list.txt", "My photos\nb.xyz\nIM0001\na.jpg\n")
    assert files == {"b.xyz": False, "IM0001": True, "a.jpg": True}
    assert skipped == {"heading in list.txt, such as 'My photos'": 1}
    assert listed(tmp_path, "list.csv", "file\nIM0000\nIM0001\n") == (
        {"IM0000": False, "IM0001": True},
        {},
    )


def test_an_accent_that_comes_late(tmp_path):
    write(tmp_path, "photo", "a.jpg", "épaule.jpg")
    text = "file,note\n" + f"a.jpg,{'x' * 999}\n" * 300 + "épaule.jpg,\n"
    assert listed(tmp_path, "list.csv", text)[0] == {"a.jpg": True, "épaule.jpg": True}


def test_a_garbled_name_points_to_the_encoding(tmp_path):
    write(tmp_path, "photo", "a.jpg", "épaule.jpg")
    (tmp_path / "list.txt").write_text("a.jpg\nÃ©paule.jpg\n", "utf-8")
    segment_files(tmp_path / "list.txt", tmp_path / "out")
    assert "encoding of list.txt" in manifest(tmp_path / "out")["Ã©paule.jpg"]["error"]


@pytest.mark.parametrize("is_archive", [False, True])
def test_ids_below_a_root(tmp_path, is_archive):
    write(tmp_path, "photo", "data/one/ISIC_1.jpg", "data/two/ISIC_2.png", "data/two/ISIC_3.jpg")
    write(tmp_path, "mask", "data/masks/ISIC_1.png")
    root = tmp_path / "data"
    if is_archive:
        root = shutil.make_archive(root, "zip", root)
    text = "lesion,image_id,age\nHAM_7,ISIC_1,45\nHAM_8,isic_2,50\nHAM_9,ISIC_9,55\n"
    files, _ = listed(tmp_path, "meta.csv", text, root=root)
    assert {name.rpartition("/")[2]: exists for name, exists in files.items()} == {
        "ISIC_1.jpg": True,
        "ISIC_2.png": True,
        "ISIC_9": False,
    }
    with pytest.raises(FolderError, match="give their folder with --root"):
        listed(tmp_path, "meta.csv", text)


def test_paths_below_a_root_as_in_derm7pt(run, tmp_path):
    write(tmp_path, "photo", "images/FCL/Fcl068.jpg", "images/FCL/Fcl067.jpg", "images/A/b.jpg")
    (table := tmp_path / "meta.csv").write_text("case,clinic,derm\n1,FCL/Fcl067.jpg,FCl/Fcl068.jpg")
    words = "segment", table, "--root", tmp_path / "images", "-o", tmp_path / "out"
    assert "'clinic' and 'derm'; choose one" in run(*words).stderr
    assert run(*words, "--column", "derm").exit_code == 0
    assert list(manifest(tmp_path / "out")) == ["Fcl068.jpg"]


def test_an_id_of_two_photographs_is_refused(tmp_path):
    write(tmp_path, "photo", "train/1.jpg", "test/1.jpg")
    with pytest.raises(FolderError, match=r"1 could be test/1\.jpg or train/1\.jpg"):
        listed(tmp_path, "ids.txt", "1\n", root=tmp_path)


def test_what_a_shell_wildcard_catches(run, photos, tmp_path):
    (photos / "LICENSE.txt").write_text("Creative Commons\n\nSee https://example.org/by-nc/\n")
    (photos / "metadata.csv").write_text("image,age\nISIC_0000000,45\n")
    (photos / "README.md").write_text("# Data")
    done = run("segment", *photos.iterdir(), "-o", tmp_path / "out")
    assert (done.exit_code, len(manifest(tmp_path / "out"))) == (0, 3)
    assert "2 skipped: text or table that lists no image files" in done.stdout
    assert run("segment", photos / "LICENSE.txt", "-o", tmp_path / "out").exit_code == 2
