"""The program: its commands, and how it ends."""

import gc
import io
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Sequence
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from cedtool import __version__
from cedtool.cli import files, results, searches  # noqa: F401  (they fill SHOWS)
from cedtool.cli.running import SHOWS
from cedtool.io.options import ReadOptions

_ORDER = (
    "discover synchrony motifs teach suggest train evaluate group compare "
    "report export extract quantize batch info compile"
)
_GROUPS = {
    "discover": (
        "Find kinds of event, shared events, synchrony, look-alikes, trained or unusual events.",
        "kinds take1.csv take2.csv",
    ),
    "motifs": (
        "Find activities that recur and overlap, their number and their times.",
        "fit spikes.csv --length 1s -o model",
    ),
    "evaluate": ("Score a result against true labels.", "overlap matches.csv --truth labels.csv"),
}


class _Program(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        """The main jobs first; typer would put commands with subcommands last."""
        return sorted(self.commands, key=_ORDER.split().index)


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """In sections, which typer has only with rich. Those for reading files are last."""
        sections = defaultdict(list)
        for one in self.get_params(ctx):
            is_argument = one.param_type_name == "argument"
            title = "Arguments" if is_argument else getattr(one, "rich_help_panel", "") or "Options"
            sections[title].append(one.get_help_record(ctx))
        places = {"Arguments": -2, "Options": -1, ReadOptions.SECTION: 1}
        for title in sorted(sections, key=lambda title: places.get(title, 0)):
            with formatter.section(title):
                formatter.write_dl(sections[title])


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cedtool {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find recurring behaviour in recordings, without labels.

    \b
    Find the kinds of event in a study, and watch them:
      cedtool discover kinds recordings/*.csv -o kinds.parquet
      cedtool report kinds.parquet -o kinds.html
    """


def program(arguments: Sequence[str] = ()) -> typer.Typer:
    """All commands, or only the one that the `arguments` name, as each takes time to set up."""
    app = typer.Typer(
        cls=_Program,
        name="cedtool",
        callback=_program,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    groups = {"": app}
    for name, (summary, example) in _GROUPS.items():
        text = f"{summary}\n\n\b\nExample:\n  cedtool {name} {example}"
        groups[name] = typer.Typer(no_args_is_help=True, help=text)
        app.add_typer(groups[name], name=name)
    named = [name for name in SHOWS if name.split() in (arguments[:1], arguments[:2])]
    for name in named or SHOWS:
        group, _, own = name.rpartition(" ")
        groups[group].command(own, cls=_Command)(SHOWS[name]())
    return app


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
    gc.freeze()
    try:
        # Commands expand patterns in their inputs; click would also expand --columns "*".
        program(sys.argv[1:])(prog_name="cedtool", windows_expand_args=False)
    finally:
        gc.freeze()
