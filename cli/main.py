"""The `hazardlab` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from hazardlab.cli import design, fitting, payments, serve, sessions, studies, thresholds
from hazardlab.protocols.errors import UserError, naming_flags

app = typer.Typer(
    help="Run, log and fit experiments on decisions in changing environments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hazardlab {version('hazardlab')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    context.with_resource(naming_flags())


for group in (fitting, design, sessions, serve, studies, payments, thresholds):
    app.add_typer(group.app)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and idle threads spin
    atexit.register(gc.freeze)  # sweeping the libraries' objects at exit is a tenth of a small fit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks many letters
    try:
        app()
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
