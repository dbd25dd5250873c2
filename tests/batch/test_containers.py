"""ZIP, tar, HDF5 and Parquet as inputs."""

import io
import multiprocessing
import os
import shutil
import tarfile
from concurrent.futures import ProcessPoolExecutor

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lesionfast import (
    FolderError,
    ImageError,
    evaluate,
    score,
    segment,
    segment_files,
    segment_many,
)
from lesionfast.files import storage
from lesionfast.files.containers.stream import Stream
from lesionfast.samples import draw_lesion
from tests.containers import WRITERS, write_container, write_hdf5, write_parquet, write_tar
from tests.helpers import encoded, manifest, masks_in

LESIONS = {f"ISIC_{seed:07}": draw_lesion(seed, (64, 80)) for seed in (5, 2, 7, 0, 3, 6)}
FILES = {f"{name}.jpg": encoded(lesion.image, "JPEG") for name, lesion in LESIONS.items()}
JPEG = FILES["ISIC_0000000.jpg"]
every_kind = pytest.mark.parametrize("kind", WRITERS)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The masks of the same photographs as files."""
    folder = tmp_path_factory.mktemp("files")
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    segment_files(folder, folder / "out")
    return masks_in(folder / "out")


@every_kind
def test_shards_give_the_masks_of_files_and_resume(kind, expected, tmp_path):
    source, out = write_container(tmp_path / f"set.{kind}", FILES), tmp_path / "out"
    assert sum(segment_files(source, out, shard=(part, 2)).segmented for part in (1, 2)) == 6
    assert masks_in(out) == expected
    assert segment_files(source, out).already_done == 6
    assert segment_files(shutil.copy(source, tmp_path / f"copy.{kind}"), out).already_done == 6


@every_kind
def test_a_member_that_changes_is_done_again(kind, tmp_path):
    size = max(map(len, FILES.values()))
    files = {name: data.ljust(size, b"\0") for name, data in FILES.items()}
    source, out = write_container(tmp_path / f"set.{kind}", files), tmp_path / "out"
    segment_files(source, out)
    write_container(source, files | {"ISIC_0000002.jpg": files["ISIC_0000003.jpg"]})
    segment_files(source, out)
    masks = masks_in(out)
    assert (
        masks["masks/ISIC_0000002_segmentation.png"] == masks["masks/ISIC_0000003_segmentation.png"]
    )


def test_other_processes_read_every_kind(expected, tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for kind in WRITERS:
            source = write_container(tmp_path / f"set.{kind}", FILES)
            segment_files(source, tmp_path / kind, executor=process)
            assert masks_in(tmp_path / kind) == expected


@every_kind
def test_a_damaged_member_fails_alone(kind, expected, tmp_path):
    damaged = {"ISIC_0000001.jpg": JPEG[:700], "broken.jpg": b"<html>"}
    segment_files(write_container(tmp_path / f"set.{kind}", damaged | FILES), tmp_path / "out")
    failed = [name for name, row in manifest(tmp_path / "out").items() if row["error"]]
    assert [name.removesuffix(".jpg") for name in failed] == ["ISIC_0000001", "broken"]
    assert masks_in(tmp_path / "out") == expected


@every_kind
@pytest.mark.parametrize("share", [0, 0.4])
def test_a_container_that_is_cut_short_says_so(kind, share, tmp_path):
    source = write_container(tmp_path / f"set.{kind}", FILES)
    os.truncate(source, int(source.stat().st_size * share) // 512 * 512)
    with pytest.raises(FolderError, match=rf"set\.{kind}: .*incomplete.*download"):
        segment_files(source, tmp_path / "out")


@every_kind
def test_a_container_without_images_says_so(kind, tmp_path):
    source = write_container(tmp_path / f"set.{kind}", {"notes.txt": b"text"})
    with pytest.raises(FolderError, match=r"no (encoded )?images|no photographs.*not an image"):
        segment_files(source, tmp_path / "out")


def test_containers_in_a_folder_are_named_as_the_cause(tmp_path):
    write_container(tmp_path / "set.parquet", FILES)
    with pytest.raises(FolderError, match=r"container.*name it"):
        segment_files(tmp_path, tmp_path / "out")
    assert segment_files(f"{tmp_path}/*.parquet", tmp_path / "out").segmented == 6


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar_names_are_those_that_tarfile_reads(dialect, tmp_path):
    files = {"./a.jpg": JPEG, "mål/é.jpg": b"x" * 512, f"{'deep/' * 25}b.jpg": b"", "a.json": b"{}"}
    source = write_tar(tmp_path / "set.tar", files, format=dialect)
    with tarfile.open(source, "a") as archive:
        for name, kind in (("hard.jpg", tarfile.LNKTYPE), ("soft.jpg", tarfile.SYMTYPE)):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, "a.jpg"
            archive.addfile(link)
    files |= {"hard.jpg": JPEG, "soft.jpg": JPEG}
    found = {name: storage.read(name) for name, _ in storage.members(str(source))}
    assert found == {f"{source}::{name.removeprefix('./')}": data for name, data in files.items()}


def test_a_damaged_tar_header_loses_one_member_and_says_so(tmp_path):
    source = write_tar(tmp_path / "set.tar", FILES)
    source.write_bytes(source.read_bytes().replace(b"ISIC_0000007", b"ISIC_000000X"))
    summary = segment_files(source, tmp_path / "out")
    assert (summary.segmented, summary.failed) == (5, 1)


def test_a_web_data_set_has_its_own_truth(run, tmp_path):
    for name, lesion in LESIONS.items():
        sample = {"jpg": FILES[f"{name}.jpg"], "mask.png": encoded(lesion.mask, "PNG"), "cls": b"1"}
        files = {f"{name}.{part}": data for part, data in sample.items()}
        last = write_tar(tmp_path / f"shard-{name[-1]}.tar", files)
    assert segment_files(f"{tmp_path}/shard-*.tar", tmp_path / "all").segmented == 6
    segment_files(last, tmp_path / "out")
    assert run("evaluate", tmp_path / "out", last).exit_code == 0
    assert run("evaluate", tmp_path / "all", tmp_path / "shard-*.tar").exit_code == 0


@pytest.mark.parametrize("form", [np.void, lambda data: np.frombuffer(data, np.uint8)])
def test_hdf5_may_have_groups_and_other_data(form, tmp_path):
    source = write_hdf5(tmp_path / "set.h5", {f"train/{n}": d for n, d in FILES.items()}, form)
    with h5py.File(source, "a") as file:
        file["labels"] = np.arange(6)
        file["about"] = "Six moles"
    summary = segment_files(source, tmp_path / "out")
    assert (summary.segmented, summary.failed) == (6, 0)
    assert list(manifest(tmp_path / "out")) == sorted(LESIONS)
    h5py.File(source, "a").close()  # The file is not left locked.


def test_masks_in_hdf5_are_truth_and_are_not_segmented(run, expected, tmp_path):
    files = {f"images/{name}": data for name, data in FILES.items()}
    files |= {f"masks/{name}": encoded(lesion.mask, "PNG") for name, lesion in LESIONS.items()}
    source = write_hdf5(tmp_path / "set.h5", files)
    segment_files(source, tmp_path / "out")
    assert masks_in(tmp_path / "out") == expected
    assert run("evaluate", tmp_path / "out", source).exit_code == 0


def test_one_of_several_columns_is_chosen(run, expected, tmp_path):
    masks = [encoded(lesion.mask, "PNG") for lesion in LESIONS.values()]
    columns = {"isic_id": list(LESIONS), "photo": list(FILES.values()), "mask": masks}
    pq.write_table(pa.table(columns | {"vector": [b"\1\2"] * 6}), source := tmp_path / "a.parquet")
    done = run("segment", source, "-o", tmp_path / "out")
    assert done.exit_code == 2
    assert "several columns of images ('photo', 'mask'); choose one with --column" in done.stderr
    with pytest.raises(FolderError, match="no images in a column 'vector'"):
        segment_files(source, tmp_path / "out", column="vector")
    assert run("segment", source, "-o", tmp_path / "out", "--column", "photo").exit_code == 0
    assert masks_in(tmp_path / "out") == expected
    assert run("evaluate", tmp_path / "out", source).exit_code == 0


@pytest.mark.parametrize("command", ["train", "verify"])
def test_every_command_takes_the_option_that_it_asks_for(command, run, tmp_path):
    masks = [encoded(lesion.mask, "PNG") for lesion in LESIONS.values()]
    source = tmp_path / "a.parquet"
    pq.write_table(pa.table({"image": list(FILES.values()), "mask": masks}), source)
    words = [command, source, "--method", "threshold"]
    if command == "train":
        pytest.importorskip("torch")
        words[2:] = [source, "-o", tmp_path / "model", "--from-scratch", "--set", "epochs=1"]
    assert "--column" in run(*words).stderr
    assert run(*words, "--column", "image").exit_code == 0


def write_pairs(path, seeds, photo_name, mask_name):
    """A table of pairs, with each cell's path made from its row's number."""
    lesions = list(enumerate(draw_lesion(seed, (64, 80)) for seed in seeds))
    photos = [{"bytes": encoded(each.image, "JPEG"), "path": photo_name(n)} for n, each in lesions]
    masks = [{"bytes": encoded(each.mask, "PNG"), "path": mask_name(n)} for n, each in lesions]
    pq.write_table(pa.table({"annotation": masks, "image": photos}), path)
    return path


def truths_by_row(out, truth, seeds):
    """The Jaccards that `evaluate` gives, and those of each row's mask with its own truth."""
    evaluation = evaluate(out, truth, borders=False)
    assert evaluation.problems == []
    lesions = (draw_lesion(seed, (64, 80)) for seed in seeds)
    right = [score(segment(encoded(image, "JPEG")).mask, mask).jaccard for image, mask in lesions]
    return sorted(each.jaccard for each in evaluation.scores.values()), sorted(right)


@pytest.mark.parametrize(
    ("photo_name", "mask_name"),
    [
        (lambda row: f"{row}.jpg", lambda row: f"{2 - row}.png"),
        (lambda row: f"{2 - row:06}.jpg", lambda row: None),
        (lambda row: f"ward{row}/photo.jpg", lambda row: f"task-{7 * row}.png"),
    ],
)
def test_a_mask_in_a_table_is_the_truth_of_its_row(photo_name, mask_name, tmp_path):
    source = write_pairs(tmp_path / "a.parquet", range(3), photo_name, mask_name)
    segment_files(source, tmp_path / "out", column="image")
    given, right = truths_by_row(tmp_path / "out", source, range(3))
    assert given == right


def test_the_shards_of_a_table_are_truth(tmp_path):
    (data := tmp_path / "data").mkdir()
    for index, name in enumerate(
        ["test-00000-of-00001", "train-00000-of-00002", "train-00001-of-00002"]
    ):
        write_pairs(
            data / f"{name}.parquet", [index, index + 3], lambda row: None, lambda row: None
        )
    segment_files(data / "*.parquet", tmp_path / "out", column="image")
    given, right = truths_by_row(tmp_path / "out", data / "*.parquet", range(6))
    assert given == right
    segment_files(data / "test-*", tmp_path / "test", column="image")
    assert evaluate(tmp_path / "test", data / "train-*").scores == {}
    with pytest.raises(FolderError, match="quoted glob"):
        evaluate(tmp_path / "out", data)


def test_rows_without_names_of_their_own_go_by_number(tmp_path):
    cells = [{"bytes": data, "path": "image.jpg"} for data in (JPEG, None, JPEG)]
    pq.write_table(pa.table({"image": cells}), tmp_path / "a.parquet", row_group_size=2)
    segment_files(tmp_path / "a.parquet", tmp_path / "out")
    statuses = {name: row["status"] for name, row in manifest(tmp_path / "out").items()}
    assert statuses == {"000000": "ok", "000001": "failed", "000002": "ok"}


def test_a_damaged_row_group_fails_alone(tmp_path):
    source = write_parquet(tmp_path / "a.parquet", FILES, row_group_size=2)
    place = pq.read_metadata(source).row_group(1).column(1).dictionary_page_offset
    with source.open("r+b") as file:
        file.seek(place)
        file.write(bytes(100))
    summary = segment_files(source, tmp_path / "out")
    assert (summary.segmented, summary.failed) == (4, 2)


def test_a_stream_is_read_in_linear_time_in_any_order(random):
    steps = []

    def read_from(start):
        for number in range(start, 500):
            steps.append(number)
            yield str(number).encode()

    stream = Stream(500, lambda _: 0, read_from)
    for number in random.permutation(500):
        assert int(stream.read(number)) == number
    assert len(steps) < 8 * 500


def test_files_and_cells_are_taken_as_bytes(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    just_saved = io.BytesIO()
    just_saved.write(JPEG)
    with h5py.File(tmp_path / "a.h5", "w") as store, (tmp_path / "a.jpg").open("rb") as file:
        row = np.frombuffer(JPEG, np.uint8)
        store["string"], store["opaque"], store["row"] = np.bytes_(JPEG), np.void(JPEG), row
        store.create_dataset("ragged", (), h5py.vlen_dtype(np.uint8))[()] = row
        cell = {"bytes": JPEG, "path": "a.jpg"}
        sources = [file, just_saved, cell, pa.py_buffer(JPEG), pa.BufferReader(JPEG)]
        sources += [pa.scalar(JPEG), pa.scalar(cell), *store.values()]
        sources += [dataset[()] for dataset in store.values()]
        for source in sources:
            assert np.array_equal(segment(source).mask, segment(JPEG).mask), source


def test_a_column_goes_to_segment_many():
    first, empty = segment_many(pa.chunked_array([[JPEG], [None]], pa.binary()))
    assert first.result.area == segment(JPEG).area
    assert "the cell is empty" in str(empty.error)


def test_a_file_that_is_open_as_text_is_refused_by_name(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    with (tmp_path / "a.jpg").open() as file, pytest.raises(ImageError, match=r"a\.jpg: .*'rb'"):
        segment(file)
