"""`cedtool report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command


def register(app: Typer) -> None:
    app.command()(report)


@command(reading_options)
def report(
    result: Annotated[
        Path,
        Argument(
            metavar="RESULT", help="A match table, a motif folder or an evaluation; - is stdin."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .html file.")],
    truth: Annotated[
        list[Path] | None,
        Option(metavar="LABELS", help="True labels to show beside the matches; repeatable."),
    ] = None,
    tier: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Read these ELAN tiers only; repeatable.")
    ] = None,
    evaluation: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="What evaluate wrote about this result; repeatable."),
    ] = None,
    source: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE|DIR",
            help="A recording, a video of it, or their folder; repeatable. Needed if they have "
            "moved or the result is not .parquet. The reading options below apply to them.",
        ),
    ] = None,
    max_video: Annotated[
        str | None,
        Option(metavar="D|all", help="How much video the page holds, best first. Default: 4m."),
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
    **reading: Any,
) -> None:
    """Write a web page that shows a result and plays its matches, offline.

    \b
    Example:
      cedtool report matches.parquet -o report.html
    """
    from cedtool.api import reporting

    reporting.report(
        result,
        output=output,
        truth=truth or None,
        tier=tier,
        evaluation=evaluation,
        source=source,
        max_video=max_video,
        title=title,
        **reading,
    )
