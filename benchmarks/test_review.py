"""The review page in headless Chromium, from the event to the frame that shows its result."""

import json
import shutil
import statistics
import time

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import lesionfast
from tests.helpers import many_photos, reviewing
from tests.review.driving import Tab

#: From the next event of a kind until the page has drawn all that follows from it.
START_TIMER = """kind => {
    window.timed = new Promise(done => addEventListener(kind, ({ timeStamp }) => {
        new MutationObserver((_, observer) => {
            if (document.body.ariaBusy !== "false") return;
            observer.disconnect();
            setTimeout(() => done(performance.now() - timeStamp));
        }).observe(document.body, { attributes: true });
    }, { once: true, capture: true }));
}"""
#: The gaps between frames, with a step before each.
FRAMES = """async () => {
    const gaps = [];
    let before = await new Promise(requestAnimationFrame);
    while (gaps.length < 150) {
        const step = gaps.length;
        %s;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - before);
        before = now;
    }
    return gaps;
}"""
SCROLL = 'document.getElementById("list").scrollTop += step % 60 ? 200 : 2e6'
PAINT = """document.getElementById("marks").dispatchEvent(new PointerEvent("pointermove", {
    pointerId: 1, clientX: 780 + 300 * Math.cos(step / 12), clientY: 420 + 220 * Math.sin(step / 9),
}))"""


@pytest.fixture
def page():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1280, "height": 800})


@pytest.fixture
def large_run(data, tmp_path):
    """Three pages of 12 MP photographs."""
    (tmp_path / "in").mkdir()
    for index, photo in enumerate(48 * sorted((data / "large/images").iterdir())):
        shutil.copy(photo, tmp_path / f"in/{index:03}.jpg")
    lesionfast.segment_files(tmp_path / "in", tmp_path / "out")
    yield tmp_path / "out"
    shutil.rmtree(tmp_path / "in")


def timed(tab, kind, action, *arguments):
    tab.page.evaluate(START_TIMER, kind)
    action(*arguments)
    return tab.page.evaluate("timed")


def timed_key(tab, key):
    return timed(tab, "keydown", tab.page.keyboard.press, key)


def median(times):
    return f"{statistics.median(times):.0f} ms"


def frames(gaps):
    return f"{median(gaps)}; 95% within {statistics.quantiles(gaps, n=20)[-1]:.0f} ms"


def test_12_megapixels(page, large_run, figure):
    times = {name: [] for name in ("click", "box", "looser", "snap", "next")}
    with reviewing(large_run) as (_, address):
        tab = Tab(page, f"{address}#order=name")
        for _ in range(6):
            page.wait_for_timeout(1000)  # Someone looks at the image.
            corners = np.reshape(tab.ask("editor.step.mask.box"), (2, 2))
            centre = corners.mean(axis=0)
            tab.press("c")
            tab.click(centre, button="right")
            times["click"].append(timed(tab, "pointerup", page.mouse.click, *tab.on_screen(centre)))
            assert tab.ask("editor.step.mask.box")
            tab.begin_drag(*corners)
            times["box"].append(timed(tab, "pointerup", page.mouse.up))
            times["looser"].append(timed_key(tab, "+"))
            tab.press("s")
            times["snap"].append(timed_key(tab, "s"))
            assert not tab.text("message")
            times["next"].append(timed_key(tab, "j"))
        figure("On 12 MP, from a click to its outline", median(times["click"]))
        figure("On 12 MP, from a box to its outline", median(times["box"]))
        figure("On 12 MP, a step looser", median(times["looser"]))
        figure("On 12 MP, a first snap", median(times["snap"]))
        figure("The next 12 MP image", median(times["next"]))

        tab.press("b")
        area = tab.mask.sum()
        tab.begin_drag((500, 500))
        gaps = page.evaluate(FRAMES % PAINT)
        page.mouse.up()
        assert tab.mask.sum() > area + 10**5
        figure("On 12 MP, a frame of a brush stroke (the screen's own is 17 ms)", frames(gaps))
        time_the_grid(tab, "12 MP", figure)
    time_a_cold_grid(page, large_run, "12 MP", figure)


def test_a_grid_of_usual_photographs(page, data, tmp_path, figure):
    lesionfast.segment_files(data / "validation/images", tmp_path / "out")
    with reviewing(tmp_path / "out") as (_, address):
        tab = Tab(page, address)
        page.wait_for_timeout(3000)
        time_the_grid(tab, "1024x768", figure)
    time_a_cold_grid(page, tmp_path / "out", "1024x768", figure)


def time_the_grid(tab, size, figure):
    figure(f"Opening the grid on 48 photographs of {size}", median([timed_key(tab, "g")]))
    tab.page.wait_for_timeout(3000)  # Someone looks through the page.
    figure(f"Its next page, at {size}", median([timed_key(tab, "j")]))
    tab.page.wait_for_timeout(3000)
    figure(
        f"Storing 48 verdicts and showing the next page, at {size}", median([timed_key(tab, "a")])
    )
    assert tab.text("receipt-text") == "Accepted 48, rejected 0"
    assert tab.page.locator("#tiles img").count() == 48


def time_a_cold_grid(page, out, size, figure):
    """On a server that has drawn none of the page's overlays."""
    with reviewing(out) as (_, address):
        page.goto("about:blank")
        tab = Tab(page, f"{address}#grid=1&order=name&status=accepted")
        page.wait_for_timeout(500)
        cold = timed(tab, "input", page.select_option, "#status", "open")
        assert page.locator("#tiles img").count() == 48
    figure(f"A page that could not be fetched ahead, at {size}", median([cold]))


def test_a_queue_of_100_000(page, tmp_path, figure):
    lesionfast.segment_files(many_photos(tmp_path / "in", 7), out := tmp_path / "out")
    journal = out / ".lesionfast/journals/1-of-1.log"
    lines = journal.read_text().split("\n")[1:]
    with journal.open("a") as file:  # Further names for the same photographs.
        for index in range(100_000 - 7):
            written, record = lines[index % 7].split(" ", 1)
            changes = {"image": f"{index}.jpg", "confidence": index * 7919 % 1000 / 1000}
            file.write(f"\n{written} {json.dumps(json.loads(record) | changes)}")
    began = time.perf_counter()
    with reviewing(out) as (_, address):
        tab = Tab(page, address)
        page.locator("#rows bdi", has_text="jpg").first.wait_for()
        seconds = time.perf_counter() - began
        assert tab.text("left") == "100,000 of 100,000 left"
        figure("From the command to the first screen of 100,000 images", f"{seconds:.1f} s")
        figure("A frame while scrolling through them", frames(page.evaluate(FRAMES % SCROLL)))
        page.wait_for_timeout(1000)
        search = timed(tab, "input", page.fill, "#search", "4711")
        assert tab.text("matches") == "20 matches"
        figure("Searching their names, up to the first match on the stage", median([search]))
