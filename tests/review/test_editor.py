"""The editor in a real browser. An edit changes only what was touched."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

import lesionfast
from lesionfast import segment_files
from lesionfast.samples import draw_lesion
from tests.batch.acts import mask_of, paint
from tests.formats.test_formats import SAMPLES, restored
from tests.helpers import jaccard, manifest

SHAPE = (240, 320)
LESION = (120, 128)
SPECK = (40, 270)


def disc(centre, radius):
    rows, columns = np.indices(SHAPE)
    return np.hypot(rows - centre[0], columns - centre[1]) <= radius


def is_outline(picture):
    red, green, blue = np.moveaxis(np.asarray(picture), -1, 0)
    return (red < 40) & (green > 200) & (blue > 220)


@pytest.fixture
def pieces(out):
    """The first mask gets a hole and a second piece."""
    mask = mask_of(out, "a.jpg") & ~disc(LESION, 8) | disc(SPECK, 12)
    paint(out, "a.jpg", mask)
    segment_files(out.parent / "in", out)
    return mask


def test_every_piece_and_hole_is_shown_upright_and_saved_as_shown(visit, serve, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    image = Image.fromarray(draw_lesion(1, SHAPE, centre=(0.4, 0.35), radius=0.2).image)
    for orientation in range(1, 9):
        (exif := Image.Exif())[0x0112] = orientation
        image.save(photos / f"{orientation}.jpg", exif=exif)
    segment_files(photos, out := tmp_path / "out")
    tab = visit(serve(out))
    for name, row in manifest(out).items():
        tab.press("b")
        tab.click((200, 280))
        tab.press("e")
        tab.click((96, 112))
        tab.press("c")
        (left, top), (right, bottom) = np.sort(
            [tab.on_screen((-0.5, -0.5)), tab.on_screen((239.5, 319.5))], axis=0
        )
        clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
        shown = tab.screenshot(clip=clip, style="#caption, #notes { visibility: hidden }")
        tab.decide("a")

        upright = ImageOps.exif_transpose(Image.open(photos / name))
        assert np.median(np.abs(np.subtract(shown.resize(upright.size), upright, dtype=int))) < 3
        saved = np.asarray(ImageOps.exif_transpose(Image.open(out / row["mask"]))) != 0
        assert (ndimage.label(saved)[1], ndimage.label(~saved)[1]) == (2, 2)
        border = ndimage.binary_dilation(saved) & ~ndimage.binary_erosion(saved)
        places = np.argwhere(is_outline(shown)) * upright.width // shown.width
        drawn = np.zeros_like(saved)
        drawn[*np.minimum(places, np.subtract(saved.shape, 1)).T] = True
        assert not (drawn & ~ndimage.binary_dilation(border, np.ones((3, 3)))).any()
        assert not (border & ~ndimage.binary_dilation(drawn, np.ones((3, 3)))).any()


def test_each_tool_changes_only_its_place_and_undo_is_exact(pieces, tab, out):
    assert np.array_equal(tab.mask, pieces)
    radius = 14 / tab.scale
    states = [pieces]

    def change():
        states.append(tab.mask)
        return states[-1] & ~states[-2], states[-2] & ~states[-1]

    tab.press("b")
    tab.drag((200, 30), (220, 90))
    added, removed = change()
    along = ndimage.distance_transform_edt(
        ~np.any([disc(point, 0.5) for point in np.linspace((200, 30), (220, 90), 61)], axis=0)
    )
    assert added[along < radius - 1.5].all()
    assert not (added[along > radius + 1.5].any())
    assert not (removed.any())

    tab.press("e")
    tab.zoom((120, 150))
    tab.click((120, 150))
    added, removed = change()
    assert removed[120, 150]
    assert not (added.any())
    assert not (removed[~disc((120, 150), 14 / tab.scale + 1)].any())

    tab.press("f")
    tab.point_at(SPECK)
    tab.press("+", "+")
    added, removed = change()
    assert np.array_equal(
        added | disc(SPECK, 12), ndimage.distance_transform_edt(~disc(SPECK, 12)) <= 2
    )
    tab.point_at(LESION)
    tab.press("-", "-", "-")
    assert not (tab.mask & ~states[-1]).any()
    assert np.array_equal(tab.mask & disc(SPECK, 20), states[-1] & disc(SPECK, 20))
    assert tab.mask.sum() < 0.8 * states[-1].sum()
    tab.press("+", "+", "+")
    assert np.array_equal(tab.mask, states[-1])

    tab.press("d")
    tab.click(SPECK)
    assert np.array_equal(tab.mask, states[-1] & ~disc(SPECK, 20))
    final = tab.mask
    tab.decide("w")
    assert np.array_equal(mask_of(out, "a.jpg"), final)

    for presses, state in ((7, states[3]), (2, states[2]), (1, states[1]), (1, pieces)):
        tab.press(*"z" * presses)
        assert np.array_equal(tab.mask, state)
    tab.press("z")
    assert np.array_equal(tab.mask, lesionfast.segment(out.parent / "in/a.jpg").mask)
    tab.press("y")
    assert np.array_equal(tab.mask, pieces)


def test_a_click_or_a_box_mends_a_mask(out, visit, serve):
    truth = draw_lesion(0, SHAPE, centre=(0.5, 0.4), radius=0.2).mask
    paint(out, "a.jpg", speck := disc(SPECK, 12))
    tab = visit(serve(out))
    tab.click(LESION)
    assert np.array_equal(tab.mask & disc(SPECK, 30), speck)
    assert jaccard(tab.mask & ~speck, truth) > 0.75
    tab.point_at(LESION)
    tab.press(*"+" * 6)
    rows, columns = np.nonzero(truth)
    tab.drag((rows.max(), columns.max()), (rows.min(), columns.min()))
    assert jaccard(tab.mask & ~speck, truth) > 0.8
    mended = tab.mask
    tab.click(SPECK, button="right")
    assert np.array_equal(tab.mask, mended & ~speck)
    assert mended[speck].all()


def test_save_undo_accept_leaves_the_computed_mask(tab, out):
    computed = mask_of(out, "a.jpg")
    tab.press("b")
    tab.click(SPECK)
    tab.decide("w")
    assert manifest(out)["a.jpg"]["origin"] == "corrected"
    tab.press("z")
    tab.decide("a")
    row = manifest(out)["a.jpg"]
    assert (row["origin"], row["review"]) == ("computed", "accepted")
    assert np.array_equal(mask_of(out, "a.jpg"), computed)


def test_the_snake_warns_pins_the_outline_and_replaces_one_piece(pieces, tab, out):
    tab.press("s")
    assert "will replace this piece's fine detail" in tab.text("hint")
    handle = tab.handles[0]
    place = handle + 14 * (handle - LESION) / np.hypot(*(handle - LESION))
    tab.drag(handle, place)
    tab.press("p")
    before = tab.handles
    tab.press("s")
    assert np.abs(tab.handles - before).max() > 0.1
    assert tab.handles[0] == pytest.approx(place, abs=1)
    tab.decide("a")
    assert "not in the mask yet" in tab.text("message")
    assert np.array_equal(tab.mask, pieces)

    tab.press("Enter")
    used = tab.mask
    assert np.array_equal(used & disc(SPECK, 30), disc(SPECK, 12))
    assert 0 < used[disc(tab.handles[0], 1.5)].mean() < 1
    handles = tab.handles
    tab.decide("w")
    tab.page.reload()
    tab.settle()
    tab.button("snake")
    assert tab.handles == pytest.approx(handles)
    assert tab.page.locator(".pinned").count() == 1
    tab.press("z")
    assert np.array_equal(tab.mask, pieces)
    assert np.array_equal(mask_of(out, "a.jpg"), used)


def test_the_snakes_points_regions_and_features(tab):
    tab.button("snake")
    tab.drag(LESION, (120, 190))
    circle = tab.handles
    assert np.hypot(*(circle - LESION).T) == pytest.approx(62, abs=1)
    between = (circle[0] + circle[1]) / 2 - LESION
    tab.click(added := LESION + 62 * between / np.hypot(*between))
    assert tab.handles[1] == pytest.approx(added, abs=1.5)
    tab.click(added, button="right")
    assert np.array_equal(tab.handles, circle)
    tab.press("r")
    row, column, _ = tab.ask("editor.step.curve.regions[1]")
    tab.drag((row, column), (row - 40, column))
    assert tab.ask("editor.step.curve.regions[1][0]") == pytest.approx(row - 40, abs=1)
    snapped = set()
    for bank in ("gabor", "wavelets", "unet", "none"):
        tab.choose("bank", bank)
        tab.button("snap")
        snapped.add(str(tab.handles))
        tab.button("undo")
    assert len(snapped - {str(circle)}) == 4
    tab.choose("method", "threshold")
    tab.button("use-curve")
    assert jaccard(tab.mask, draw_lesion(0, SHAPE, centre=(0.5, 0.4), radius=0.2).mask) > 0.7


def test_a_projection_stays_with_its_photograph(tab):
    def is_grey():
        x, y = tab.on_screen((20, 20))
        clip = {"x": x, "y": y, "width": 4, "height": 4}
        return np.ptp(tab.screenshot(clip=clip).getpixel((1, 1))) < 3

    tab.press("s", "v")
    assert is_grey()
    release = tab.hold_back("**/projection")
    tab.page.keyboard.press("r")
    tab.page.locator(".skin").wait_for()
    tab.page.keyboard.press("j")
    tab.page.locator("#name", has_text="b.jpg").wait_for()
    assert not is_grey()
    release()
    assert not is_grey()


@pytest.mark.parametrize("is_still_dragging", [False, True])
def test_a_late_snap_does_not_overwrite_what_was_drawn(tab, is_still_dragging):
    tab.press("s")
    handles = tab.handles
    release = tab.hold_back("**/snap")
    tab.page.keyboard.press("s")
    tab.begin_drag(handles[0], handles[0] + 10)
    if is_still_dragging:
        release()
    tab.page.mouse.up()
    if not is_still_dragging:
        release()
    assert tab.handles[0] == pytest.approx(handles[0] + 10, abs=1)
    assert np.array_equal(tab.handles[1:], handles[1:])


def test_handles_neither_hide_a_small_outline_nor_leave_the_stage(out, visit, serve):
    paint(out, "a.jpg", disc(SPECK, 5))
    paint(out, "b.jpg", ~disc((0, 160), 40))
    tab = visit(serve(out))
    boxes = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    tab.press("s")
    assert np.ptp([tab.on_screen(each) for each in tab.handles]) > 120
    tab.press("f")
    widths = [box["width"] for box in tab.page.eval_on_selector_all(".point", boxes)]
    assert sum(widths) < 0.6 * (2 * np.pi * 5 * tab.scale)
    tab.press("j", "s")
    tab.drag(tab.handles[0], (-30, -30))
    stage = tab.page.locator("#stage").bounding_box()
    for box in tab.page.eval_on_selector_all(".point", boxes):
        assert stage["x"] < box["left"] < box["right"] < stage["x"] + stage["width"]
        assert stage["y"] < box["top"] < box["bottom"] < stage["y"] + stage["height"]


def test_the_zoom_outlasts_a_resize_an_edit_and_a_save(tab):
    tab.zoom((20, 20))
    scale = tab.scale
    tab.page.set_viewport_size({"width": 800, "height": 600})
    tab.press("b")
    stage = tab.page.locator("#stage").bounding_box()
    tab.click((30, 30))
    assert tab.text("state") == "unsaved"
    tab.decide("w")
    assert tab.scale == scale
    tab.press("s")  # The snake may zoom in on so small a piece, but its bar moves nothing.
    assert tab.page.locator("#stage").bounding_box() == stage
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 800


@pytest.mark.parametrize("key", "cbs")
def test_escape_cancels_a_drag(tab, key):
    tab.press(key)
    before = tab.ask("editor.step.curve?.points"), tab.mask.sum()
    tab.begin_drag(tab.handles[0] if key == "s" else (30, 30), (200, 250))
    tab.press("Escape")
    tab.page.mouse.move(600, 300)
    tab.page.mouse.up()
    tab.settle()
    assert (tab.ask("editor.step.curve?.points"), tab.mask.sum()) == before
    assert tab.page.locator("#undo").is_disabled()
    assert not tab.page.locator(".guide").count()


def test_escape_drops_a_curve_whether_or_not_it_has_been_moved(tab):
    tab.press("s", "Escape")
    assert not tab.page.locator(".curve").count()
    assert tab.page.locator("#undo").is_disabled()
    tab.press("s")
    tab.drag(tab.handles[0], tab.handles[0] + 5)
    moved = tab.handles
    tab.press("Escape")
    assert not tab.page.locator(".curve").count()
    tab.press("z")
    assert np.array_equal(tab.handles, moved)


def test_an_error_is_in_the_pages_words_and_ends_with_its_cause(tab):
    tab.press("s")
    handles = tab.handles
    tab.drag(handles[0], LESION + 1.5 * (LESION - handles[0]))
    tab.press("s")
    assert tab.text("message") == "The curve crosses itself. Drag its points apart."
    tab.press("z")
    assert not tab.text("message")
    tab.drag((30, 30), (30, 32.5))
    tab.drag(tab.handles[0], (30, 30.5))
    tab.press("s")
    assert tab.text("message").startswith("The curve is too small")
    tab.press("j")
    assert not tab.text("message")


def test_released_corrections_open_with_their_history(visit, serve, tmp_path):
    photos, run = restored(tmp_path)
    shutil.copy(SAMPLES / "history.json", run / "corrections/b.png.json")
    segment_files(photos, run, "threshold")
    tab = visit(serve(run), "search=b.png")
    last = lesionfast.Spline.ellipse((26, 36), (10, 15), control_points=8).to_mask((48, 64))
    assert np.array_equal(tab.mask, last)
    assert tab.text("state") == "rejected"
    tab.button("snake")
    assert (len(tab.handles), tab.ask("editor.step.curve.pinned")) == (8, [1, 5])
    first = lesionfast.Spline.ellipse((20, 24), 9).to_mask((48, 64))
    (stored,) = SAMPLES.glob("run/.lesionfast/computed/*.png")
    computed = np.asarray(Image.open(stored)) != 0
    for earlier in (np.zeros_like(last), first, computed):
        tab.press("z")
        assert np.array_equal(tab.mask, earlier)
