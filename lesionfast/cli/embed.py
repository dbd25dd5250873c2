import contextlib
import platform
from pathlib import Path

import click

import lesionfast
from lesionfast.cli import options
from lesionfast.core.errors import FolderError

_PROCESSORS = ("native", "portable", "x86-64-v2", "x86-64-v3", "x86-64-v4")


@click.command()
@click.option("-o", "--output", default="dist", show_default=True, type=options.NEW_FOLDER)
@click.option(
    "--cpu",
    type=click.Choice(_PROCESSORS),
    default="native",
    show_default=True,
    help="This one, or a baseline.",
)
def freeze(output: Path, cpu: str) -> None:
    """Build a wheel that needs no Numba. It takes about a minute."""
    from lesionfast.deploy import wheel

    click.echo(wheel.freeze(output, cpu))


@click.command()
@click.option(
    "-o",
    "--output",
    default="auto.onnx",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model's file.",
)
@click.option(
    "--weights",
    type=click.Path(path_type=Path),
    help="A file or folder that train made. By default, the shipped weights.",
)
def onnx(output: Path, weights: Path | None) -> None:
    """Write auto as one ONNX model, from pixels to probability and confidence."""
    from lesionfast.deploy import onnx_model

    if output.suffix.lower() != ".onnx":  # It could be the weights, or a photograph.
        raise click.BadParameter(
            f"a model is saved as .onnx, not as {output.name}", param_hint="-o"
        )
    onnx_model.write_model(output, weights)
    click.echo(output)


@click.command()
def warmup() -> None:
    """Compile every kernel into the cache, as for a container image."""
    from lesionfast.core import machine

    count = machine.load_kernels()
    if not machine.frozen_build():
        cached, _, folders = machine.cache_state()
        if cached < count:
            raise FolderError(
                f"cannot write to {' or '.join(map(str, folders))}; set NUMBA_CACHE_DIR"
            )
    click.echo(f"All {count} kernels are ready.")


@click.command()
def info() -> None:
    """Show the version, build, processor and cache, for bug reports."""
    from importlib import metadata

    from lesionfast.batch.pool import count_workers
    from lesionfast.core import machine

    lines = {"lesionfast": lesionfast.__version__, "Python": platform.python_version()}
    for library in ("numpy", "pillow", "numba", "scipy", "torch"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            lines[library] = metadata.version(library)
    lines |= {
        "system": platform.platform(),
        "processor": f"{machine.processor()}, {count_workers(None)} usable",
        "features": " ".join(machine.extensions()) or "-",
    }
    if build := machine.frozen_build():
        lines["build"] = f"frozen for {build.processor} by Numba {build.numba_version}"
        lines |= {"needs": " ".join(build.extensions) or "-", "cache": "none needed"}
    else:
        cached, count, folders = machine.cache_state()
        lines |= {"build": "just in time", "cache": f"{cached} of {count} kernels"}
        lines["folders"] = ("\n" + 12 * " ").join(map(str, folders))
    for name, text in lines.items():
        click.echo(f"{name:<12}{text}")
