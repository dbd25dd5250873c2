"""Cut a data set to windows round its true lesions.

python -m benchmarks.windows SOURCE TARGET MARGIN

The papers assume a centred lesion that fills much of the image. Both folders hold `images/` and
`masks/`, for `lesionfast compare`. The margin on each side is in lengths of the lesion's box.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image


def window(mask, margin):
    """Pillow's box round the lesion, within the image."""
    box = np.reshape(mask.getbbox(), (2, 2))
    pixels = np.round(margin * (box[1] - box[0])).astype(int)
    return *np.maximum(box[0] - pixels, 0), *np.minimum(box[1] + pixels, mask.size)


def main(source, target, margin):
    for folder in ("images", "masks"):
        (target / folder).mkdir(parents=True, exist_ok=True)
    shares = []
    for path in sorted((source / "images").iterdir()):
        mask_name = f"masks/{path.stem}_segmentation.png"
        mask = Image.open(source / mask_name).convert("L")
        box = window(mask, margin)
        Image.open(path).crop(box).save(target / f"images/{path.stem}.png", compress_level=1)
        mask.crop(box).save(target / mask_name)
        shares.append([np.mean(np.asarray(each) > 0) for each in (mask, mask.crop(box))])
    frames, windows = np.median(shares, axis=0)
    print(f"The median lesion fills {frames:.0%} of its frame, and {windows:.0%} of its window")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
