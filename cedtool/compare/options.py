"""The options of `compare`."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.options import Option, Options, PathName, Seed, TableOutput, destination
from cedtool.group.options import Bin, Zone
from cedtool.io.options import Label, ResultFps

if TYPE_CHECKING:
    from cedtool.io.results import ResultSource


class Compare(Options):
    COMMAND: ClassVar[str] = "compare"

    result: Annotated[
        "ResultSource",
        Option("RESULT", "Kinds, detections, motifs, synchrony or labels; - is stdin."),
    ]
    _: KW_ONLY
    design: Annotated[
        "ResultSource", Option("FILE", "A table with a row for each recording, and its group.")
    ]
    by: Annotated[str, Option("COLUMN", "The design's column of groups or conditions.")]
    within: Annotated[
        str | None, Option("COLUMN", "The design's column of subjects, for repeated measures.")
    ] = None
    output: TableOutput = None
    summary: Annotated[
        PathName | None, destination("FILE", "Write the values that were tested, a row for each.")
    ] = None
    bin: Bin = None
    timezone: Zone = None
    label: Label = None
    fps: ResultFps = None
    seed: Seed = 0
