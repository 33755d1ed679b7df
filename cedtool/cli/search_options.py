"""The command-line form of `LimitOptions` and `MeasureOptions`, and how a search ends."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from cedtool.cli.options import Jobs
from cedtool.cli.running import NOT_PROVEN
from cedtool.cli.tables import show_table
from cedtool.cli.timeline import show_timeline

if TYPE_CHECKING:
    import pandas as pd

MinLength = Annotated[
    str | None,
    Option(
        metavar="D", help="The shortest segment, such as 4.8s or 120f. The run states its default."
    ),
]
ExcludeTier = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Only these ELAN tiers of --exclude; repeatable.")
]


def limit_options(
    min_length: MinLength = None,
    max_length: Annotated[str | None, Option(metavar="D|none", help="The longest segment.")] = None,
    top: Annotated[
        str | None, Option(metavar="K|all", help="At most this many matches. Default: 10.")
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="X", help="End the list at this score.")
    ] = None,
    step: Annotated[
        str | None, Option(metavar="D", help="Only starts and ends on this grid. Default: 1f.")
    ] = None,
    exclude: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled intervals that no match may touch.")
    ] = None,
    exclude_tier: ExcludeTier = None,
    time_limit: Annotated[
        str | None,
        Option(metavar="D", help="Then give the best so far, with a proven gap, and exit with 3."),
    ] = None,
    max_memory: Annotated[
        str | None,
        Option(
            metavar="SIZE",
            help="Such as 2GB; a larger search works in blocks. Default: half of the machine's.",
        ),
    ] = None,
    jobs: Jobs = None,
    stats: Annotated[
        Path | None, Option(metavar="FILE", help="Write the search's time and memory as JSON.")
    ] = None,
) -> None:
    """Which segments take part, and how much is spent."""


def measure_options(
    objective: Annotated[
        str | None,
        Option(
            metavar="event|distance",
            help="event (the default) prefers distinctive, whole events; distance is the "
            "published objective.",
        ),
    ] = None,
    measure: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="hellinger (the default), l1, l2, intersection, chi2, cosine, kl or xent.",
        ),
    ] = None,
    counts: Annotated[
        bool, Option("--counts", help="Compare histograms without normalising them.")
    ] = False,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Only candidates at most this distant.")
    ] = None,
    one_to_one: Annotated[
        bool, Option("--one-to-one", help="No frame is used by two matches.")
    ] = False,
) -> None:
    """How segments are compared."""


def conclude(matches: "pd.DataFrame", output: Path | None) -> None:
    """Print the matches unless they went to a file, and exit with 3 if they are not proven."""
    if output is None:
        show_table(matches)
        show_timeline(matches)
    if not matches.attrs["cedtool"]["finished"]:
        raise Exit(NOT_PROVEN)
