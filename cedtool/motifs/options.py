"""The options of the `motifs` commands."""

import math
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, ClassVar

from cedtool.core.durations import Duration
from cedtool.core.errors import UsageError
from cedtool.core.options import (
    Jobs,
    Option,
    PathName,
    TableOutput,
    choice,
    destination,
    duration,
    switch,
)
from cedtool.io.options import ReadOptions, Recordings
from cedtool.words.options import AsRecorded, WordOptions

if TYPE_CHECKING:
    from cedtool.motifs.apply import FittedModel

FASTEST = 3.0
TABLE_OPTIONS = ("time_column", "time_unit", "timezone", "date_order", "decimal", "word_column")
_COUNTS, _CONCENTRATIONS = (1, 10**7), (1e-12, 1e3)


class MotifOptions(ReadOptions):
    """What every motif command takes."""

    inputs: Recordings
    _: KW_ONLY
    read_as: Annotated[
        str | None,
        choice(
            ("counts", "events", "recording", "video"),
            "A table of counts, a list of events, a recording of features, or the video of a fixed "
            "camera. The run states its default.",
        ),
    ] = None
    word_column: Annotated[
        str | None, Option("NAME", "The column that names each event; 1 or 2 with no header.")
    ] = None
    jobs: Jobs = None


class MotifsFit(MotifOptions, WordOptions, kw_only=True):
    COMMAND: ClassVar[str] = "motifs fit"

    length: Annotated[
        int | str,
        Option(
            "N|D",
            "The longest motif: a duration, or a number of steps. With a number, the default "
            "step is a frame, an interval of the events' grid, or a second of video.",
        ),
    ]
    output: Annotated[
        PathName | None, destination("DIR", "The model's folder. A stopped fit resumes.")
    ] = None
    step: Annotated[str | None, duration("The duration of a step. The run states its default.")] = (
        None
    )
    max_speed: Annotated[
        float,
        Option(
            "X",
            "Let occurrences be up to X times faster or slower, as with 1.5. It takes several "
            "times as long, and --length must hold the activity at its middle speed.",
            within=(1, FASTEST),
        ),
    ] = 1.0
    weights: Annotated[bool, switch("Whole numbers are amounts in some unit, not counts.")] = False
    count_unit: Annotated[
        float | None,
        Option(
            "X",
            "The amount that counts as one observation: 1 for whole numbers, and otherwise or with "
            "--weights a quarter of a typical amount.",
            within=(1e-300, 1e300),
        ),
    ] = None
    topics: Annotated[
        int | None, Option("K", "The size of a video's vocabulary.", within=(1, 1000))
    ] = None
    sampler: Annotated[
        str,
        choice(
            ("robust", "published"),
            "published has no background and no search moves, and suits clean, light counts only.",
        ),
    ] = "robust"
    chains: Annotated[
        int, Option("N", "Independent searches; the most probable is kept.", within=(1, 256))
    ] = 4
    rounds: Annotated[
        int | None,
        Option("N", "Rounds of four sweeps per chain: 20, or 60 if published.", within=_COUNTS),
    ] = None
    sweeps: Annotated[int, Option("N", "Samples to average after the search.", within=_COUNTS)] = 12
    alpha: Annotated[
        float | None,
        Option(
            "X",
            "How readily occurrences open, per step: 0.25 over the length, and at most one per "
            "150 observations.",
            within=_CONCENTRATIONS,
        ),
    ] = None
    gamma: Annotated[float, Option("X", "How readily motifs open.", within=_CONCENTRATIONS)] = 1.0
    eta: Annotated[
        float | None,
        Option(
            "X",
            "The prior count of each word at each lag: 0.1, and at most 250 in a whole motif.",
            within=_CONCENTRATIONS,
        ),
    ] = None

    @property
    def duration(self) -> Duration | None:
        """The length, unless that is a number of steps."""
        text = str(self.length).strip()
        return None if text.removeprefix("-").isdecimal() else Duration.parse(text, "--length")

    def check(self) -> None:
        if not self.duration and int(self.length) < 1:
            raise UsageError(f"--length: {self.length} is too short. Give 1 step or more.")
        if self.step and not Duration.parse(self.step, "--step").amount:
            raise UsageError("--step: a step cannot be empty. Give a duration above 0.")


class ModelOptions(MotifOptions, kw_only=True):
    """What the commands take that use a fitted model."""

    model: Annotated["FittedModel", Option("DIR", "The folder that `motifs fit` wrote.")]
    as_recorded: AsRecorded = False


class MotifsApply(ModelOptions, kw_only=True):
    COMMAND: ClassVar[str] = "motifs apply"

    output: Annotated[
        PathName | None, destination("DIR", "A folder. Default: print the match table.")
    ] = None


class MotifsPredict(ModelOptions, kw_only=True):
    COMMAND: ClassVar[str] = "motifs predict"

    output: TableOutput = None
    history: Annotated[
        int | None,
        Option(
            "N",
            "Begin after N steps, and predict each afresh from only the N before it, as the paper "
            "does. It takes about N times the work.",
            within=(1, 10_000),
        ),
    ] = None
    last: Annotated[
        int | None,
        Option(
            "N", "Only the last N steps and the next; 0 for the next alone.", within=(0, math.inf)
        ),
    ] = None
    by_step: Annotated[bool, switch("One row per step, with its score, not one per word.")] = False
