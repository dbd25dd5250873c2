"""The review page as a person uses it, for tests, benchmarks and the manual's picture."""

import io
import time

import numpy as np
from PIL import Image

from lesionfast.core.outline import Outline

#: The page takes no verdict on an image that has been shown for less than a quarter of a second.
LOOK_MILLISECONDS = 280
#: A first snap may have to compile its kernels.
_PATIENCE_SECONDS = 90
_MODULES = ("editor", "viewport", "grid", "queue")


class Tab:
    def __init__(self, page, address):
        self.page = page
        self.address = address
        page.set_default_timeout(1000 * _PATIENCE_SECONDS)
        page.goto(address)
        self.settle()

    def settle(self):
        """Wait until the page has done all that it was asked."""
        self.page.wait_for_function("() => document.body.ariaBusy === 'false'")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def look(self):
        self.settle()
        self.page.wait_for_timeout(LOOK_MILLISECONDS)

    def decide(self, *keys):
        for key in keys:
            self.look()
            self.press(key)

    def button(self, name):
        self.page.click(f"#{name}")
        self.settle()

    def choose(self, control, value):
        self.page.select_option(f"#{control}", value)
        self.settle()

    def search(self, text):
        self.page.fill("#search", text)
        self.press("Enter")

    def text(self, name):
        """What an element shows; nothing if it is hidden."""
        element = self.page.locator(f"#{name}")
        return element.inner_text() if element.is_visible() else ""

    def ask(self, expression):
        """The value of JavaScript that may name the page's editor, viewport, grid and queue."""
        imports = "".join(
            f"const {{ {name} }} = await import(new URL('static/{name}.js', location));"
            for name in _MODULES
        )
        return self.page.evaluate(f"async () => {{ {imports} return {expression}; }}")

    @property
    def name(self):
        return self.text("name")

    @property
    def mask(self):
        """The one on the stage."""
        shape, runs = self.ask("[editor.step.mask.shape, editor.step.mask.toRuns().join()]")
        runs = np.array(runs.split(",") if runs else [], np.int32)
        return Outline(tuple(shape), runs.reshape(-1, 3)).to_mask()

    @property
    def handles(self):
        return np.array(self.ask("editor.step.curve.points"))

    @property
    def scale(self):
        return self.ask("viewport.scale")

    def on_screen(self, point):
        """The window's x and y of a row and column of the stored pixels."""
        place = self.ask(f"viewport.toScreen({np.asarray(point, float).tolist()})")
        stage = self.page.locator("#stage").bounding_box()
        return np.array([stage["x"] + place["x"], stage["y"] + place["y"]])

    def point_at(self, point):
        self.page.mouse.move(*self.on_screen(point))

    def click(self, point, **options):
        self.page.mouse.click(*self.on_screen(point), **options)
        self.settle()

    def begin_drag(self, start, *path):
        self.point_at(start)
        self.page.mouse.down()
        for point in path:
            self.page.mouse.move(*self.on_screen(point), steps=2)

    def drag(self, start, *path):
        self.begin_drag(start, *path)
        self.page.mouse.up()
        self.settle()

    def zoom(self, point, wheel=-500):
        before = self.scale
        self.point_at(point)
        self.page.mouse.wheel(0, wheel)
        while self.scale == before:
            self.page.wait_for_timeout(10)
        self.settle()

    def screenshot(self, **options):
        return Image.open(io.BytesIO(self.page.screenshot(**options))).convert("RGB")

    def hold_back(self, pattern):
        """Hold up the next request that matches, until the returned function is called."""
        held = []
        self.page.route(pattern, lambda route: held.append(route), times=1)

        def release():
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not held:
                assert time.monotonic() < deadline, f"no request matched {pattern}"
                self.page.wait_for_timeout(10)
            held[0].continue_()
            self.settle()

        return release
