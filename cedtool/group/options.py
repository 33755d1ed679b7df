"""The options of `group`."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from cedtool.core.durations import Duration
from cedtool.core.options import Option, Options, TableOutput
from cedtool.io.options import CountsOutput, ResultFps, StoredResult

TIGHTNESS = 0.3

NAMED_BINS = {"hour": "1h", "day": "1d"}


def bin_size(text: str, flag: str = "--bin") -> Duration:
    return Duration.parse(NAMED_BINS.get(text, text), flag)


Bin = Annotated[
    str | None,
    Option("D|hour|day", "Count in bins such as 5m, by hour of day, or by date.", check=bin_size),
]
Zone = Annotated[
    str | None, Option("ZONE", "The zone of the local clock. Default: that of a .parquet result.")
]


class Group(Options):
    COMMAND: ClassVar[str] = "group"

    result: StoredResult
    _: KW_ONLY
    output: TableOutput = None
    summary: CountsOutput = None
    bin: Bin = None
    timezone: Zone = None
    tightness: Annotated[
        float, Option("X", "From 0 to 1; higher gives more and purer groups.", within=(0, 1))
    ] = TIGHTNESS
    fps: ResultFps = None
