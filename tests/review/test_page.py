import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage.draw import polygon2mask

from lesionfast import segment_files
from lesionfast.samples import draw_lesion
from tests.helpers import drag, jaccard, manifest, masks_in, middle_of, reviewing, settle

ON_SCREEN = """() => {
    const curve = document.getElementById("curve");
    return [...curve.points].map(each => each.matrixTransform(curve.getScreenCTM()))
        .map(each => [each.y, each.x]);
}"""


@pytest.fixture
def out(photos, tmp_path):
    segment_files(photos, tmp_path / "out")
    return tmp_path / "out"


def visit(page, address):
    page.goto(address)
    settle(page)


def points(page):
    return page.locator("#hull").get_attribute("points")


def screen_mask(page, size):
    """The curve as the screen shows it, within the photograph as the screen shows it."""
    box = page.locator("#photo").bounding_box()
    curve = np.array(page.evaluate(ON_SCREEN)) - (box["y"], box["x"])
    return polygon2mask(size[::-1], curve * (size[1] / box["height"], size[0] / box["width"]) - 0.5)


def test_the_export_is_what_was_on_screen_in_every_orientation(page, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    image = Image.fromarray(draw_lesion(1, (240, 320), centre=(0.4, 0.35), radius=0.2).image)
    for orientation in range(1, 9):
        (exif := Image.Exif())[0x0112] = orientation
        image.save(photos / f"{orientation}.jpg", exif=exif)
    segment_files(photos, out := tmp_path / "out")
    computed, seen = masks_in(out), {}
    with reviewing(out) as (server, address):
        visit(page, address)
        for _ in range(8):
            name = page.locator("#name").inner_text()
            upright = ImageOps.exif_transpose(Image.open(photos / name))
            page.keyboard.down("h")
            shown = Image.open(
                io.BytesIO(page.screenshot(clip=page.locator("#photo").bounding_box()))
            )
            page.keyboard.up("h")
            assert (
                np.abs(
                    np.subtract(shown.convert("RGB").resize(upright.size), upright, dtype=int)
                ).mean()
                < 4
            )
            drag(page, start := middle_of(page.locator(".point").first), (50, 30))
            settle(page, "p")
            dragged = points(page)
            settle(page, "s")
            assert points(page) != dragged
            assert middle_of(page.locator(".pinned")) == pytest.approx(
                start + np.array([50, 30]), abs=1
            )
            settle(page, "z")
            assert points(page) == dragged
            settle(page, "y", "w")
            assert page.locator("#state").inner_text() == "corrected"
            seen[name] = screen_mask(page, upright.size), points(page)
            settle(page, "j")
        assert not page.errors
        server.kill()
    with reviewing(out) as (_, address):
        visit(page, address)
        assert points(page) == seen[page.locator("#name").inner_text()][1]
    segment_files(photos, out, "threshold", overwrite=True)
    for name, row in manifest(out).items():
        exported = np.asarray(ImageOps.exif_transpose(Image.open(out / row["mask"]))) != 0
        assert jaccard(exported, seen[name][0]) > 0.998
        assert (row["origin"], int(row["area"])) == ("corrected", exported.sum())
        assert (out / row["mask"]).read_bytes() != computed[row["mask"]]


def test_verdicts_filters_and_names(page, photos, tmp_path):
    shutil.copy(photos / "ISIC_0000000.jpg", photos / "<img src=x onerror=alert(1)>.jpg")
    (photos / "broken.jpg").write_bytes(b"no")
    with reviewing(photos, cwd=tmp_path) as (_, address):
        before, rows = masks_in(out := tmp_path / "photos-review"), manifest(out)
        visit(page, address)
        page.locator("li b", has_text="broken").wait_for()
        order = page.locator("li b").all_inner_texts()
        assert order == sorted(rows, key=lambda name: (float(rows[name]["confidence"] or 2), name))
        page.wait_for_function("() => document.querySelector('li img').naturalWidth > 0")
        settle(page, "a", "x")
        assert page.locator("#left").inner_text() == "2 of 5 left"
        assert [manifest(out)[name]["review"] for name in order[:3]] == ["accepted", "rejected", ""]
        page.select_option("#status", "failed")
        settle(page)
        assert "not a JPEG" in page.locator("#message").inner_text()
        page.select_option("#status", "rejected")
        settle(page)
        assert page.locator("#name").inner_text() == order[1]
    assert masks_in(out) == before
    assert all(url.startswith((address, "blob:", "data:")) for url in page.requests)


def test_the_editor_s_tools(page, out):
    before = masks_in(out)
    with reviewing(out) as (_, address):
        visit(page, address)
        count, centre = page.locator(".point").count(), middle_of(page.locator("#photo"))
        page.mouse.dblclick(*centre)
        settle(page)
        assert page.locator(".point").count() == count + 1
        page.mouse.click(*centre, button="right")
        settle(page)
        assert (page.locator(".point").count(), page.locator("#state").inner_text()) == (
            count,
            "open",
        )
        settle(page, "c")
        drag(page, centre, (210, 0))
        assert np.ptp(page.evaluate(ON_SCREEN), axis=0) == pytest.approx([420, 420], abs=1)
        circle = points(page)
        settle(page, "j", "k", "r", "v")
        assert points(page) == circle
        assert page.locator("#projected").get_attribute("href").startswith("blob:")
        drag(page, skin := middle_of(page.locator(".skin")), (0, -90))
        assert middle_of(page.locator(".skin")) == pytest.approx(skin - (0, 90), abs=1)
        for bank in ("gabor", "wavelets", "unet", "none"):
            page.select_option("#bank", bank)
            settle(page, "s")
            assert points(page) != circle
            settle(page, "z")
        page.select_option("#start", "superpixel")
        settle(page, "w")
        assert masks_in(out) != before
        width = page.locator("#photo").bounding_box()["width"]
        page.mouse.wheel(0, -400)
        page.wait_for_function(
            f"() => document.getElementById('photo').getBoundingClientRect().width > {2 * width}"
        )
        corrected = masks_in(out)
        page.click("#revert")
        settle(page)
        assert masks_in(out) == before
        settle(page, "j", "k", "z", "w")
        assert masks_in(out) == corrected
    assert not page.errors


def test_a_stale_tab_gets_a_conflict(page, out):
    with reviewing(out) as (_, address):
        for tab, step in ((page, 30), (stale := page.context.new_page(), -30)):
            visit(tab, address)
            drag(tab, middle_of(tab.locator(".point").first), (0, step))
        own = points(stale)
        settle(page, "w")
        saved = masks_in(out)
        settle(stale, "w")
        assert "changed in another tab" in stale.locator("#message").inner_text()
        assert (masks_in(out), points(stale)) == (saved, points(page))
        settle(stale, "z")
        assert points(stale) == own
