"""`cedtool extract`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from cedtool.cli.options import Inputs
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command


def register(app: Typer) -> None:
    app.command()(extract)


@command(reading_options)
def extract(
    inputs: Inputs,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE|DIR",
            show_default=False,
            help="A .parquet, .csv, .tsv or .jsonl file for one recording, or a folder that gets "
            "NAME.parquet for each. Default: CSV on standard output.",
        ),
    ] = Path("-"),
    **reading: Any,
) -> None:
    """Turn recordings into per-frame features.

    Takes tables, video, motion capture, and face or pose tracks. Each output has a row per frame:
    frame, time_s, then the features.

    \b
    Example:
      cedtool extract take1.csv take2.csv --fps 25 -o features/
    """
    from cedtool import api

    api.extract(inputs, output=output, **reading)
