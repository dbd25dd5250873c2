import os

# Before Numba loads: an index out of bounds in any kernel then fails the test that caused it.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from lesionfast.cli import main
from lesionfast.methods.catalogue import METHOD_NAMES
from lesionfast.samples import draw_lesion


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("LESIONFAST_DATA"):
        pytest.skip("LESIONFAST_DATA does not name a folder of real images")
    return Path(os.environ["LESIONFAST_DATA"]).resolve()


@pytest.fixture(scope="session")
def sample():
    drawn = draw_lesion(1, (120, 160), centre=(0.45, 0.55))
    drawn.image.flags.writeable = False
    return drawn


@pytest.fixture(params=METHOD_NAMES)
def method(request):
    return request.param


@pytest.fixture(params=range(12))
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def run():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def photos(tmp_path):
    """Three photographs named as ISIC names them, with their masks in a sibling folder, truth."""
    for folder in ("photos", "truth"):
        (tmp_path / folder).mkdir()
    for index in range(3):
        image, mask = draw_lesion(index, (90, 120))
        Image.fromarray(image).save(tmp_path / f"photos/ISIC_000000{index}.jpg", quality=95)
        Image.fromarray(mask).save(tmp_path / f"truth/ISIC_000000{index}_segmentation.png")
    return tmp_path / "photos"


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """The review command keeps a key among the user's settings."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("settings"))


@pytest.fixture(scope="module")
def driver():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(driver):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    return driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab whose `requests` and `errors` are listed. A script that throws fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        tab, thrown = context.new_page(), []
        tab.requests, tab.errors = [], []
        tab.on("request", lambda request: tab.requests.append(request.url))
        tab.on("console", lambda line: line.type == "error" and tab.errors.append(line.text))
        tab.on("pageerror", lambda error: thrown.append(error))
        yield tab
        assert not thrown
