"""Measure everything, and write docs/results/performance.md and its plot: python -m benchmarks"""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import benchmarks.conftest  # noqa: F401  It keeps every library to one thread.

# isort: split
import jinja2
from matplotlib.figure import Figure

from benchmarks import results
from benchmarks.sweep import tables
from benchmarks.sweep.inputs import SIZES
from lesionfast.core.machine import processor
from lesionfast.methods.catalogue import METHOD_NAMES

HERE = Path(__file__).parent
PIXELS = {size: height * width for size, (height, width) in SIZES.items()}


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.01 else f"{1000 * seconds:.2g}"


def plot(by_size):
    axes = (figure := Figure((7.5, 4), layout="constrained")).subplots()
    megapixels, colours = (
        [each / 1e6 for each in PIXELS.values()],
        ("#000000", "#0072b2", "#e69f00", "#009e73"),
    )
    for index, name in enumerate(METHOD_NAMES):
        family = METHOD_NAMES.index(name.removesuffix("-paper"))
        times = [1000 * each["seconds"] for each in by_size[name].values()]
        style = "osD^"[family] + ("-" if index == family else "--")
        axes.loglog(megapixels, times, style, color=colours[family], label=name)
    axes.set(xlabel="Megapixels", ylabel="Array to mask (ms)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(HERE.parent / "docs/images/performance.png", dpi=100)


if __name__ == "__main__":
    if "--keep-races" not in sys.argv:
        subprocess.run(
            [sys.executable, "-m", "pytest", "-qs", "--benchmark-quiet", HERE], check=True
        )
    plot(by_size := tables.by_size())
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    templates.filters["ms"] = milliseconds
    page = templates.from_string((HERE / "performance.md.jinja").read_text()).render(
        measured=lambda name: results.tables(results.load(f"test_{name}")),
        by_size=by_size,
        by_kind=tables.by_kind(),
        by_interface=tables.by_interface(),
        pixels=PIXELS,
        methods=METHOD_NAMES,
        processor=processor(),
        version=metadata.version,
    )
    (HERE.parent / "docs/results/performance.md").write_text(page)
