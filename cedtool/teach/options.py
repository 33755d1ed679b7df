"""The options of `suggest` and `teach`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.errors import UsageError
from cedtool.core.options import (
    LengthOptions,
    Option,
    PathName,
    Seed,
    TableOutput,
    destination,
    switch,
)
from cedtool.io.options import ExcludeOptions, ReadOptions, Recordings, Tier

if TYPE_CHECKING:
    from cedtool.io.labels import LabelSource

LabelsSoFar = Annotated[
    "LabelSource | None",
    Option("LABELS", "The answers so far: reviews or other labels; repeatable.", many=True),
]


class Suggest(LengthOptions, ExcludeOptions, ReadOptions):
    COMMAND: ClassVar[str] = "suggest"

    inputs: Recordings
    _: KW_ONLY
    labels: LabelsSoFar = None
    output: TableOutput = None
    top: Annotated[int, Option("N", "The number of clips.", within=(1, 10_000))] = 10
    tier: Tier = None
    seed: Seed = 0


class Teach(LengthOptions, ExcludeOptions, ReadOptions):
    COMMAND: ClassVar[str] = "teach"

    inputs: Recordings
    _: KW_ONLY
    output: Annotated[
        PathName, destination("REVIEW", "The .csv file of answers. One that exists is continued.")
    ]
    save_model: Annotated[
        PathName | None, destination("FILE", "At the end, save the detector for `discover ed`.")
    ] = None
    label: Annotated[
        Sequence[str] | None, Option("NAME", "A label to offer from the start; repeatable.")
    ] = None
    labels: LabelsSoFar = None
    source: Annotated[
        PathName | Sequence[PathName] | None,
        Option("FILE|DIR", "A video of a recording, or a folder of them; repeatable."),
    ] = None
    port: Annotated[
        int,
        Option(
            "N", "Listen on this port. Default: any free one.", within=(0, 65_535), decides=False
        ),
    ] = 0
    no_browser: Annotated[bool, switch("Only print the page's address.")] = False
    tier: Tier = None
    seed: Seed = 0

    def check(self) -> None:
        if Path(self.output).suffix.lower() != ".csv":
            raise UsageError(f"{self.output}: the answers are kept as CSV. End the name in .csv.")
