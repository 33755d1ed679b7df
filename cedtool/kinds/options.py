"""The options of `discover kinds`."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from cedtool.core.memory import parse_size
from cedtool.core.options import (
    Jobs,
    LengthOptions,
    Option,
    PathName,
    Seed,
    Stats,
    TableOutput,
    destination,
    switch,
)
from cedtool.group.options import Bin
from cedtool.io.options import CountsOutput, ExcludeOptions, ReadOptions, Recordings


class DiscoverKinds(LengthOptions, ExcludeOptions, ReadOptions):
    COMMAND: ClassVar[str] = "discover kinds"

    inputs: Recordings
    _: KW_ONLY
    kinds: Annotated[
        int | None, Option("K", "The number of kinds. Default: as the data say.", within=(1, 500))
    ] = None
    every_frame: Annotated[bool, switch("Give every measured frame a kind: an ethogram.")] = False
    output: TableOutput = None
    summary: CountsOutput = None
    bin: Bin = None
    save_model: Annotated[
        PathName | None, destination("FILE", "Save the kinds, for `discover ed --model`.")
    ] = None
    seed: Seed = 0
    max_memory: Annotated[
        str | None,
        Option("SIZE", "Such as 2GB. Default: the machine's.", check=parse_size, decides=False),
    ] = None
    jobs: Jobs = None
    stats: Stats = None
