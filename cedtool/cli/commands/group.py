"""`cedtool group`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from cedtool.cli.options import TableOutput
from cedtool.cli.result_options import Result, ResultFps
from cedtool.cli.running import command
from cedtool.cli.tables import show_table


def register(app: Typer) -> None:
    app.command()(group)


@command()
def group(
    result: Result,
    output: TableOutput = None,
    summary: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write counts and durations per recording; - is stdout."),
    ] = None,
    tightness: Annotated[
        float | None,
        Option(metavar="X", help="From 0 to 1; higher gives more and purer groups. Default: 0.3."),
    ] = None,
    fps: ResultFps = None,
) -> None:
    """Sort matches into kinds of event, and count them.

    \b
    Example:
      cedtool group matches.parquet -o groups.csv --summary counts.csv
    """
    from cedtool.api import grouping

    table = grouping.group(result, tightness=tightness, fps=fps, output=output, summary=summary)
    if output is None and summary != Path("-"):
        show_table(table)
