"""The manual's pictures, of drawn lesions: python -m benchmarks.pictures docs/images"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image
from skimage.segmentation import mark_boundaries

import lesionfast
from lesionfast.files.images import open_photo
from lesionfast.files.overlays import OUTLINE_COLOUR, draw_outlines
from lesionfast.samples import SAMPLES, draw_lesion


def superpixel_stages(folder):
    image = draw_lesion(1, (384, 512), hairs=10).image
    result = lesionfast.segment(image, "superpixel-paper", stages=True)
    stages, labels = result.stages, result.stages["superpixels"]
    pictures = {
        "photograph": image,
        "hair_free": stages["hair_free"],
        "equalized": stages["equalized"],
        "relief (fourth root)": stages["relief"] ** 0.25,
        "reconstructed (fourth root)": stages["reconstructed"] ** 0.25,
        "superpixels": mark_boundaries(stages["hair_free"], labels, color=(0, 0.9, 1)),
        "memberships": stages["memberships"][labels - 1, 0],
        "mask": result.mask,
    }
    figure, panels = plt.subplots(2, 4, figsize=(12, 5.1), layout="constrained")
    for panel, (title, picture) in zip(panels.flat, pictures.items(), strict=True):
        panel.imshow(picture, cmap="gray")
        panel.set(title=title, xticks=[], yticks=[])
    figure.savefig(folder / "superpixel-stages.jpg", dpi=90)


def samples(folder):
    strip = Image.new("RGB", (4 * 240, 180))
    for index, name in enumerate(["hairy", "dark-frame", "pale", "darker-skin"]):
        image = draw_lesion(index, **SAMPLES[name]).image
        outlines = [(lesionfast.segment(image).outline, OUTLINE_COLOUR)]
        strip.paste(draw_outlines(open_photo(image), outlines, 240), (240 * index, 0))
    strip.save(folder / "samples.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    superpixel_stages(Path(sys.argv[1]))
    samples(Path(sys.argv[1]))
