"""The options that the searches share, and those of `discover ced`, `vs` and `quantize`."""

import math
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.durations import Duration, clock_time
from cedtool.core.errors import UsageError
from cedtool.core.memory import parse_size
from cedtool.core.options import (
    ANY_NUMBER,
    Jobs,
    LengthOptions,
    MinLength,
    Option,
    Options,
    PathName,
    Stats,
    TableOutput,
    choice,
    destination,
    duration,
    switch,
)
from cedtool.io.options import ExcludeOptions, ReadOptions, Recordings
from cedtool.words.options import WordOptions

if TYPE_CHECKING:
    from cedtool.io.inputs import Input, Inputs

MEASURES = ("hellinger", "l1", "l2", "intersection", "chi2", "cosine", "kl", "xent")
USUAL_TOP = 10


def parse_top(top: int | str, flag: str = "--top") -> int | None:
    """A number of matches, or None for all."""
    text = str(top).strip().lower()
    if text == "all":
        return None
    if not text.isdecimal() or len(text) > 18 or int(text) < 1:
        raise UsageError(f"{flag}: {top} is not a number of matches. Give 1 or more, or all.")
    return int(text)


class LimitOptions(Options, kw_only=True):
    SECTION = "Limit options"

    top: Annotated[
        int | str | None,
        Option("K|all", "At most this many matches. Default: 10.", check=parse_top),
    ] = None
    min_score: Annotated[
        float | None, Option("X", "End the list at this score.", within=ANY_NUMBER)
    ] = None
    step: Annotated[str | None, duration("Only starts and ends on this grid. Default: 1f.")] = None
    time_limit: Annotated[
        str | None,
        Option("D", "Then give the best so far, with a proven gap; exit code 3.", check=clock_time),
    ] = None
    max_memory: Annotated[
        str | None,
        Option(
            "SIZE",
            "Such as 2GB; a larger search works in blocks. Default: half of the machine's.",
            check=parse_size,
            decides=False,
        ),
    ] = None
    jobs: Jobs = None
    stats: Stats = None


class MeasureOptions(Options, kw_only=True):
    SECTION = "Measure options"

    objective: Annotated[
        str | None,
        choice(
            ("event", "distance"),
            "event (the default) prefers distinctive, whole events; distance is the published one.",
        ),
    ] = None
    measure: Annotated[str, choice(MEASURES, f"One of {', '.join(MEASURES)}.")] = MEASURES[0]
    counts: Annotated[bool, switch("Compare histograms without normalising them.")] = False
    threshold: Annotated[
        float | None, Option("X", "Only candidates at most this distant.", within=ANY_NUMBER)
    ] = None
    one_to_one: Annotated[bool, switch("No frame is used by two matches.")] = False

    @property
    def rewards_events(self) -> bool:
        return self.objective != "distance" and self.measure != "xent" and not self.counts

    def check(self) -> None:
        if self.objective == "event" and not self.rewards_events:
            other = "--counts" if self.counts else "--measure xent"
            raise UsageError(
                f"--objective event is not defined for {other}. Give --objective distance."
            )
        can_be_negative = self.counts and self.measure in ("intersection", "xent")
        if (self.threshold or 0) < 0 and not can_be_negative:
            raise UsageError(f"--threshold: no {self.measure} distance is below 0. Give 0 or more.")


class ManyOptions(Options, kw_only=True):
    SECTION = "Options for many recordings"

    all_pairs: Annotated[bool, switch("Search each pair on its own.")] = False
    min_recordings: Annotated[
        int | None,
        Option(
            "N", "Rank events by how many recordings hold them, at least N.", within=(2, math.inf)
        ),
    ] = None
    exact: Annotated[bool, switch("Search all recordings exactly, however many there are.")] = False

    def check(self) -> None:
        if self.min_recordings and (self.exact or self.all_pairs):
            other = "--exact" if self.exact else "--all-pairs"
            raise UsageError(f"--min-recordings does not go with {other}. Leave one of them out.")


class SearchOptions(LengthOptions, LimitOptions, ExcludeOptions, ReadOptions, kw_only=True):
    """What every search takes."""

    output: TableOutput = None


class MatchOptions(SearchOptions, MeasureOptions, WordOptions, kw_only=True):
    """What the searches take that compare segments with each other."""


class DiscoverCed(MatchOptions, ManyOptions):
    COMMAND: ClassVar[str] = "discover ced"

    inputs: Recordings
    _: KW_ONLY
    boundaries: Annotated[
        str | None,
        choice(
            ("events", "passages", "copies", "any"),
            "Match whole events by what happens in them; passages or cycles, phase by phase; "
            "near copies; or any segments. The run states its choice: any with --objective "
            "distance or --as-words.",
        ),
    ] = None


class DiscoverVs(MatchOptions):
    COMMAND: ClassVar[str] = "discover vs"

    query: Annotated["Input", Option("QUERY", "The recording that the query is, or is cut from.")]
    targets: Annotated[
        "Inputs | None",
        Option("[TARGET...]", "Where to look. Default: the rest of the query's.", many=True),
    ] = None
    _: KW_ONLY
    start: Annotated[
        str | None,
        Option(
            "T",
            "The query's start on its own clock: 12.5s or 300f.",
            check=Duration.parse,
            flag="--from",
        ),
    ] = None
    end: Annotated[
        str | None, Option("T", "The query's end.", check=Duration.parse, flag="--to")
    ] = None
    query_individual: Annotated[
        str | None, Option("ID", "Whose query it is, where its file holds several.")
    ] = None

    def check(self) -> None:
        if self.join:
            raise UsageError(
                "--join: a query and its targets are not one recording. Run extract first."
            )


class Quantize(WordOptions, ReadOptions):
    COMMAND: ClassVar[str] = "quantize"

    inputs: Recordings
    _: KW_ONLY
    output: Annotated[
        PathName | None, destination("DIR", "Gets NAME.parquet for each, and the codebook.")
    ] = None
    min_length: MinLength = None
