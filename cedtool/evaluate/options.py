"""The options of the `evaluate` commands."""

import math
from dataclasses import KW_ONLY, replace
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.options import Option, Options, PathName, destination, switch
from cedtool.io.options import LABELS, Label, ResultFps, StoredResult, Tier

if TYPE_CHECKING:
    from cedtool.io.labels import LabelSource

AllRecordings = Annotated[
    bool, switch("Count labelled recordings that the result never names as missed.")
]


class EvaluateOptions(Options):
    """What every metric takes."""

    result: StoredResult
    truth: Annotated["LabelSource", replace(LABELS, flag="--truth")]
    _: KW_ONLY
    label: Label = None
    tier: Tier = None
    fps: ResultFps = None
    output: Annotated[
        PathName | None,
        destination(
            "FILE",
            "A .json or .parquet file for scores and curves; .csv, .tsv or .jsonl for scores.",
        ),
    ] = None


class EvaluateOverlap(EvaluateOptions, kw_only=True):
    COMMAND: ClassVar[str] = "evaluate overlap"

    iou: Annotated[
        float, Option("X", "A match is right when its IoU exceeds this.", within=(0, 0.99999))
    ] = 0.5
    top: Annotated[
        int | None,
        Option(
            "K",
            "Score K matches a search. Default: all, as a list of at least 10.",
            within=(1, math.inf),
        ),
    ] = None
    all_recordings: AllRecordings = False


class EvaluateEvents(EvaluateOptions, kw_only=True):
    COMMAND: ClassVar[str] = "evaluate events"

    threshold: Annotated[
        float, Option("X", "The share of an event that must be covered.", within=(0, 1))
    ] = 0.5
    all_recordings: AllRecordings = False


class EvaluateConsistency(EvaluateOptions, kw_only=True):
    COMMAND: ClassVar[str] = "evaluate consistency"

    co_occurring: Annotated[
        bool | None,
        Option(
            "",
            "Whether a frame can have several labels. Default: as the labels show.",
            flag="--co-occurring/--exclusive",
        ),
    ] = None


class EvaluateKinds(EvaluateOptions, kw_only=True):
    COMMAND: ClassVar[str] = "evaluate kinds"

    by_middle: Annotated[
        bool, switch("For cycles, which have no true start: a hit holds one true event's middle.")
    ] = False
