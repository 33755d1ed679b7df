"""The options of `report` and `export`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.durations import clock_time
from cedtool.core.options import Option, Options, PathName, destination
from cedtool.io.options import ReadOptions, ResultFps, ShownLabels, Tier
from cedtool.io.registry import WRITERS

if TYPE_CHECKING:
    from cedtool.io.inputs import Inputs
    from cedtool.report.shown_results import Shown

ShownResult = Annotated[
    "Shown",
    Option(
        "RESULT", "Matches, synchrony, a motif folder, a comparison or an evaluation; - is stdin."
    ),
]
Moments = Annotated[
    "Shown | None", Option("FILE", "For synchrony: what discover sd found in the same recordings.")
]


def video_seconds(text: str, flag: str = "--max-video") -> float:
    return math.inf if str(text).strip().lower() == "all" else clock_time(text, flag)


class Report(ReadOptions):
    COMMAND: ClassVar[str] = "report"

    result: ShownResult
    _: KW_ONLY
    output: Annotated[PathName | None, destination("FILE", "The .html file.")] = None
    truth: ShownLabels = None
    tier: Tier = None
    evaluation: Annotated[
        "Shown | Sequence[Shown] | None",
        Option("FILE", "What evaluate wrote about this result; repeatable.", many=True),
    ] = None
    comparison: Annotated[
        "Shown | None", Option("FILE", "What compare wrote about this result.")
    ] = None
    moments: Moments = None
    source: Annotated[
        "Inputs | None",
        Option(
            "FILE|DIR",
            "A recording, a video of it, or their folder; repeatable. Needed if they have moved "
            "or the result is not .parquet. The reading options apply to them.",
            many=True,
        ),
    ] = None
    max_video: Annotated[
        str,
        Option("D|all", "How much video or sound the page holds, best first.", check=video_seconds),
    ] = "4m"
    title: Annotated[str | None, Option("TEXT", "The page's heading.")] = None


class Export(Options):
    COMMAND: ClassVar[str] = "export"

    result: ShownResult
    _: KW_ONLY
    output: Annotated[
        PathName,
        destination(
            "FILE|DIR",
            "One file for all rows, in the format that its extension names, or a folder for a "
            "file per recording (clips: per row).",
        ),
    ]
    format: Annotated[
        str | None,
        Option(
            "NAME",
            f"{', '.join(WRITERS)}, csv, clips, mp4, svg, png or pdf. Default: by extension; elan "
            "for a folder.",
        ),
    ] = None
    media: Annotated[
        PathName | Sequence[PathName] | None,
        Option("FILE", "A video or sound to link, or to cut; repeatable."),
    ] = None
    top: Annotated[int | None, Option("K", "Only the first K matches.", within=(1, math.inf))] = (
        None
    )
    figure: Annotated[
        str | None,
        Option(
            "NAME",
            "timeline, ethogram, actogram, recordings, hours, durations, transitions, truth or "
            "examples; of a comparison, comparison-MEASURE; of synchrony, study or pair-N; of its "
            "moments, session-N. Default: the first that the result has.",
        ),
    ] = None
    moments: Moments = None
    truth: ShownLabels = None
    width: Annotated[
        float | None, Option("MM", "The width of a figure. Default: 180.", within=(50, 1000))
    ] = None
    fps: ResultFps = None
