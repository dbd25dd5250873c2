"""The figures of docs/accuracy.md and the model card: python -m benchmarks.accuracy FOLDER

The folder holds `images` and `masks`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import lesionfast
from lesionfast import PreparedOtsu, Snake, Superpixel
from lesionfast.files.masks import read_mask
from lesionfast.methods.catalogue import METHODS

PAPER = Superpixel.paper()
VARIANTS = {
    "Otsu as the core": PreparedOtsu(),
    "the snake's start": Snake(max_num_iter=0),
    "superpixel, with DullRazor": Superpixel(remove_hair=True),
    "superpixel, with DOTHE": Superpixel(equalize=True),
    "superpixel, with the Gaussian": Superpixel(blur_size=3),
    "superpixel, at radius 2": Superpixel(min_radius=2),
    "superpixel, with the paper's loop": Superpixel(min_radius=3, max_num_iter=50),
    "superpixel, unsmoothed memberships": Superpixel(membership_smoothing=0),
    "superpixel-paper, no DullRazor": replace(PAPER, remove_hair=False),
    "superpixel-paper, no DOTHE": replace(PAPER, equalize=False),
    "superpixel-paper, no Gaussian": replace(PAPER, blur_size=1),
    "superpixel-paper, radius 3 alone": replace(PAPER, max_num_iter=1),
    "superpixel-paper, no reconstruction": replace(PAPER, min_radius=0, max_num_iter=1),
}


def main(folder, *names):
    paths = sorted(Path(folder, "images").iterdir())
    truths = [read_mask(Path(folder, f"masks/{path.stem}_segmentation.png")).mask for path in paths]
    sizes = np.digitize([truth.mean() for truth in truths], [0.05, 0.25])
    print(
        "Jaccard, thresholded; under 5%, to 25%, above; mean confidence, its correlation;",
        np.bincount(sizes),
    )
    for name, method in (METHODS | VARIANTS).items():
        if names and name not in names:
            continue
        rows = [
            (
                (item.result.mask & truth).sum() / (item.result.mask | truth).sum(),
                item.result.confidence,
            )
            for item, truth in zip(lesionfast.segment_many(paths, method), truths, strict=True)
        ]
        scores, confidences = np.transpose(rows)
        figures = (
            scores.mean(),
            np.mean(scores * (scores >= 0.65)),
            *(scores[sizes == size].mean() for size in range(3)),
            confidences.mean(),
            np.corrcoef(scores, confidences)[0, 1],
        )
        print(f"| {name} |", " | ".join(f"{figure:.3f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
