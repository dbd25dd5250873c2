"""What the benchmarks have measured. It is kept per file, so that one file can run again alone."""

import json
import statistics
from pathlib import Path

OURS = "lesionfast"
FOLDER = Path(__file__).parents[1] / ".benchmarks/results"


def new():
    """Seconds by row, contender and input; and other figures by their words."""
    return {"races": {}, "figures": {}}


def load(name):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else new()


def save(name, results):
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.json").write_text(json.dumps(results, indent=1))


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def times(ratio):
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.{1 if ratio >= 2 else 2}f}"


def race_rows(work, contenders):
    """A row for each other contender, with medians over the inputs that both ran on."""
    ours = contenders.get(OURS, {})
    for name, theirs in contenders.items():
        inputs = [each for each in theirs if each in ours]
        if name == OURS or not inputs:
            continue
        ratios = [theirs[each] / ours[each] for each in inputs]
        ratio = f"**{times(statistics.median(ratios))}**"
        if len(ratios) > 1:
            ratio += f" ({times(min(ratios))} to {times(max(ratios))})"
        own = milliseconds(statistics.median(ours.values()))
        other = milliseconds(statistics.median(theirs.values()))
        yield f"| {work} | {own if work else ''} | {name} | {other} | {ratio} |"
        work = ""


def tables(results):
    """The results as Markdown."""
    lines = [row for race in results["races"].items() for row in race_rows(*race)]
    if lines:
        head = "| Work | lesionfast, ms | Beside it | Its ms | Ratio (least to most) |"
        lines = [head, "|---|--:|---|--:|--:|", *lines, ""]
    if results["figures"]:
        lines += ["| Measured | Figure |", "|---|--:|"]
        lines += [f"| {words} | {value} |" for words, value in results["figures"].items()]
    return "\n".join(lines).strip()
