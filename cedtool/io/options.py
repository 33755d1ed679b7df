"""The options that commands share, and the commands that only read and write."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.errors import UsageError
from cedtool.core.options import ANY_NUMBER, Option, Options, PathName, destination
from cedtool.io.read_options import ReadOptions as ReadOptions
from cedtool.io.read_options import check_rate

if TYPE_CHECKING:
    from cedtool.io.inputs import Inputs
    from cedtool.io.labels import LabelSource
    from cedtool.io.results import ResultSource

_LABEL_FILES = "a label table, the file of an annotation tool, or a folder; repeatable."


Recordings = Annotated[
    "Inputs",
    Option("INPUT...", "Recordings, or files of an earlier stage; - is stdin.", many=True),
]
StoredResult = Annotated["ResultSource", Option("RESULT", "A match table; - is stdin.")]
ResultFps = Annotated[
    float | None,
    Option(
        "F", "The frame rate of a result that has no seconds.", within=ANY_NUMBER, check=check_rate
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


class ExcludeOptions(Options, kw_only=True):
    SECTION = "Exclusion options"

    exclude: Annotated[
        "LabelSource | None", Option("FILE", "Labelled intervals to leave out, as if missing.")
    ] = None
    exclude_tier: Annotated[
        Sequence[str] | None, Option("GLOB", "Only these tiers of --exclude; repeatable.")
    ] = None

    def check(self) -> None:
        if self.exclude_tier and self.exclude is None:
            raise UsageError("--exclude-tier chooses from the file of --exclude. Give that too.")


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


class Info(ReadOptions):
    COMMAND: ClassVar[str] = "info"

    path: Annotated[PathName, Option("FILE", "Any file that cedtool reads or writes.")]


class Compile(Options):
    COMMAND: ClassVar[str] = "compile"
