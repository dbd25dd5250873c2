"""Badoual et al.'s experiments on texture pairs: python -m benchmarks.snake_experiments FOLDER

Each panel varies one thing about `snake-paper`, or about `snake` in the last. The textures are
those that no default was chosen on, and that the U-Net never saw.
"""

import sys
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import lesionfast
from benchmarks import texture_network
from benchmarks.textures import SIDE, centred_circle, pairs
from lesionfast import Snake, Spline

PAIRS = 40
PAPER = Snake.paper()
NETWORK = Path("build/texture-network.npz")


def trial(method=PAPER, start="around", noise=None):
    def run(image, mask, random):
        if noise is not None:
            image = image + random.normal(0, image.std() / 10 ** (noise / 20), image.shape)
            image = (image - image.min()) / np.ptp(image)
        if start in ("around", "inside"):
            init = centred_circle(mask, start)
        else:
            shift, radius = {"small": (0, 60), "shifted": (50, 130), "large": (0, 200)}[start]
            init = Spline.ellipse((SIDE / 2, SIDE / 2 + shift), radius)
        return lesionfast.score(lesionfast.segment(image, method, init=init).mask, mask).jaccard

    return run


def varying(name, values):
    return {str(value): trial(replace(PAPER, **{name: value})) for value in values}


EXPERIMENTS = {
    "Control points": varying("control_points", [3, 4, 6, 9, 12]),
    "Harmonics": varying("directions", [1, 3, 5, 7]),
    "Scales": varying("scales", [1, 2, 3, 5]),
    "Start": {
        name: trial(start=name) for name in ("around", "inside", "small", "shifted", "large")
    },
    "Signal to noise, dB": {str(level): trial(noise=level) for level in (20, 10, 0, -5)},
    "Bank (none: intensity only)": varying("bank", ["wavelets", "gabor", "none"])
    | {"unet": trial(replace(PAPER, bank="unet", network=NETWORK))},
    "Weights": varying("weights", ["lda", "equal"]) | varying("energy", ["per-channel"]),
    "snake, with its defaults": {name: trial(Snake(), name) for name in ("around", "inside")},
}


def main(folder):
    texture_network.train(NETWORK)
    figure, panels = plt.subplots(2, 4, figsize=(15, 7), sharey=True, layout="constrained")
    for equalised, offset, colour in ((True, -0.19, "#0072b2"), (False, 0.19, "#e69f00")):
        images, label = (
            list(pairs("test", PAIRS, equalised=equalised)),
            "equalised" if equalised else "not equalised",
        )
        for panel, (title, trials) in zip(panels.flat, EXPERIMENTS.items(), strict=True):
            random = np.random.default_rng(0)
            scores = [[run(*pair, random) for pair in images] for run in trials.values()]
            places = np.arange(len(trials))
            panel.boxplot(
                scores,
                positions=places + offset,
                widths=0.32,
                patch_artist=True,
                label=label,
                boxprops={"facecolor": colour},
                medianprops={"color": "black"},
                flierprops={"markersize": 3},
            )
            panel.set(title=title, xticks=places, xticklabels=list(trials))
            panel.axhline(0.58, color="grey", linestyle=":")
            medians = (
                f"{name} {np.median(each):.3f}" for name, each in zip(trials, scores, strict=True)
            )
            print(f"{title}, {label}: {', '.join(medians)}", flush=True)
    figure.supylabel("Jaccard (dotted: the usual start)")
    panels[-1, -1].legend(loc="lower right")
    figure.savefig(Path(folder) / "snake-experiments.png", dpi=80)


if __name__ == "__main__":
    main(sys.argv[1])
