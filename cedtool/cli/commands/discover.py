"""`cedtool discover`: the searches."""

from typing import Annotated, Any

from typer import Option, Typer

from cedtool.cli.detection import ed
from cedtool.cli.options import Inputs, TableOutput
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command
from cedtool.cli.search_options import conclude, limit_options, measure_options
from cedtool.cli.word_options import word_options

_comparing = command(limit_options, measure_options, word_options, reading_options)


def register(app: Typer) -> None:
    searches = Typer(no_args_is_help=True)
    searches.callback()(discover)
    for search in (ced, ed):
        searches.command()(search)
    app.add_typer(searches, name="discover")


def discover() -> None:
    """Find shared events, synchrony, look-alikes or trained events.

    \b
    Example:
      cedtool discover ced take1.csv take2.csv
    """


@_comparing
def ced(
    inputs: Inputs,
    output: TableOutput = None,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Search each pair of inputs, as if it were alone.")
    ] = False,
    **options: Any,
) -> None:
    """Find the events that recordings share, or the repeats in one.

    \b
    Example:
      cedtool discover ced take1.csv take2.csv --min-length 4s -o matches.csv
    """
    from cedtool import api

    conclude(api.discover_ced(inputs, output=output, all_pairs=all_pairs, **options), output)
