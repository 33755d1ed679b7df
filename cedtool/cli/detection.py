"""`cedtool discover ed`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cedtool.cli.options import Inputs, TableOutput
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command
from cedtool.cli.search_options import conclude, limit_options


@command(limit_options, reading_options)
def ed(
    inputs: Inputs,
    model: Annotated[Path, Option(metavar="FILE", help="What `train` wrote.")],
    output: TableOutput = None,
    label: Annotated[
        list[str] | None, Option(metavar="NAME", help="Find this label; repeatable. Default: all.")
    ] = None,
    **options: Any,
) -> None:
    """Find the events that a model was trained on.

    Gives every detection above the model's threshold, which is a score of 0. --min-score moves
    that limit, and --top K gives the K best of each label whatever their score. The lengths
    default to those that the model learnt.

    \b
    Example:
      cedtool discover ed take3.csv --model model.json -o detections.csv
    """
    from cedtool import api

    conclude(api.discover_ed(inputs, model=model, label=label, output=output, **options), output)
