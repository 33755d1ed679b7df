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
            help="A .eaf, .boris, .txt, .vtt, .webm, .svg, .png or .pdf file for all rows, or a "
            "folder for a file per recording (clips: per row).",
        ),
    ],
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="elan, boris, boris-events, audacity, webvtt, clips, svg, png or pdf. Default: by "
            "extension; elan for a folder.",
        ),
    ] = None,
    media: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A video or sound to link, or to cut; repeatable."),
    ] = None,
    top: Annotated[int | None, Option(metavar="K", help="Only the first K matches.")] = None,
    truth: Annotated[
        list[Path] | None,
        Option(metavar="LABELS", help="True labels to draw in a figure; repeatable."),
    ] = None,
    width: Annotated[
        float | None, Option(metavar="MM", help="The width of a figure. Default: 180.")
    ] = None,
    fps: ResultFps = None,
) -> None:
    """Write a result for ELAN, BORIS or Audacity, as clips, or as a figure.

    \b
    Example:
      cedtool export matches.parquet -o matches.eaf
      cedtool export matches.parquet -o clips/ --format clips --top 3
    """
    from cedtool.api import exporting

    exporting.export(
        result,
        output=output,
        format=format,
        media=media,
        top=top,
        truth=truth or None,
        width=width,
        fps=fps,
    )
