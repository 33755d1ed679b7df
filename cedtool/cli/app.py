"""The program: its commands, and how it ends."""

import gc
import io
import os
import signal
import sys
from types import FrameType
from typing import Annotated

import typer
from typer.core import TyperGroup

from cedtool import __version__
from cedtool.cli.commands import (
    batch,
    discover,
    evaluate,
    export,
    extract,
    group,
    info,
    motifs,
    quantize,
    report,
    train,
)

_ORDER = "discover motifs train evaluate group report export extract quantize batch info"


class _Program(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        """The main jobs first; typer would put commands with subcommands last."""
        return sorted(self.commands, key=_ORDER.split().index)


app = typer.Typer(
    cls=_Program,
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


_modules = batch, discover, evaluate, export, extract, group, info, motifs, quantize, report, train
for _module in _modules:
    _module.register(app)


def _unwind(number: int, _frame: FrameType | None) -> None:
    sys.exit(128 + number)  # unlike the default action, this removes half-written drafts


def main() -> None:
    # Our own threads do the parallel work; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, _unwind)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe would get cp1252
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    # Searching the libraries' objects for cycles would take a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        # Commands expand patterns in their inputs; click would also expand --columns "*".
        app(prog_name="cedtool", windows_expand_args=False)
    finally:
        gc.freeze()
