"""The review page in headless Chromium, from the key to the frame after the redraw."""

import json
import shutil
import statistics
import time

import pytest
from playwright.sync_api import sync_playwright

import lesionfast
from tests.helpers import drag, many_photos, middle_of, reviewing, settle

TIMED_KEY = """async (key) => {
    const began = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    const isIdle = () => document.body.ariaBusy === "false";
    await new Promise(done => new MutationObserver(() => isIdle() && done())
        .observe(document.body, { attributes: true }));
    await document.getElementById("photo").decode();
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""
SCROLL = """async () => {
    const [queue, gaps] = [document.getElementById("queue"), []];
    let before = await new Promise(requestAnimationFrame);
    while (gaps.length < 180) {
        queue.scrollTop += gaps.length % 60 ? 200 : 2e6;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - before);
        before = now;
    }
    return gaps;
}"""


@pytest.fixture
def page():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def test_snap_and_next_at_12_megapixels(page, data, tmp_path):
    for copy in range(4):
        shutil.copytree(data / "large/images", tmp_path / f"in/{copy}")
    lesionfast.segment_files(tmp_path / "in", tmp_path / "out")
    snaps, steps = [], []
    with reviewing(tmp_path / "out") as (_, address):
        page.goto(address)
        settle(page)
        for _ in range(11):
            page.wait_for_timeout(1000)  # Someone looks at the image.
            drag(page, middle_of(page.locator(".point").first), (20, 10))
            snaps.append(page.evaluate(TIMED_KEY, "s"))
            assert not page.locator("#message").inner_text()
            steps.append(page.evaluate(TIMED_KEY, "j"))
    print(f"\nsnap {statistics.median(snaps):.0f} ms, next image {statistics.median(steps):.0f} ms")


def test_a_queue_of_100_000(page, tmp_path):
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
        page.goto(address)
        settle(page)
        page.locator("li b", has_text="jpg").first.wait_for()
        seconds = time.perf_counter() - began
        assert page.locator("#left").inner_text() == "100,000 of 100,000 left"
        gaps = statistics.quantiles(page.evaluate(SCROLL), n=20)
    print(
        f"\nfirst screen {seconds:.2f} s; frames of {gaps[9]:.0f} ms, 95% within {gaps[18]:.0f} ms"
    )
