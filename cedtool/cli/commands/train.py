"""`cedtool train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from cedtool.cli.options import Inputs, Jobs
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command
from cedtool.cli.search_options import ExcludeTier
from cedtool.cli.word_options import word_options


def register(app: Typer) -> None:
    app.command()(train)


@command(word_options, reading_options)
def train(
    inputs: Inputs,
    labels: Annotated[
        list[Path],
        Option(
            metavar="FILE",
            help="A label table, an ELAN, BORIS or Audacity file, or a folder; repeatable.",
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model, one JSON file.")
    ],
    label: Annotated[
        list[str] | None, Option(metavar="NAME", help="Learn this label; repeatable. Default: all.")
    ] = None,
    tier: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Read these ELAN tiers only; repeatable.")
    ] = None,
    min_length: Annotated[
        str | None, Option(metavar="D", help="The shortest detection. Default: as the examples.")
    ] = None,
    max_length: Annotated[
        str | None,
        Option(metavar="D|none", help="The longest detection. Default: as the examples."),
    ] = None,
    exclude: Annotated[
        Path | None,
        Option(metavar="FILE", help="Intervals to learn nothing from, such as uncoded ones."),
    ] = None,
    exclude_tier: ExcludeTier = None,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Learn detectors of labelled events, for `discover ed`.

    Label every occurrence: the rest of a labelled recording is taken as background. The default
    --context follows the length of the examples.

    \b
    Example:
      cedtool train take1.csv take2.csv --labels labels.csv --label squat -o model.json
    """
    from cedtool import api

    options |= {"min_length": min_length, "max_length": max_length}
    options |= {"exclude": exclude, "exclude_tier": exclude_tier}
    api.train(inputs, labels=labels, label=label, tier=tier, output=output, jobs=jobs, **options)
