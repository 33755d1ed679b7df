"""The program: its commands, and how it ends."""

import importlib
import os
import pkgutil
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from cedtool import __version__
from cedtool.cli import commands

app = typer.Typer(
    name="cedtool",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cedtool {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find recurring behaviour in recordings, without labels.

    \b
    Example:
      cedtool discover ced take1.csv take2.csv --fps 25
    """


for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}").register(app)


def _unwind(number: int, _frame: FrameType | None) -> None:
    sys.exit(128 + number)  # unlike the default action, this removes half-written drafts


def main() -> None:
    # Our own threads do the parallel work; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, _unwind)
    app(prog_name="cedtool")
