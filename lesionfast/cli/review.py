import contextlib
import signal
from pathlib import Path

import click

from lesionfast.cli import options, segment
from lesionfast.core.extras import require


@click.command("review")
@click.argument("target", type=options.EXISTING)
@click.option("-o", "--output", help="For photographs, the run's folder.  [default: NAME-review]")
@click.option("--port", type=click.IntRange(0, 65535), help="[default: one of the run's own]")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
@click.pass_context
def command(
    context: click.Context, target: Path, output: str | None, port: int | None, browser: bool
) -> None:
    """Look through the masks of a run in a browser, least confident first, and mend them.

    TARGET is the output folder of `segment`. A photograph, or a folder of them, is segmented first.
    """
    for module in ("flask", "waitress"):
        require(module, "review")
    from lesionfast.batch.folder import RunFolder
    from lesionfast.files import storage
    from lesionfast.review.server import serving

    if not (folder := RunFolder.holding(target)):
        output = output or _default_output(target)
        with contextlib.suppress(SystemExit):  # The page names the images that failed.
            context.invoke(segment.command, inputs=(target,), output=output, shard=(1, 1))
        folder = RunFolder(storage.absolute(output))
    elif output:
        raise click.UsageError("a run is reviewed in its own folder; leave out -o")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(folder, port) as (address, server), contextlib.ExitStack() as stack:
        click.echo(f"The page is at {address}\nCtrl-C ends the review.")
        if browser:
            _open_privately(address, stack)
        server.run()


def _default_output(target: Path) -> str:
    from lesionfast.batch.folder import RunFolder
    from lesionfast.files import storage

    name, root = f"{target.resolve().stem}-review", storage.absolute(target)
    sources = (
        (each.source for each in run.records().values()) if (run := RunFolder.holding(name)) else ()
    )
    if not all(f"{source}/".startswith((f"{root}/", f"{root}::")) for source in sources):
        raise click.UsageError(f"{name} holds the review of other photographs; give -o FOLDER")
    return name


def _open_privately(address: str, stack: contextlib.ExitStack) -> None:
    """Through a file, since other users can read a browser's command line."""
    import tempfile
    import threading
    import webbrowser

    page = Path(stack.enter_context(tempfile.TemporaryDirectory()), "review.html")
    page.write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
