import sys
from collections import defaultdict
from typing import TYPE_CHECKING

import click

import lesionfast
from lesionfast.cli import options
from lesionfast.core.errors import ImageError
from lesionfast.methods.catalogue import METHOD_NAMES

if TYPE_CHECKING:
    from lesionfast.verification.checks import Verification

#: Above this Jaccard, a tie moves only the border, and is merely counted.
_WORTH_NAMING = 0.95


@click.command("verify")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-m", "--method", "names", multiple=True, help="May be repeated.  [default: all]")
@options.settings
@options.tables
def command(
    inputs: tuple[str, ...],
    names: tuple[str, ...],
    settings: tuple[str, ...],
    column: str | None,
    root: str | None,
) -> None:
    """Check each method against its slow reference, on the photographs in INPUTS.

    The exit status is 1 if a mask or a stage disagrees, an image cannot be read, or nothing was
    checked. The references of the -paper methods take seconds per megapixel.
    """
    from lesionfast.batch.inputs import Inputs

    methods = {name: options.configure(name, settings) for name in names or METHOD_NAMES}
    jobs = Inputs(column, root).find(inputs)
    results: dict[str, list[Verification]] = {name: [] for name in methods}
    for job in options.progress(jobs):
        try:
            for name, method in methods.items():
                results[name].append(lesionfast.verify(job.source, method))
                _report(f"{job.image}: {name}", results[name][-1])
        except ImageError as error:
            options.warn(str(error))
    for name, verifications in results.items():
        if verifications:
            _print_stages(name, verifications)
            _print_summary(verifications)
    agreeing = sum(each.agrees for verifications in results.values() for each in verifications)
    if not agreeing or agreeing < len(jobs) * len(methods):
        sys.exit(1)


def _report(subject: str, result: "Verification") -> None:
    for check in result.checks:
        if not check.agrees:
            options.warn(f"{subject}: {check.stage} is off by {check.difference:g}")
    if result.tie and result.jaccard < _WORTH_NAMING:
        options.warn(
            f"{subject}: a tie. The two results of '{result.tie.stage}' are "
            f"{result.tie.difference:.2g} apart ({result.tie.tolerance:.2g} is allowed), "
            f"and lead to masks with a Jaccard of {result.jaccard:.3f}"
        )


def _print_stages(name: str, results: list["Verification"]) -> None:
    import statistics

    from lesionfast.verification.checks import FINAL_MASK

    by_stage = defaultdict(list)
    for result in results:
        for check in result.checks:
            by_stage[check.stage].append(check)
    click.echo(f"\n{name:<24}{'difference':>11}{'allowed':>9}{'fast ms':>10}{'speed-up':>10}")
    for stage in sorted(by_stage, key=lambda stage: stage == FINAL_MASK):
        checks = by_stage[stage]
        fast = statistics.median(check.fast_seconds for check in checks)
        ratio = statistics.median(check.slow_seconds / check.fast_seconds for check in checks)
        click.echo(
            f"  {stage:<22}{max(check.difference for check in checks):>11.2g}"
            f"{checks[0].tolerance:>9.2g}{1000 * fast:>10.2f}{ratio:>9.1f}x  "
            + _verdict(all(check.agrees for check in checks))
        )


def _print_summary(results: list["Verification"]) -> None:
    jaccards = [result.jaccard for result in results]
    agreeing = sum(result.agrees for result in results)
    ties = sum(result.tie is not None for result in results)
    click.echo(
        f"  {agreeing} of {len(results)} images agree, {ties} of them with a tie. "
        f"Jaccard with the unaided reference: mean {sum(jaccards) / len(jaccards):.4f}, "
        f"least {min(jaccards):.4f}"
    )


def _verdict(agrees: bool) -> str:
    return click.style("agrees", fg="green") if agrees else click.style("DISAGREES", fg="red")
