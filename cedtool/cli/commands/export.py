"""`cedtool export`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from cedtool.cli.result_options import Result, ResultFps
from cedtool.cli.running import command


def register(app: Typer) -> None:
    app.command()(export)


@command()
def export(
    result: Result,
    output: Annotated[
        str,  # a Path would drop the slash that marks a new folder
        Option(
            "--output",
            "-o",
            metavar="FILE|DIR",
            help="A .eaf, .boris, .txt or .vtt file for all rows, or a folder for a file per "
            "recording.",
        ),
    ],
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="elan, boris, audacity or webvtt. Default: by extension; elan for a folder.",
        ),
    ] = None,
    media: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A video or sound to link; repeatable."),
    ] = None,
    fps: ResultFps = None,
) -> None:
    """Write a result for ELAN, BORIS, Audacity or a video player.

    \b
    Example:
      cedtool export matches.parquet -o matches.eaf
    """
    from cedtool.api import exporting

    exporting.export(result, output=output, format=format, media=media, fps=fps)
