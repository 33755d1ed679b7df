"""The options of `group`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, ClassVar

from cedtool.core.options import Option, Options, TableOutput, duration
from cedtool.io.options import CountsOutput, ResultFps, StoredResult

TIGHTNESS = 0.3

Bin = Annotated[str | None, duration("Count in bins of this length, such as 5m.")]


@dataclass(frozen=True)
class Group(Options):
    COMMAND: ClassVar[str] = "group"

    result: StoredResult
    _: KW_ONLY
    output: TableOutput = None
    summary: CountsOutput = None
    bin: Bin = None
    tightness: Annotated[
        float, Option("X", "From 0 to 1; higher gives more and purer groups.", within=(0, 1))
    ] = TIGHTNESS
    fps: ResultFps = None
