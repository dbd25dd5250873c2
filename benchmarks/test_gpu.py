"""A GPU beside all the CPUs of its machine. It needs none of the peers, so it may run alone:

pytest --noconftest -s benchmarks/test_gpu.py
"""

import itertools
import multiprocessing
import os
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lesionfast
from tests.helpers import jaccard

torch = pytest.importorskip("torch")
DATA, CPUS = Path(os.environ.get("LESIONFAST_DATA", "none")), sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(
    not (torch.cuda.device_count() and DATA.exists()), reason="it needs a GPU and LESIONFAST_DATA"
)
ARRAYS = []


def rate(name, count, work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    print(f"\n{name}: {count / (time.perf_counter() - began):,.0f} images a second", end="")


def on_the_cpu(index):
    return lesionfast.segment(ARRAYS[index % len(ARRAYS)]).mask.size


def test_decoded_batches():
    ARRAYS[:] = [np.asarray(Image.open(path)) for path in sorted(DATA.glob("validation/images/*"))]
    expected = [lesionfast.segment(image).mask for image in ARRAYS]
    with multiprocessing.get_context("fork").Pool(len(CPUS)) as pool:
        pool.map(on_the_cpu, range(300))
        rate(f"{len(CPUS)} processes", 6000, pool.map, on_the_cpu, range(6000))
    images = torch.tensor(np.stack(ARRAYS), device="cuda").movedim(-1, 1).contiguous()
    agreement = np.mean(
        list(map(jaccard, lesionfast.segment_tensors(images).masks.cpu().numpy(), expected))
    )
    print(f"\nmean Jaccard against the CPU's masks: {agreement:.4f}", end="")
    assert agreement >= 0.99

    def repeatedly(batch, times):
        for _ in range(times):
            lesionfast.segment_tensors(batch)
        torch.cuda.synchronize()

    for size in (64, 256, 1024, 2048):
        repeatedly(batch := images[torch.arange(size) % len(images)], 2)
        torch.cuda.reset_peak_memory_stats()
        rate(f"batches of {size}", 10 * size, repeatedly, batch, 10)
        print(
            f", {(torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()) / 1e9:.1f} GB",
            end="",
        )


def test_scores_from_files(tmp_path):
    scores = []
    for device in ("cpu", "cuda"):
        lesionfast.segment_files(DATA / "validation/images", tmp_path / device, device=device)
        evaluation = lesionfast.evaluate(
            tmp_path / device, DATA / "validation/masks", borders=False
        )
        scores.append(evaluation.summary()["jaccard"])
    print("\nmean Jaccard from files: {:.4f} on the CPU, {:.4f} on the GPU".format(*scores), end="")
    assert scores[1] == pytest.approx(scores[0], abs=0.005)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("cores", sorted({min(4, len(CPUS)), len(CPUS)}))
def test_files_to_masks(tmp_path, cores, device):
    """Up to three photographs of each size from 1 to 12 megapixels, in turn."""
    by_size = {}
    for path in sorted([*DATA.glob("originals/images/*"), *DATA.glob("large/images/*")]):
        by_size.setdefault(Image.open(path).size, []).append(path)
    paths = [path for size in by_size if np.prod(size) > 1e6 for path in by_size[size][:3]]
    (photos := tmp_path / "in").mkdir()
    count = 10_000 if device == "cuda" or cores > 4 else 2500
    for index, path in zip(range(count), itertools.cycle(paths)):
        (photos / f"{index}.jpg").symlink_to(path.resolve())
    threads = [int(each.name) for each in Path("/proc/self/task").iterdir()]
    try:
        [os.sched_setaffinity(thread, CPUS[:cores]) for thread in threads]
        rate(
            f"files, {device}, {cores} cores",
            count,
            lesionfast.segment_files,
            photos,
            tmp_path / "out",
            device=device,
        )
    finally:
        os.sched_setaffinity(0, CPUS)
    assert len(list(tmp_path.glob("out/masks/*"))) == count
