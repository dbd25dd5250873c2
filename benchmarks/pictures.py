"""The manual's pictures, of drawn lesions: python -m benchmarks.pictures docs/images"""

import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image
from playwright.sync_api import sync_playwright
from skimage.segmentation import mark_boundaries

import lesionfast
from lesionfast.files.images import open_photo
from lesionfast.files.overlays import OUTLINE_COLOUR, draw_outlines
from lesionfast.samples import SAMPLES, draw_lesion
from tests.helpers import reviewing
from tests.review.driving import Tab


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


def review_page(folder):
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        (photos := Path(scratch, "photos")).mkdir()
        for seed, (name, traits) in enumerate(SAMPLES.items()):
            Image.fromarray(draw_lesion(seed, (768, 1024), **traits).image).save(
                photos / f"{name}.jpg"
            )
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        with reviewing(photos, cwd=scratch) as (_, address):
            tab = Tab(page, f"{address}#order=name")
            tab.decide("a", "a", "a")
            tab.press("b")
            tab.drag((300, 690), (330, 715), (375, 722))
            page.wait_for_timeout(1000)
            page.screenshot(path=folder / "review.jpg", quality=85)


if __name__ == "__main__":
    for draw in (superpixel_stages, samples, review_page):
        draw(Path(sys.argv[1]))
