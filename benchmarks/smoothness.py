"""How the shapes of our masks differ from the experts': python -m benchmarks.smoothness"""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.measure import regionprops

import lesionfast


def shape_of(mask):
    (region,) = regionprops(mask.astype(np.uint8))
    return {
        "perimeter over that of a disc of the same area": region.perimeter_crofton
        / (np.pi * region.equivalent_diameter_area),
        "solidity": region.solidity,
        "eccentricity": region.eccentricity,
    }


if __name__ == "__main__":
    folder = Path(os.environ["LESIONFAST_DATA"], "validation")
    ours = []
    experts = []
    for path in sorted(folder.glob("images/*")):
        mask = lesionfast.segment(path).mask
        truth = Image.open(folder / f"masks/{path.stem}_segmentation.png").convert("L")
        if mask.any():
            ours.append(shape_of(mask))
            experts.append(shape_of(np.asarray(truth) > 128))
    print(f"{len(ours)} images: our median, the experts' median, and the correlation")
    for name in ours[0]:
        values = [[each[name] for each in shapes] for shapes in (ours, experts)]
        print(name, *np.median(values, axis=1).round(3), np.corrcoef(values)[0, 1].round(2))
