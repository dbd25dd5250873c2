"""The main path in Firefox. Playwright cannot drive Debian's, so Mozilla's own client does."""

import shutil
import time

import numpy as np
import pytest

from tests.batch.acts import mask_of
from tests.helpers import manifest, reviewing
from tests.review.driving import LOOK_MILLISECONDS

pytestmark = pytest.mark.long

SHAPE = (240, 320)
LESION = (120, 128)
SPECK = (40, 270)
ENTER = "\ue007"
LEFT = 0
RIGHT = 2


class Window:
    def __init__(self, client, address):
        self.client = client
        client.navigate(address)
        self.look()

    def look(self):
        from marionette_driver import Wait

        is_idle = "return document.body.ariaBusy === 'false'"
        # A first snap may have to compile its kernels.
        Wait(self.client, timeout=180).until(lambda client: client.execute_script(is_idle))
        time.sleep(LOOK_MILLISECONDS / 1000)

    def find(self, selector):
        return self.client.find_element("css selector", selector)

    def press(self, keys):
        for key in keys:
            self.client.actions.sequence("key", "keys").send_keys(key).perform()
            self.look()

    def drag(self, *path, button=LEFT):
        """Along rows and columns of the photograph, which about fills the stage."""
        stage = self.find("#stage")
        scale = min(np.divide((stage.rect["height"], stage.rect["width"]), SHAPE))
        offsets = np.rint(scale * (np.array(path) - np.divide(SHAPE, 2))).astype(int).tolist()
        mouse = self.client.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        for index, (y, x) in enumerate(offsets):
            mouse.pointer_move(x, y, origin=stage)
            if index == 0:
                mouse.pointer_down(button)
        mouse.pointer_up(button).perform()
        self.look()


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on the PATH")
    from marionette_driver.marionette import Marionette

    monkeypatch.chdir(tmp_path)  # It writes its log here.
    client = Marionette(bin=program, headless=True, port=0)
    try:
        client.start_session()
        yield client
    finally:
        client.cleanup()


def test_the_main_path(firefox, out):
    computed = mask_of(out, "a.jpg")
    with reviewing(out) as (_, address):
        window = Window(firefox, f"{address}#order=name")
        window.drag(LESION, button=RIGHT)
        window.press("w")
        assert not mask_of(out, "a.jpg").any()
        window.drag((65, 70), (175, 185))
        window.press(f"-ss{ENTER}b")
        window.drag(SPECK, (60, 290))
        window.press("axug")
        window.find("#tiles li:last-child .mark").click()
        window.look()
        window.press("a")
    edit = mask_of(out, "a.jpg")
    assert (edit[SPECK], computed[SPECK]) == (True, False)
    assert edit[computed].mean() > 0.5
    verdicts = [row["review"] for row in manifest(out).values()]
    assert verdicts == ["accepted", "accepted", "accepted", "rejected"]
