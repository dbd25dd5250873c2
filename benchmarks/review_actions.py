"""How far a few actions on the review page mend the worst masks of a data set.

python -m benchmarks.review_actions FOLDER, which holds images/ and masks/

A simulated person, who knows the true mask, uses the page's own tools. The first action is a click
or a box, placed with an error. Each later one is the first of these that applies: remove a piece
that misses the lesion; press tighter or looser until the area is about right, once; or dab the
largest mistake with the brush or the eraser. An action that does harm is undone, and still counts.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

import lesionfast
from lesionfast.core.outline import Outline
from lesionfast.files.images import open_photo
from lesionfast.files.masks import read_mask
from lesionfast.review import pieces

WORST = 30
ACTIONS = 3
REPEATS = 5
#: The most that a box's side is off, as a share of the lesion's extent.
BOX_ERROR = 0.1
MOST_PRESSES = 8


def jaccard(outline, truth):
    mask = outline.to_mask()
    return (mask & truth).sum() / (mask | truth).sum()


def click(photo, mask, truth, random):
    """Anywhere that is at least half as deep inside the lesion as its middle."""
    depth = ndimage.distance_transform_edt(truth)
    return pieces.add_at(photo, mask, tuple(random.choice(np.argwhere(depth >= depth.max() / 2))))


def box(photo, mask, truth, random):
    corners = np.reshape(Outline.from_mask(truth).bbox, (2, 2))
    errors = random.uniform(-BOX_ERROR, BOX_ERROR, (2, 2)) * np.ptp(corners, axis=0)
    drawn = (corners + errors).round().clip(0, truth.shape).astype(int)
    return pieces.add_in(photo, mask, tuple(drawn.ravel().tolist()))


def stray_pixel(mask, truth):
    """One of the largest piece that misses the lesion, if there is such a piece."""
    labels, _ = ndimage.label(mask.to_mask(), np.ones((3, 3)))
    labels[np.isin(labels, labels[truth])] = 0
    if not labels.any():
        return None
    return tuple(np.argwhere(labels == np.bincount(labels[labels > 0]).argmax())[0])


def adjusted(mask, truth):
    """With the number of presses that brings the area nearest to the lesion's."""
    candidates = [mask]
    for steps in range(-MOST_PRESSES, MOST_PRESSES + 1):
        with contextlib.suppress(lesionfast.ParameterError):
            candidates.append(pieces.adjust(mask, mask.heaviest_piece(), steps))
    return min(candidates, key=lambda each: abs(each.area - truth.sum()))


def dabbed(mask, truth):
    """With the largest disc that fits into a mistake painted or rubbed out."""
    pixels = mask.to_mask()
    depth = ndimage.distance_transform_edt(np.pad(pixels != truth, 1))[1:-1, 1:-1]
    centre = np.unravel_index(depth.argmax(), depth.shape)
    rows, columns = np.indices(depth.shape)
    pixels[np.hypot(rows - centre[0], columns - centre[1]) < depth.max()] = truth[centre]
    return Outline.from_mask(pixels)


def mend(photo, mask, truth, first_action, random):
    """The Jaccard at the start, and after each action."""
    scores = [jaccard(mask, truth)]
    has_adjusted = False
    for action in range(ACTIONS):
        stray = stray_pixel(mask, truth)
        tried = mask
        if action == 0:
            with contextlib.suppress(lesionfast.ParameterError):  # It found nothing.
                tried = first_action(photo, mask, truth, random)
        elif stray:
            tried = pieces.remove_at(mask, stray)
        elif not has_adjusted:
            tried = adjusted(mask, truth)
            has_adjusted = True
        else:
            tried = dabbed(mask, truth)
        if jaccard(tried, truth) >= scores[-1]:
            mask = tried
        scores.append(jaccard(mask, truth))
    return scores


def worst_cases(folder):
    cases = []
    for path in sorted((folder / "images").iterdir()):
        truth = read_mask(folder / f"masks/{path.stem}_segmentation.png").mask
        cases.append((open_photo(path), lesionfast.segment(path).outline, truth))
    return sorted(cases, key=lambda case: jaccard(*case[1:]))[:WORST]


if __name__ == "__main__":
    cases = worst_cases(Path(sys.argv[1]))
    print("| First action | Before | After one | After two | After three |\n|---|--:|--:|--:|--:|")
    for name, first_action in (("A click", click), ("A box", box)):
        random = np.random.default_rng(0)
        scores = [mend(*case, first_action, random) for case in cases * REPEATS]
        print(f"| {name} |", " | ".join(f"{each:.2f}" for each in np.mean(scores, axis=0)), "|")
