"""The options that say how files are read, and the commands that only read and write."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from cedtool.core.errors import UsageError
from cedtool.core.options import (
    ANY_NUMBER,
    Option,
    Options,
    PathName,
    choice,
    destination,
    duration,
    switch,
)

if TYPE_CHECKING:
    from cedtool.io.inputs import Inputs
    from cedtool.io.labels import LabelSource
    from cedtool.io.results import ResultSource

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}
ROLES = ("feature", "time", "frame", "individual", "ignore")
_LABEL_FILES = "a label table, the file of an annotation tool, or a folder; repeatable."


def _check_rate(rate: float, flag: str) -> None:
    if rate <= 1e-9:
        raise UsageError(f"{flag}: {rate:g} is not a rate. Give a number above 0.")


Recordings = Annotated[
    "Inputs",
    Option("INPUT...", "Recordings, or files of an earlier stage; - is stdin.", many=True),
]
StoredResult = Annotated["ResultSource", Option("RESULT", "A match table; - is stdin.")]
ResultFps = Annotated[
    float | None,
    Option(
        "F", "The frame rate of a result that has no seconds.", within=ANY_NUMBER, check=_check_rate
    ),
]
LABELS = Option("LABELS", f"The labels: {_LABEL_FILES}", many=True)
ShownLabels = Annotated[
    "LabelSource | None", Option("LABELS", f"True labels to show: {_LABEL_FILES}", many=True)
]
Label = Annotated[
    Sequence[str] | None, Option("NAME", "Only this label; repeatable. Default: all.")
]
CountsOutput = Annotated[
    PathName | None, destination("FILE", "Write counts and durations per recording; - is stdout.")
]
Tier = Annotated[Sequence[str] | None, Option("GLOB", "Read these tiers only; repeatable.")]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """Reading options"""

    fps: Annotated[
        float | None,
        Option(
            "F", "The frame rate of inputs that state none.", within=ANY_NUMBER, check=_check_rate
        ),
    ] = None
    columns: Annotated[
        Sequence[str] | None, Option("GLOB", "Keep these feature columns; repeatable.")
    ] = None
    each_column: Annotated[bool, switch("Make one recording of each column.")] = False
    time_column: Annotated[str | None, Option("NAME", "The column that holds time, or none.")] = (
        None
    )
    role: Annotated[
        Sequence[str] | None,
        Option("GLOB=ROLE", f"What columns are: {', '.join(ROLES)}; repeatable."),
    ] = None
    table: Annotated[
        str | None, Option("NAME", "The sheet, variable or section, in a file with several.")
    ] = None
    time_unit: Annotated[
        str | None, choice(tuple(TIME_UNITS), "The unit of a time column that states none.")
    ] = None
    timezone: Annotated[
        str | None, Option("ZONE", "The zone of local dates, like Europe/London.")
    ] = None
    date_order: Annotated[
        str | None, choice(("dmy", "mdy"), "How to read a date such as 01/02/2024.")
    ] = None
    decimal: Annotated[
        str | None, choice((".", ","), "The decimal mark, where numbers read both ways.")
    ] = None
    empty_rows: Annotated[
        str | None, choice(("skip", "missing"), "What an empty row is, in a table with no time.")
    ] = None
    resample: Annotated[
        float | None,
        Option("HZ", "Change the rate, with anti-aliasing.", within=ANY_NUMBER, check=_check_rate),
    ] = None
    max_gap: Annotated[
        str | None, duration("Bridge gaps up to this long. Default: 0.25s, at least 2f.")
    ] = None
    join: Annotated[bool, switch("The inputs are parts of one recording: join them on time.")] = (
        False
    )
    individual: Annotated[
        Sequence[str] | None, Option("ID", "Keep this face or animal; repeatable.")
    ] = None
    parts: Annotated[
        Sequence[str] | None,
        Option("GLOB", "Keep these body parts, joints or markers; repeatable."),
    ] = None
    min_confidence: Annotated[
        float | None, Option("X", "Tracked points below this are missing.", within=(0, 1))
    ] = None
    features: Annotated[
        str | None, Option("KIND", "Which features, where an input has several kinds.")
    ] = None
    region: Annotated[
        Sequence[str] | None,
        Option("NAME=X,Y,W,H", "A part of a video, as its own recording; repeatable."),
    ] = None
    landmarks: Annotated[
        PathName | None, Option("FILE", "A face or pose table: describe the video at its points.")
    ] = None
    skeleton: Annotated[PathName | None, Option("FILE", "The ASF file of an AMC motion.")] = None

    def check(self) -> None:
        for given in self.role or ():
            glob, _, role = given.rpartition("=")
            if not glob or role.strip().lower() not in ROLES:
                raise UsageError(
                    f"--role: {given!r} names no role. Write it like battery=feature, with one of "
                    f"{', '.join(ROLES)}."
                )

    @property
    def reading(self) -> dict[str, Any]:
        """The reading options that were given."""
        return self.given(ReadOptions)

    def for_words(self, as_words: bool) -> Self:
        """Word weights are taken as they are, with no gap bridged."""
        return replace(self, max_gap=self.max_gap or "0f") if as_words else self


@dataclass(frozen=True, kw_only=True)
class ExcludeOptions(Options):
    """Exclusion options"""

    exclude: Annotated[
        "LabelSource | None", Option("FILE", "Labelled intervals to leave out, as if missing.")
    ] = None
    exclude_tier: Annotated[
        Sequence[str] | None, Option("GLOB", "Only these tiers of --exclude; repeatable.")
    ] = None

    def check(self) -> None:
        if self.exclude_tier and self.exclude is None:
            raise UsageError("--exclude-tier chooses from the file of --exclude. Give that too.")


@dataclass(frozen=True)
class Extract(ReadOptions):
    COMMAND: ClassVar[str] = "extract"

    inputs: Recordings
    _: KW_ONLY
    output: Annotated[
        PathName | None,
        destination(
            "FILE|DIR",
            "A .parquet, .csv, .tsv or .jsonl file for one recording, or a folder that gets "
            "NAME.parquet for each. Default: standard output.",
        ),
    ] = None


@dataclass(frozen=True)
class Info(ReadOptions):
    COMMAND: ClassVar[str] = "info"

    path: Annotated[PathName, Option("FILE", "Any file that cedtool reads or writes.")]


@dataclass(frozen=True)
class Compile(Options):
    COMMAND: ClassVar[str] = "compile"
