import errno
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from lesionfast import Auto, FolderError, segment_files
from lesionfast.network.weights import SHIPPED
from tests.formats.test_formats import SAMPLES
from tests.helpers import manifest, many_photos, masks_in, python, start, wait_for


def counts(summary):
    return summary.segmented, summary.failed, summary.already_done


def test_only_what_is_missing_failed_or_changed_is_done_again(tmp_path):
    photos, out = many_photos(tmp_path / "in", 6), tmp_path / "out"
    whole = (photos / "ISIC_0000000.jpg").read_bytes()
    (photos / "ISIC_0000000.jpg").write_bytes(whole[:700])
    assert counts(segment_files(photos, out)) == (5, 1, 0)
    assert counts(segment_files(photos, out)) == (0, 1, 5)
    (photos / "ISIC_0000000.jpg").write_bytes(whole)
    os.utime(photos / "ISIC_0000001.jpg", (1, 1))
    (out / "masks/ISIC_0000002_segmentation.png").unlink()
    (out / "masks/ISIC_0000003_segmentation.png").write_bytes(b"")
    with (out / ".lesionfast/journals/1-of-1.log").open("ab") as journal:
        journal.write(b'\n9000000000000000000 {"image":"ISIC_0000004.jpg","sta')
    assert counts(segment_files(photos, out)) == (3, 0, 3)
    assert counts(segment_files(photos, out, overlays=True)) == (6, 0, 0)
    assert counts(segment_files(photos.rename(tmp_path / "moved"), out)) == (0, 0, 6)
    assert all("/moved/" in row["source"] for row in manifest(out).values())
    segment_files(tmp_path / "moved", tmp_path / "clean")
    assert masks_in(out) == masks_in(tmp_path / "clean")


def test_no_stale_mask_outlives_its_photograph_or_its_name(photos, tmp_path):
    segment_files(photos, out := tmp_path / "out")
    (photos / "ISIC_0000000.jpg").write_bytes(b"junk")
    shutil.copy(photos / "ISIC_0000001.jpg", photos / "ISIC_0000001.jpeg")
    segment_files([photos, many_photos(tmp_path / "more", 1)], out)
    assert set(masks_in(out)) == {row["mask"] for row in manifest(out).values() if row["mask"]}
    assert (len(manifest(out)), len(masks_in(out))) == (5, 4)


def test_outputs_survive_another_root_and_an_absent_drive(photos, tmp_path):
    (listing := tmp_path / "list.txt").write_text("\n".join(map(str, photos.iterdir())))
    segment_files(listing, out := tmp_path / "out", crops=True)
    before = masks_in(out)
    assert counts(segment_files([photos, many_photos(tmp_path / "more", 1)], out)) == (1, 0, 3)
    photos.rename(tmp_path / "away")
    assert counts(segment_files(listing, out, coco=True)) == (0, 3, 0)
    assert before.items() <= masks_in(out).items()
    assert len(list((out / "crops").iterdir())) == 3
    assert len(json.loads((out / "coco.json").read_text())["annotations"]) == 4


def test_overwriting_spares_files_that_are_not_ours(photos, tmp_path):
    segment_files(photos, out := tmp_path / "out", overlays=True)
    (out / "masks/mine.png").touch()
    segment_files(photos, out, "threshold", overwrite=True)
    assert (len(masks_in(out)), list((out / "overlays").iterdir())) == (4, [])


def test_shards_merge_into_one_manifest(run, tmp_path):
    photos, out = many_photos(tmp_path / "in", 30), tmp_path / "out"
    shards = [start("segment", photos, "-o", out, "--shard", f"{index}/3") for index in (1, 2, 3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert len(manifest(out)) == len(masks_in(out)) == 30
    assert counts(segment_files(photos, out)) == (0, 0, 30)
    assert run("segment", photos, "-o", out, "--shard", "0/3").exit_code == 2


def test_a_second_run_in_the_folder_is_refused(photos, tmp_path):
    def meet(record, summary):
        for options in ({}, {"method": "threshold", "overwrite": True, "shard": (1, 2)}):
            with pytest.raises(FolderError, match="another run is writing"):
                segment_files(photos, tmp_path / "out", **options)

    assert counts(segment_files(photos, tmp_path / "out", on_record=meet)) == (3, 0, 0)


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_goes_on(tmp_path, stop):
    photos, out = many_photos(tmp_path / "in", 300), tmp_path / "out"
    process = start(
        "segment",
        photos,
        "-o",
        out,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: len(list(out.glob("masks/*"))) > 40)
    process.send_signal(getattr(signal, stop))
    assert process.wait() != 0
    assert 20 < segment_files(photos, out).already_done < 300
    assert len(set(masks_in(out).values())) == 7
    assert len(manifest(out)) == len(masks_in(out)) == 300


def test_a_full_disk_stops_the_run_and_loses_nothing(run, tmp_path, monkeypatch):
    photos, out, replace = many_photos(tmp_path / "in", 30), tmp_path / "out", os.replace

    def filling(source, target):
        if len(list(out.glob("masks/*"))) >= 10:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", filling)
        done = run("segment", photos, "-o", out, "--workers", 1)
    assert (done.exit_code, "No space left" in done.stderr) == (2, True)
    assert not list(out.rglob("*.partial"))
    assert segment_files(photos, out).already_done >= 8


def test_a_crashed_worker_loses_no_finished_work(tmp_path):
    photos, out = many_photos(tmp_path / "in", 60), tmp_path / "out"

    def crash(record, summary):
        if summary.segmented == 5:
            multiprocessing.active_children()[0].kill()

    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes,
        pytest.raises(FolderError, match="workers were lost"),
    ):
        segment_files(photos, out, executor=processes, workers=1, on_record=crash)
    assert segment_files(photos, out).already_done >= 5


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it reads /proc")
def test_many_files_go_to_processes_that_do_not_outlive_a_kill(tmp_path):
    photos, out = many_photos(tmp_path / "in", 800, (32, 48)), tmp_path / "out"
    process = start("segment", photos, "-o", out, "-j", 3, stderr=subprocess.PIPE)
    wait_for(lambda: any(out.glob("masks/*")))
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    process.kill()
    process.communicate(timeout=30)  # It waits for all who share the pipe.
    assert len(children) >= 3
    segment_files(photos, out, workers=1)
    segment_files(photos, tmp_path / "pooled", workers=3)
    assert masks_in(out) == masks_in(tmp_path / "pooled")


def test_weights_that_change_during_a_run_are_not_mixed_in(tmp_path):
    weights = shutil.copy(SHIPPED, tmp_path)

    def swap(record, summary):
        Path(shutil.copy(SAMPLES / "weights.npz", tmp_path / "new")).replace(weights)

    photos, out = many_photos(tmp_path / "in", 20), tmp_path / "out"
    segment_files(photos, out, Auto(weights=weights), workers=1, on_record=swap)
    assert {row["error"] for row in manifest(out).values()} == {
        "",
        "the weights have changed since the run began",
    }
    assert max(int(row["area"] or 0) for row in manifest(out).values()) < 96 * 128


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it pins a process")
def test_default_workers_follow_the_usable_cpus():
    code = """
import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from lesionfast.batch.pool import count_workers; print(count_workers(None))"""
    assert python(code) == "1"
