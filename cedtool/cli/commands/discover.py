"""`cedtool discover`: the searches."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cedtool.cli.detection import ed
from cedtool.cli.options import Inputs, TableOutput
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command
from cedtool.cli.search_options import conclude, limit_options, measure_options
from cedtool.cli.word_options import word_options


def _many_recordings(
    min_recordings: Annotated[
        int | None,
        Option(metavar="N", help="Rank events by how many recordings hold them, at least N."),
    ] = None,
    exact: Annotated[
        bool, Option("--exact", help="Search all recordings exactly, however many there are.")
    ] = False,
) -> None:
    """Events that some recordings lack."""


_groups = (limit_options, measure_options, word_options, reading_options)


def register(app: Typer) -> None:
    searches = Typer(no_args_is_help=True)
    searches.callback()(discover)
    for search in (ced, sd, vs, ed):
        searches.command()(search)
    app.add_typer(searches, name="discover")


def discover() -> None:
    """Find shared events, synchrony, look-alikes or trained events.

    \b
    Example:
      cedtool discover ced take1.csv take2.csv
    """


@command(_many_recordings, *_groups)
def ced(
    inputs: Inputs,
    output: TableOutput = None,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Search each pair of inputs, as if it were alone.")
    ] = False,
    boundaries: Annotated[
        str | None,
        Option(
            metavar="events|any",
            help="Match each recording's whole events (the default), or any segments (the "
            "default with --objective distance or --as-words).",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Find the events that recordings share, or the repeats in one.

    \b
    Example:
      cedtool discover ced take1.csv take2.csv --min-length 4s -o matches.parquet
    """
    from cedtool import api

    matches = api.discover_ced(
        inputs, output=output, all_pairs=all_pairs, boundaries=boundaries, **options
    )
    conclude(matches, output)


@command(_many_recordings, *_groups)
def sd(
    inputs: Inputs,
    max_lag: Annotated[
        str, Option(metavar="D", help="The most time between the starts of a match's segments.")
    ],
    output: TableOutput = None,
    surrogates: Annotated[
        int | None, Option(metavar="N", help="Test against N searches of chance, such as 199.")
    ] = None,
    null: Annotated[
        str | None,
        Option(
            metavar="shifts|partners",
            help="The surrogates. Default: false partners if the sessions give 19, else shifts.",
        ),
    ] = None,
    sessions: Annotated[
        str | None,
        Option(
            metavar="file|folder|N|one",
            help="Which recordings were made together; N takes them N at a time. "
            "Default: each file's if all hold several, else all.",
        ),
    ] = None,
    same_start: Annotated[
        bool, Option("--same-start", help="The recordings began together, whatever their clocks.")
    ] = False,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Search each pair of a session, as if it were alone.")
    ] = False,
    summary: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of each pair's time in synchrony and its leader."),
    ] = None,
    **options: Any,
) -> None:
    """Find what people do together, who leads, and whether it is more than chance.

    lag_s is a segment's start minus that in the first recording: above 0, the first leads.

    \b
    Examples:
      cedtool discover sd leader.csv follower.csv --max-lag 2s --surrogates 199
      cedtool discover sd mea/*.txt --each-column --fps 25 --max-lag 5s --summary pairs.csv
    """
    from cedtool import api

    matches = api.discover_sd(
        inputs,
        max_lag=max_lag,
        surrogates=surrogates,
        null=null,
        sessions=sessions,
        same_start=same_start,
        all_pairs=all_pairs,
        output=output,
        summary=summary,
        **options,
    )
    conclude(matches, output)


@command(*_groups)
def vs(
    query: Annotated[
        Path, Argument(metavar="QUERY", help="The recording that the query is, or is cut from.")
    ],
    targets: Annotated[
        list[Path] | None,
        Argument(metavar="[TARGET...]", help="Where to look. Default: the rest of QUERY."),
    ] = None,
    output: TableOutput = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="T", help="The query's start on its own clock: 12.5s or 300f."),
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="T", help="The query's end.")] = None,
    query_individual: Annotated[
        str | None, Option(metavar="ID", help="Whose query it is, where QUERY holds several.")
    ] = None,
    **options: Any,
) -> None:
    """Find the segments most like a query.

    By default a match is from 2/3 to 3/2 as long as the query.

    \b
    Example:
      cedtool discover vs take1.csv take2.csv take3.csv --from 2s --to 8s
    """
    from cedtool import api

    matches = api.discover_vs(
        query,
        targets,
        start=start,
        end=end,
        query_individual=query_individual,
        output=output,
        **options,
    )
    conclude(matches, output)
