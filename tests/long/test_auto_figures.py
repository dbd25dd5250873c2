"""The figures of the model card. `pytest -m long -s` on this file prints them."""

import csv
import itertools
from collections import defaultdict

import numpy as np
import pytest

import lesionfast
from tests import scenes
from tests.helpers import encoded, jaccard, with_margins

pytestmark = pytest.mark.long

FAILED = 0.65


def reach(value, goal, floor):
    """Below the floor is a regression. Between it and the goal is a known shortfall."""
    assert value >= floor
    if value < goal:
        pytest.xfail(f"{value:.3f} is short of the goal, {goal:.3f}")


@pytest.fixture(scope="module")
def sets(data):
    return {
        name: [
            (np.asarray(image), np.asarray(mask) > 0) for image, mask in scenes.pairs(data / name)
        ]
        for name in ("validation", "phone-check")
    }


@pytest.fixture(scope="module")
def results(sets):
    return {name: [lesionfast.segment(image) for image, _ in pairs] for name, pairs in sets.items()}


@pytest.fixture(scope="module")
def scores(sets, results):
    return {
        name: np.array([jaccard(r.mask, t) for r, (_, t) in zip(results[name], pairs, strict=True)])
        for name, pairs in sets.items()
    }


@pytest.fixture(scope="module")
def parts(data):
    """Patches of bare skin and cut-out lesions, from photographs that no weights learnt from."""
    pairs = [*scenes.pairs(data / "validation"), *scenes.pairs(data / "phone-check")]
    skins = [skin for pair in pairs if (skin := scenes.bare_skin(*pair))]
    lesions = [lesion for pair in pairs if (lesion := scenes.cut_out(*pair))]
    return skins, lesions


def draw_scene(parts, shares, random, is_plain=False):
    skins, lesions = parts
    chosen = [
        scenes.plain_mole(random) if is_plain else lesions[random.integers(len(lesions))]
        for _ in shares
    ]
    return scenes.scene(skins[random.integers(len(skins))], chosen, shares, random)


def test_dermoscopic_images(scores):
    ours = scores["validation"]
    thresholded = np.mean(ours * (ours >= FAILED))
    print(f"\nvalidation: {ours.mean():.3f}, thresholded {thresholded:.3f}")
    assert thresholded >= 0.69
    reach(ours.mean(), goal=0.795, floor=0.78)
    reach(thresholded, goal=0.72, floor=0.69)


def test_phone_photographs(data, scores):
    ours = scores["phone-check"]
    print(f"\nphone-check: {ours.mean():.3f}")
    names = sorted(path.stem for path in (data / "phone-check/images").glob("*.jpg"))
    groups = defaultdict(list)
    with (data / "phone-check/metadata.csv").open() as file:
        for row, column in itertools.product(csv.DictReader(file), ("diagnosis", "fitzpatrick")):
            groups[column, row[column]].append(ours[names.index(row["image"])])
    for (column, value), group in sorted(groups.items()):
        print(f"  {column} {value or 'unknown'}: {np.mean(group):.2f} on {len(group)}")
    reach(ours.mean(), goal=0.62, floor=0.61)


@pytest.mark.parametrize(
    ("name", "goal", "floor"), [("validation", 0.87, 0.87), ("phone-check", 0.8, 0.76)]
)
def test_a_box_up_to_8_percent_too_wide(sets, name, goal, floor):
    random = np.random.default_rng(0)
    ours = []
    for image, truth in sets[name]:
        pixels = np.argwhere(truth)
        first, last = pixels.min(axis=0), pixels.max(axis=0) + 1
        before, after = random.uniform(0, 0.08, (2, 2)) * (last - first)
        box = np.round([*(first - before), *(last + after)])
        ours.append(jaccard(lesionfast.segment(image, box=box).mask, truth))
    print(f"\n{name}, with a box: {np.mean(ours):.3f}")
    reach(np.mean(ours), goal, floor)


@pytest.mark.parametrize(("name", "least"), [("validation", 0), ("phone-check", 0.66)])
def test_a_click_near_the_middle(sets, scores, name, least):
    ours = []
    for image, truth in sets[name]:
        pixels = np.argwhere(truth)
        point = pixels[np.hypot(*(pixels - pixels.mean(axis=0)).T).argmin()]
        ours.append(jaccard(lesionfast.segment(image, point=point).mask, truth))
    print(f"\n{name}, with a click: {np.mean(ours):.3f}")
    without = scores[name].mean()
    reach(np.mean(ours), goal=max(least, without), floor=without - 0.005)


@pytest.mark.parametrize("share", [0.015, 0.02, 0.04])
def test_one_small_mole(parts, share):
    random = np.random.default_rng(0)
    found = []
    for index in range(80):
        image, (truth,) = draw_scene(parts, [share], random, is_plain=index % 2)
        found.append(jaccard(lesionfast.segment(image).mask, truth) > 0.5)
    print(f"\na mole at {share:.1%}: {np.mean(found):.0%} found")
    reach(np.mean(found), goal=0.9 if share >= 0.02 else 0.8, floor=0.8)


def test_three_moles(parts, results):
    random = np.random.default_rng(0)
    flagged, hits, reported = [], 0, 0
    for index in range(50):
        image, truths = draw_scene(parts, random.uniform(0.05, 0.08, 3), random, index % 2)
        flagged.append("several_lesions" in lesionfast.segment(image).flags)
        found = lesionfast.segment_all(image)
        reported += len(found)
        hits += sum(any(jaccard(each.mask, truth) > 0.5 for each in found) for truth in truths)
    figures = np.mean(flagged), hits / (3 * len(flagged)), hits / reported
    alarms = np.mean(["several_lesions" in result.flags for result in results["validation"]])
    print("\nthree moles: flag, recall and precision", np.round(figures, 2))
    print(f"the flag is on {alarms:.0%} of validation")
    assert min(figures) >= 0.9
    assert alarms <= 0.1


#: The top, bottom, left and right margins, as shares of the photograph's sides.
MARGINS = {"side bars": (0, 0, 1, 1), "letterbox": (0.3, 0.3, 0, 0), "border": (0.36,) * 4}


@pytest.mark.parametrize("name", ["validation", "phone-check"])
def test_margins(sets, scores, name):
    losses = {}
    for (kind, shares), colour in itertools.product(MARGINS.items(), (255, 128, 0)):
        changes = []
        # Every third image keeps this check quick.
        for (image, truth), plain in zip(sets[name][::3], scores[name][::3], strict=True):
            widths = (np.repeat(truth.shape, 2) * shares).astype(int)
            mask = lesionfast.segment(with_margins(image, widths, colour)).mask
            changes.append(plain - jaccard(mask, with_margins(truth, widths, False)))
        losses[f"{kind} of {colour}"] = round(float(np.mean(changes)), 3)
    print(f"\n{name} loses", losses)
    assert max(losses.values()) <= 0.02


def framed(image):
    """Dark beyond an ellipse that leaves out the corners."""
    rows, columns = (np.linspace(-1, 1, size) for size in image.shape[:2])
    return np.where(np.hypot(rows[:, None], columns)[..., None] < 1.15, image, np.uint8(8))


CHANGES = {
    "flipped": lambda image: image[:, ::-1],
    "darkened": lambda image: (image * np.float32(0.55)).astype(np.uint8),
    "colour cast": lambda image: (image * np.float32([1, 0.9, 0.72])).astype(np.uint8),
    "dark frame": framed,
    "JPEG 50": lambda image: encoded(image, "JPEG", quality=50),
}


@pytest.mark.parametrize("name", ["validation", "phone-check"])
def test_other_lights_and_files(sets, scores, name):
    losses = {}
    for kind, change in CHANGES.items():
        ours = [
            jaccard(
                lesionfast.segment(change(image)).mask, truth[:, :: -1 if kind == "flipped" else 1]
            )
            for image, truth in sets[name]
        ]
        losses[kind] = round(float(scores[name].mean() - np.mean(ours)), 3)
    print(f"\n{name} loses", losses)
    assert max(losses.values()) <= 0.02


def test_pictures_without_skin():
    found = [lesionfast.segment(picture) for picture in scenes.pictures_without_skin()]
    doubted = np.mean([result.confidence < 0.5 for result in found])
    flagged = np.mean(["not_skin" in result.flags for result in found])
    print(f"\nof {len(found)} pictures without skin, {doubted:.0%} doubted, {flagged:.0%} flagged")
    assert doubted >= 0.95


def test_bare_skin(parts):
    doubted = np.mean([lesionfast.segment(skin).confidence < 0.5 for skin in parts[0]])
    print(f"\nof {len(parts[0])} patches of bare skin, {doubted:.0%} doubted")
    reach(doubted, goal=0.9, floor=0.85)


@pytest.mark.parametrize("name", ["validation", "phone-check"])
def test_the_mean_confidence_is_the_mean_jaccard(results, scores, name):
    confidences = [result.confidence for result in results[name]]
    correlation = np.corrcoef(confidences, scores[name])[0, 1]
    rejected = sum("not_skin" in result.flags for result in results[name])
    print(f"\n{name}: confidence {np.mean(confidences):.3f}, correlation {correlation:.2f}")
    print(f"{rejected} are taken for something else than skin")
    assert np.mean(confidences) == pytest.approx(scores[name].mean(), abs=0.05)


def test_the_least_confident_fifth_holds_most_failures(results, scores):
    failed = scores["validation"] < FAILED
    order = np.argsort([result.confidence for result in results["validation"]])
    caught = failed[order[: failed.size // 5]].sum()
    print(f"\nthe least confident fifth holds {caught} of {failed.sum()} failures")
    reach(caught / failed.sum(), goal=0.65, floor=0.45)
