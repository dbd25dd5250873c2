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


@click.command("verify")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-m", "--method", "names", multiple=True, help="May be repeated.  [default: all]")
@options.settings
def command(inputs: tuple[str, ...], names: tuple[str, ...], settings: tuple[str, ...]) -> None:
    """Check each fast stage against its slow reference, on the photographs in INPUTS.

    The exit status is 1 if a stage disagrees or an image cannot be read. The references of the
    -paper methods take seconds per megapixel.
    """
    from lesionfast.batch.inputs import Inputs

    methods = {name: options.configure(name, settings) for name in names or METHOD_NAMES}
    jobs, passed = Inputs().find(inputs), True
    for name, method in methods.items():
        results = []
        for job in options.progress(jobs):
            try:
                results.append(lesionfast.verify(job.source, method))
            except ImageError as error:
                options.warn(str(error))
                passed = False
                continue
            for check in results[-1].checks:
                if not check.agrees:
                    options.warn(
                        f"{job.image}: {name}: {check.stage} is off by {check.difference:g}"
                    )
        passed &= bool(results) and _report(name, results)
    if not passed:
        sys.exit(1)


def _report(name: str, results: list["Verification"]) -> bool:
    import statistics

    from lesionfast.verification.checks import ENOUGH_IMAGES, LEAST_MEAN_JACCARD

    by_stage = defaultdict(list)
    for result in results:
        for check in result.checks:
            by_stage[check.stage].append(check)
    click.echo(f"\n{name:<24}{'difference':>11}{'allowed':>9}{'fast ms':>10}{'speed-up':>10}")
    for stage, checks in by_stage.items():
        fast = statistics.median(check.fast_seconds for check in checks)
        ratio = statistics.median(check.slow_seconds / check.fast_seconds for check in checks)
        click.echo(
            f"  {stage:<22}{max(check.difference for check in checks):>11.2g}"
            f"{checks[0].tolerance:>9.2g}{1000 * fast:>10.2f}{ratio:>9.1f}x  "
            + _verdict(all(check.agrees for check in checks))
        )
    jaccards = [result.jaccard for result in results]
    is_judged = len(results) >= ENOUGH_IMAGES
    alike = not is_judged or statistics.mean(jaccards) >= LEAST_MEAN_JACCARD
    click.echo(
        f"  final masks of {len(results)}: mean Jaccard {statistics.mean(jaccards):.4f}, "
        f"least {min(jaccards):.4f}  {_verdict(alike) * is_judged}"
    )
    return alike and all(result.agrees for result in results)


def _verdict(agrees: bool) -> str:
    return click.style("agrees", fg="green") if agrees else click.style("DISAGREES", fg="red")
