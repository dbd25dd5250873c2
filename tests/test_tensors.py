import contextlib
import io
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import lesionfast
from lesionfast import ImageError, ParameterError
from lesionfast.files.containers.stream import Stream
from lesionfast.methods.auto.pieces import choose_piece, merits
from lesionfast.network.weights import load_weights
from lesionfast.samples import SAMPLES, draw_lesion
from tests import containers
from tests.helpers import encoded, jaccard, manifest, random_mask, random_shape, with_margins

torch = pytest.importorskip("torch")
pieces = pytest.importorskip("lesionfast.tensors.pieces")
detection = pytest.importorskip("lesionfast.tensors.detection")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


def tensor(image, device):
    return torch.tensor(image, device=device).movedim(-1, -3)


def assert_like_the_cpu_path(result, images, method=None):
    parts = zip(images, result.masks, result.boxes, result.confidences, strict=True)
    for index, (image, mask, box, confidence) in enumerate(parts):
        expected = lesionfast.segment(image, method)
        assert jaccard(mask.cpu().numpy(), expected.mask) > 0.97
        assert box.tolist() == pytest.approx(expected.bbox, abs=2)
        for flag, values in result.flags.items():
            assert bool(values[index]) == (flag in expected.flags)
        assert float(confidence) == pytest.approx(expected.confidence, abs=0.02)


@pytest.fixture
def integer_network(monkeypatch):
    """The CPU's network in place of PyTorch's, so that only the rules round it can differ."""
    from lesionfast.tensors.model import Outputs

    def run(planes):
        inputs = planes.float().cpu().contiguous().numpy()
        heads = np.stack([load_weights().network.head(each) for each in inputs])
        return Outputs.of(torch.tensor(heads, device=planes.device))

    monkeypatch.setattr("lesionfast.tensors.prediction._on_device", lambda *_: run)


@pytest.mark.usefixtures("integer_network")
@pytest.mark.parametrize("shape", [(300, 410), (410, 300)])
def test_a_batch(device, shape):
    tiny = {"radius": 0.04, "centre": (0.3, 0.62)}
    images = np.stack(
        [draw_lesion(0, shape, **traits).image for traits in (*SAMPLES.values(), tiny)]
    )
    result = lesionfast.segment_tensors(batch := tensor(images, device))
    assert (result.masks.shape, result.masks.dtype) == ((7, *shape), torch.bool)
    assert {
        each.device for each in (result.masks, result.boxes, result.confidences, result.crops())
    } == {batch.device}
    assert_like_the_cpu_path(result, images)
    assert_like_the_cpu_path(lesionfast.segment_tensors(batch / 255), images)


def test_a_list_of_sizes_with_other_parameters(device):
    images = [
        draw_lesion(1, shape, radius=0.15).image for shape in ((90, 120), (333, 200), (700, 700))
    ]
    method = lesionfast.Auto(flips=1, threshold=0.3)
    result = lesionfast.segment_tensors([tensor(image, device) for image in images], method)
    assert_like_the_cpu_path(result, images, method)


def two_lesions(shape, radius, pigment):
    """A strong lesion on the left, and one of the given pigment on the right."""
    left = draw_lesion(0, shape, centre=(0.5, 0.25), radius=radius).image
    right = draw_lesion(1, shape, centre=(0.5, 0.75), radius=radius, pigment=pigment).image
    return np.hstack([left[:, : shape[1] // 2], right[:, shape[1] // 2 :]])


def test_both_paths_see_several_lesions_at_the_method_s_threshold(device):
    images = [two_lesions((192, 256), 0.15, pigment) for pigment in np.linspace(0.04, 0.3, 20)]
    counts = []
    for method in (lesionfast.Auto(threshold=0.01), lesionfast.Auto(threshold=0.99)):
        found = detection.coarse_detections([tensor(image, device) for image in images], method)
        on_tensors = sum("several_lesions" in each.quality.flags for each in found)
        on_cpu = sum("several_lesions" in lesionfast.segment(each, method).flags for each in images)
        counts.append((on_tensors, on_cpu))
        assert abs(on_tensors - on_cpu) <= 1  # One pigment may be too near the limit to tell.
    assert min(counts[0]) > max(counts[1])


def test_both_paths_cut_off_margins(device):
    portrait = draw_lesion(0, (300, 200)).image
    small = draw_lesion(1, (200, 300), radius=0.06, centre=(0.3, 0.7)).image
    images = [
        with_margins(portrait, (0, 0, 90, 110), 255),
        with_margins(small, (60, 40, 50, 50), 0),
        draw_lesion(2, (300, 400)).image,
    ]
    assert_like_the_cpu_path(lesionfast.segment_tensors(tensor(np.stack(images), device)), images)


@pytest.mark.parametrize("shape", [(300, 400), (400, 300)])
@pytest.mark.parametrize("kind", ["point", "box"])
def test_both_paths_take_prompts(device, shape, kind):
    radii = np.array([0.1, 0.04, 0.1])
    images = [two_lesions(shape, radius, 0.8) for radius in radii]
    prompts = np.multiply([(0.5, 0.25), (0.5, 0.75), (0.5, 0.75)], shape)
    if kind == "box":
        prompts = np.hstack([prompts - 330 * radii[:, None], prompts + 330 * radii[:, None]])
    batch = tensor(np.stack(images), device)
    result = lesionfast.segment_tensors(batch, **{kind: torch.tensor(prompts, device=device)})
    for image, prompt, mask in zip(images, prompts, result.masks.cpu().numpy(), strict=True):
        assert jaccard(mask, lesionfast.segment(image, **{kind: prompt}).mask) > 0.95
    with pytest.raises(ParameterError, match="one for each image"):
        lesionfast.segment_tensors(batch, **{kind: prompts[:2]})


def test_both_paths_choose_the_same_piece_for_a_mark(random):
    mask = random_mask(random, random_shape(random, 90))
    marks = random.random((3, *mask.shape)) < np.array([0, 0.001, 0.1])[:, None, None]
    marks[1] &= ~mask  # It touches no piece, so the nearest is chosen.
    likely = pieces.Pieces(torch.tensor(np.stack([mask] * 3)), diagonals=True)
    chosen = likely.best(merits(likely.runs(), torch.tensor(marks), torch))
    expected = [choose_piece(mask, each) for each in marks]
    assert np.array_equal(pieces.filled(likely.masks(chosen)), expected)


def test_crops_and_a_blank_image(device, sample):
    images = tensor(np.stack([sample.image, np.full_like(sample.image, 99)]), device)
    result = lesionfast.segment_tensors(images)
    assert (result.boxes[1].tolist(), result.confidences[1], result.masks[1].any()) == (
        [0] * 4,
        0,
        False,
    )
    top, left, bottom, right = result.boxes[0].tolist()
    crops = result.crops((bottom - top, right - left), margin=0)
    assert torch.equal(crops[0], images[0, :, top:bottom, left:right])
    assert (result.crops((60, 80))[1] == 99).all()


@pytest.mark.parametrize("size", [64, (40, 90)])
def test_crops_are_those_of_the_cpu_path(device, size):
    images = [
        draw_lesion(seed, shape, centre=(0.3, 0.6), radius=radius).image
        for seed, shape, radius in [(0, (200, 300), 0.1), (1, (300, 120), 0.3)]
    ]
    images.append(np.full((90, 120, 3), 99, np.uint8))
    result = lesionfast.segment_tensors([tensor(each, device) for each in images])
    boxes = [lesionfast.segment(image).bbox or (0, 0, 0, 0) for image in images]
    crops = replace(result, boxes=torch.tensor(boxes, device=device)).crops(size)
    for image, crop in zip(images, crops.cpu().permute(0, 2, 3, 1).numpy(), strict=True):
        expected = lesionfast.CropToLesion(size=size)(image)
        # The filters differ.
        assert np.abs(crop.astype(int) - expected).mean() < 3


def test_pieces_equal_scipy_s(random):
    mask = random_mask(random, random_shape(random, 90))
    found = pieces.Pieces(torch.tensor(np.stack([~mask, mask, mask & False])), diagonals=True)
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    largest = mask & (labels == np.bincount(labels[mask], minlength=1).argmax())
    assert np.array_equal(found.masks(found.best(found.sizes()))[1:], [largest, mask & False])
    assert np.array_equal(
        pieces.filled(torch.tensor(mask[None]))[0], ndimage.binary_fill_holes(mask)
    )


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (lambda: torch.zeros(3, 9, 9), "give \\(n, channels"),
        (lambda: torch.zeros(1, 9, 9, 3), "1 or 3 channels"),
        (lambda: torch.full((1, 3, 9, 9), -1.0), "undo any normalisation"),
        (lambda: torch.full((1, 3, 9, 9), np.nan), "NaN"),
        (lambda: torch.zeros(1, 3, 9, 9).long(), "uint8"),
        (lambda: [], "at least one"),
        (lambda: np.zeros((1, 3, 9, 9)), "give a tensor"),
    ],
)
def test_bad_images(images, message):
    with pytest.raises(ImageError, match=message):
        lesionfast.segment_tensors(images())


def test_only_auto_runs_on_tensors():
    with pytest.raises(ParameterError, match="only auto"):
        lesionfast.segment_tensors(torch.zeros(1, 3, 9, 9), "snake")


def test_a_gpu_that_is_not_there_and_a_method_that_has_none(run, photos, tmp_path):
    for words, message in (
        (["cuda:99"], "cannot use the device"),
        (["cuda", "-m", "snake"], "only auto"),
    ):
        done = run("segment", photos, "-o", tmp_path / "out", "--device", *words)
        assert (done.exit_code, message in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.fixture(params=["stand-in", pytest.param("real", marks=needs_gpu)])
def gpu(request, monkeypatch):
    """The stand-in lets the GPU's stage run on the CPU. Like nvJPEG, it passes over damage."""
    if request.param == "real":
        return

    def decode_jpeg(files, mode, device):
        try:
            pictures = [Image.open(io.BytesIO(file.numpy())).convert(mode) for file in files]
        except OSError as error:
            raise RuntimeError(error) from error
        return [tensor(np.asarray(picture), "cpu") for picture in pictures]

    monkeypatch.setitem(sys.modules, "torchvision.io", SimpleNamespace(decode_jpeg=decode_jpeg))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (1 << 30, 1 << 30))
    monkeypatch.setattr(torch.cuda, "Stream", mock.Mock())
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)


@pytest.mark.parametrize("name", ["in.tar.gz", "in.parquet", "in.hdf5"])
def test_a_gpu_takes_a_containers_members_and_unpacks_each_once(gpu, tmp_path, caplog, name):
    container = containers.write_container(tmp_path / name, containers.small_jpegs(4))
    with mock.patch.object(Stream, "read", autospec=True, side_effect=Stream.read) as read:
        lesionfast.segment_files(container, tmp_path / "cpu")
        on_the_cpu = read.call_count
        assert lesionfast.segment_files(container, tmp_path / "gpu", device="cuda").segmented == 4
    assert read.call_count - on_the_cpu <= on_the_cpu
    assert "left to the CPU" not in caplog.text


def test_a_gpu_leaves_stored_masks_alone(gpu, tmp_path, caplog):
    photos = containers.write_folder(tmp_path / "in", containers.small_jpegs(2))
    lesionfast.segment_files(photos, tmp_path / "out", device="cuda")
    with mock.patch("lesionfast.tensors.files.coarse_detections") as network:
        lesionfast.segment_files(photos, tmp_path / "out", device="cuda", crops=True)
    assert len(list((tmp_path / "out/crops").iterdir())) == 2
    assert not network.called
    assert "left to the CPU" not in caplog.text


def test_files_of_every_kind_on_a_gpu(gpu, tmp_path, caplog):
    (photos := tmp_path / "in").mkdir()
    image = Image.fromarray(draw_lesion(1, (301, 403), centre=(0.4, 0.6), radius=0.2).image)
    (exif := Image.Exif())[0x0112] = 6
    whole = encoded(image, "JPEG")
    files = {
        "plain.jpg": whole,
        "portrait.jpg": encoded(image.transpose(Image.Transpose.TRANSPOSE), "JPEG", subsampling=0),
        "turned.jpg": encoded(image, "JPEG", exif=exif),
        "unconverted.jpg": encoded(image, "JPEG", keep_rgb=True),
        "progressive.jpg": encoded(image, "JPEG", progressive=True),
        "grey.jpg": encoded(image.convert("L"), "JPEG"),
        "cmyk.jpg": encoded(image.convert("CMYK"), "JPEG"),
        "lossless.png": encoded(image, "PNG"),
        "blank.jpg": encoded(Image.new("RGB", (64, 48), "tan"), "JPEG"),
        "truncated.jpg": whole[: len(whole) // 2],
        "cut and ended.jpg": whole[: len(whole) // 2] + whole[-2:],
        "no tables.jpg": whole.replace(b"\xff\xdb", b"\xff\xfe"),
    }
    for name, data in files.items():
        (photos / name).write_bytes(data)
    for device in ("cpu", "cuda"):
        summary = lesionfast.segment_files(photos, tmp_path / device, device=device, crops=True)
        assert summary.failed == 3
    assert "7 of 12 files were left to the CPU" in caplog.text
    for cpu, gpu in zip(
        manifest(tmp_path / "cpu").values(), manifest(tmp_path / "cuda").values(), strict=True
    ):
        assert [cpu[each] for each in ("error", "flags", "orientation")] == [
            gpu[each] for each in ("error", "flags", "orientation")
        ], cpu["image"]
        if int(cpu["area"] or 0):
            masks = (
                np.asarray(Image.open(tmp_path / each / cpu["mask"])) != 0
                for each in ("cpu", "cuda")
            )
            assert jaccard(*masks) > 0.98, cpu["image"]
