"""No verdict by accident, in a real browser."""

import shutil

import numpy as np
import pytest

from lesionfast import segment_files
from tests.batch.acts import mask_of
from tests.helpers import manifest, masks_in, reviewing

SPECK = (40, 270)


def verdicts(out):
    return [row["review"] for row in manifest(out).values()]


def test_a_verdict_is_confirmed_on_the_stage_and_one_key_undoes_it(tab, out):
    computed = masks_in(out)
    tab.decide("a", "x", "n")
    assert verdicts(out) == ["accepted", "rejected", "accepted", ""]
    assert (tab.text("receipt-text"), tab.text("left")) == ("No lesion in c.jpg", "1 of 4 left")
    stage, receipt = (tab.page.locator(each).bounding_box() for each in ("#stage", "#receipt"))
    assert stage["y"] < receipt["y"] < stage["y"] + stage["height"]
    tab.press("Control+z")
    assert (tab.name, tab.text("state"), masks_in(out)) == ("c.jpg", "open", computed)
    assert tab.mask.any()
    tab.press("u", "u")
    assert (tab.name, verdicts(out)) == ("a.jpg", [""] * 4)


def test_z_undoes_a_verdict_on_the_last_image_too(tab, out):
    tab.search("d.jpg")
    tab.decide("n")
    tab.press("z")
    assert (tab.text("state"), verdicts(out)) == ("open", [""] * 4)
    assert mask_of(out, "d.jpg").any()


def test_z_undoes_no_verdict_after_a_mark_in_the_grid(tab, out):
    tab.decide("x")
    tab.press("g")
    tab.page.click(".mark >> nth=2")
    tab.press("z")
    assert verdicts(out) == ["rejected", "", "", ""]
    tab.decide("a")
    assert verdicts(out) == ["rejected", "accepted", "rejected", "accepted"]
    tab.press("z", "z")
    assert verdicts(out) == ["rejected", "", "", ""]


def test_a_verdict_waits_for_a_tool(tab, out):
    tab.look()
    release = tab.hold_back("**/adjust")
    for key in "+a":
        tab.page.keyboard.press(key)
    assert tab.text("message") == "The mask was still changing, so nothing was stored."
    release()
    assert (tab.text("state"), verdicts(out)) == ("unsaved", [""] * 4)


def test_typing_in_a_filter_gives_no_command(tab, out):
    tab.look()
    tab.page.focus("#search")
    tab.press("Tab", *"open")
    assert tab.page.evaluate("document.activeElement.id") == "status"
    assert tab.page.input_value("#status") == "open"
    tab.look()
    tab.press("n", "Escape", "/", *"a.jpg", "Backspace", "x", "n")
    assert not (out / "corrections").exists()


def test_a_double_click_or_a_held_key_gives_one_verdict(tab, out):
    tab.look()
    tab.page.hover("#accept")
    for clicks in (1, 2):  # As slow as a double click can be.
        tab.page.mouse.down(click_count=clicks)
        tab.page.mouse.up(click_count=clicks)
        tab.look()
    tab.page.keyboard.down("Enter")
    tab.page.keyboard.up("Enter")
    tab.settle()
    assert verdicts(out) == ["accepted", "", "", ""]
    for key, expected in (("Enter", 2), ("a", 3)):
        tab.page.focus("#accept")
        for _ in range(3):
            tab.page.keyboard.down(key)
            tab.look()
        tab.page.keyboard.up(key)
        assert verdicts(out).count("accepted") == expected


def test_a_key_that_comes_before_the_image_is_dropped(tab, out):
    tab.look()
    release = tab.hold_back("**/images/*")
    for key in "jaxn":
        tab.page.keyboard.press(key)
    assert "not stored" in tab.text("message")
    release()
    tab.ask(
        """(await editor.open(queue.ids[2]),
        dispatchEvent(new KeyboardEvent("keydown", { key: "a" })))"""
    )
    tab.settle()
    assert not (out / "corrections").exists()


def test_a_verdict_replaces_another_only_when_asked(tab, visit, out):
    other = visit(tab.address.partition("#")[0])
    other.decide("x", "a")
    tab.page.bring_to_front()
    tab.decide("a")
    assert "changed in another tab" in tab.text("message")
    assert (tab.name, tab.text("state")) == ("a.jpg", "rejected")
    tab.decide("a", "a")
    assert tab.text("message-text") == "This image is already rejected. Accept it instead?"
    assert verdicts(out) == ["rejected", "accepted", "", ""]
    tab.press("Enter")
    tab.decide("n", "a")
    assert (tab.name, verdicts(out)) == ("c.jpg", ["accepted", "accepted", "", ""])
    assert mask_of(out, "b.jpg").any()
    tab.press("u")
    assert verdicts(out)[0] == "rejected"


def test_a_stale_tabs_edit_is_neither_stored_nor_lost(tab, visit, out):
    other = visit(tab.address.partition("#")[0])
    other.decide("n")
    tab.page.bring_to_front()
    tab.press("b")
    tab.click(SPECK)
    own = tab.mask
    tab.decide("w")
    assert "Undo brings your edit back" in tab.text("message")
    assert not (tab.mask.any())
    assert not (mask_of(out, "a.jpg").any())
    tab.press("z")
    tab.decide("w")
    assert np.array_equal(mask_of(out, "a.jpg"), own)


def test_no_lesion_revert_undo_accept_stores_no_lesion(tab, out):
    computed = mask_of(out, "a.jpg")
    tab.decide("n")
    tab.press("k")
    tab.look()
    tab.button("revert")
    assert np.array_equal(tab.mask, computed)
    assert np.array_equal(mask_of(out, "a.jpg"), computed)
    tab.press("z")
    tab.decide("a")
    assert not mask_of(out, "a.jpg").any()


@pytest.mark.parametrize("key", "xn")
def test_an_edit_outlives_reject_and_no_lesion(tab, out, key):
    computed = mask_of(out, "a.jpg")
    tab.press("b")
    tab.click(SPECK)
    edit = tab.mask
    tab.decide(key)
    tab.press("k")
    assert tab.page.locator("#undo").is_enabled()
    if key == "n":
        tab.press("z")
    assert np.array_equal(tab.mask, edit)
    tab.press("u")
    assert (tab.text("state"), verdicts(out)[0]) == ("unsaved", "")
    assert np.array_equal(tab.mask, edit)
    assert np.array_equal(mask_of(out, "a.jpg"), computed)


def test_what_cannot_be_shown_gets_no_verdict_and_blocks_nothing(tab, out):
    (out / "masks/b_segmentation.png").unlink()
    tab.page.route(
        f"**/{tab.ask('queue.ids[2]')}/picture/*", lambda route: route.fulfill(body="no")
    )
    tab.page.reload()
    tab.decide("a")
    for name, problem in (("b.jpg", "is missing"), ("c.jpg", "cannot be shown")):
        assert (tab.name, problem in tab.text("problem")) == (name, True)
        assert tab.page.locator("#accept").is_disabled()
        tab.decide("x")
        tab.press("a", "n", "j")
    tab.decide("x")
    assert verdicts(out) == ["accepted", "", "", "rejected"]
    # The list has no picture of it, and shows no sign of a broken one.
    tab.page.locator("#rows img").nth(1).wait_for(state="hidden")


def test_a_manifest_that_cannot_be_written_costs_no_verdict(tab, out):
    (out / "manifest.csv").unlink()
    (out / "manifest.csv/in the way").mkdir(parents=True)
    tab.decide("a")
    assert (tab.name, tab.text("receipt-text")) == ("b.jpg", "Accepted a.jpg")
    assert tab.text("message").startswith("Saved. manifest.csv is out of date")
    shutil.rmtree(out / "manifest.csv")
    tab.decide("x")
    assert (verdicts(out)[:2], tab.text("message")) == (["accepted", "rejected"], "")


def test_a_tab_outlives_a_restart_of_the_server(visit, out):
    with reviewing(out) as (server, address):
        tab = visit(address)
        tab.press("j", "b")
        tab.click(SPECK)
        edit = tab.mask
        server.kill()
    tab.decide("w")
    assert "Start lesionfast review again" in tab.text("message")
    shutil.copy(out.parent / "in/a.jpg", out.parent / "in/0.jpg")
    segment_files(out.parent / "in", out)
    with reviewing(out):
        tab.decide("w")
        assert np.array_equal(mask_of(out, "b.jpg"), edit)
        tab.page.reload()
        tab.settle()
        assert (tab.name, tab.text("state")) == ("b.jpg", "corrected")
        tab.page.goto(address.rsplit("/", 2)[0] + "/old/")
        assert tab.page.inner_text("p").startswith("This address is not the review's")
