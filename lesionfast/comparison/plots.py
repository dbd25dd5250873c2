"""The report's figures. Colour never carries meaning alone."""

import io
import itertools
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from lesionfast.comparison.results import Comparison

_OKABE_ITO = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_MARKERS = "osD^vP*X"
_MOST_IN_LEGEND = 24
_TIME_MARGIN = 3.2
#: Times further apart than this factor leave room for labels only at the powers of ten.
_WIDEST_FINE_AXIS = 1000
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "lesionfast",
    "text.parse_math": False,  # Names stay text.
    "text.usetex": False,
}


def draw_plots(comparison: Comparison) -> dict[str, bytes]:
    """SVG files by name."""
    plots = {}
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The viewer's fonts draw the text.
        for name, draw in (("distributions", _distributions), ("accuracy-time", _against_time)):
            file = io.BytesIO()
            figure = draw(comparison) if comparison.summary else Figure((1, 1))
            figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
            plots[f"{name}.svg"] = file.getvalue()
    return plots


def _printable(label: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in label)


def _distributions(comparison: Comparison) -> Figure:
    methods = list(comparison.summary)[::-1]
    figure = Figure((9, 0.9 + 0.27 * len(methods)))
    titles = {"jaccard": "Jaccard", "dice": "Dice", "hausdorff_95": "Hausdorff-95 (pixels)"}
    for axes, (score, title) in zip(
        figure.subplots(1, 3, sharey=True), titles.items(), strict=True
    ):
        axes.boxplot(
            [comparison.values(method, score) for method in methods],
            orientation="horizontal",
            whis=(5, 95),
            widths=0.6,
            showfliers=False,
            showmeans=True,
            patch_artist=True,
            manage_ticks=False,
            boxprops={"facecolor": _OKABE_ITO[4]},
            medianprops={"color": "black"},
            meanprops={"marker": "D", "markersize": 4, "mfc": "white", "mec": "black"},
        )
        axes.set_yticks(range(1, len(methods) + 1), list(map(_printable, methods)))
        axes.set(xlabel=title, ylim=(0.4, len(methods) + 0.6))
        axes.grid(axis="x")
    return figure


def _against_time(comparison: Comparison) -> Figure:
    figure = Figure((7, 4.6))
    axes = figure.subplots()
    shown = {}
    times = []
    styles = zip(itertools.cycle(_OKABE_ITO), itertools.cycle(_MARKERS))
    for (method, scores), (colour, marker) in zip(comparison.summary.items(), styles, strict=False):
        jaccard = scores["jaccard"]
        time = 1000 * scores["seconds"].median
        if not np.isnan(time):
            times.append(time)
            axes.vlines(time, jaccard.low, jaccard.high, colour, linewidth=1)
            (shown[method],) = axes.plot(time, jaccard.mean, marker, color=colour)
    axes.set(xscale="log", xlabel="Median time per image (ms)", ylabel="Mean Jaccard")
    # With this margin, even a single time has three labels around it.
    times = times or [1.0]
    axes.set_xlim(min(times) / _TIME_MARGIN, max(times) * _TIME_MARGIN)
    steps = (1, 2, 5) if max(times) / min(times) < _WIDEST_FINE_AXIS else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    axes.grid()
    best = list(shown)[:_MOST_IN_LEGEND]
    if best:
        labels = [f" {_printable(each)}" for each in best]  # A leading underscore would hide one.
        axes.legend(
            [shown[each] for each in best],
            labels,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
        )
    return figure
