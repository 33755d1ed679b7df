"""`cedtool quantize`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from cedtool.cli.options import Inputs
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command
from cedtool.cli.search_options import MinLength
from cedtool.cli.word_options import word_options


def register(app: Typer) -> None:
    app.command()(quantize)


@command(word_options, reading_options)
def quantize(
    inputs: Inputs,
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="DIR", help="Gets NAME.parquet for each, and the codebook."
        ),
    ],
    min_length: MinLength = None,
    **options: Any,
) -> None:
    """Turn recordings into words of one codebook.

    Give the --min-length of the search to come: it sets how much context describes a frame.

    \b
    Example:
      cedtool quantize take1.csv take2.csv --min-length 4s -o words/
    """
    from cedtool import api

    api.quantize(inputs, output=output, min_length=min_length, **options)
