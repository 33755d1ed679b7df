"""The options that say how files are read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

from cedtool.core.errors import UsageError
from cedtool.core.frequencies import parse_band
from cedtool.core.options import (
    ANY_NUMBER,
    Option,
    Options,
    PathName,
    choice,
    duration,
    parse_max_length,
    switch,
)

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}
ROLES = ("feature", "time", "frame", "individual", "ignore")


def check_rate(rate: float, flag: str) -> None:
    if rate <= 1e-9:
        raise UsageError(f"{flag}: {rate:g} is not a rate. Give a number above 0.")


class ReadOptions(Options, kw_only=True):
    SECTION = "Reading options"

    fps: Annotated[
        float | None,
        Option(
            "F", "The frame rate of inputs that state none.", within=ANY_NUMBER, check=check_rate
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
        str | None, Option("ZONE", "The zone of the local clock, like Europe/London.")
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
        Option("HZ", "Change the rate, with anti-aliasing.", within=ANY_NUMBER, check=check_rate),
    ] = None
    max_gap: Annotated[
        str | None, duration("Bridge gaps up to this long. Default: 0.25s, at least 2f.")
    ] = None
    max_flat: Annotated[
        str | None,
        Option(
            "D|none",
            "Time in which no value changes for longer is missing; none keeps all. Default: the "
            "time in which a sensor is stuck or not worn.",
            check=parse_max_length,
        ),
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
    band: Annotated[
        str | None,
        Option(
            "LOW-HIGH",
            "The frequencies of sound to use, like 30kHz-110kHz. Default: from the study or model.",
            check=parse_band,
        ),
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

    @property
    def column_globs(self) -> set[str]:
        """Each --columns as a whole and in its parts between commas, in lower case."""
        globs = (part for glob in self.columns or () for part in (glob, *glob.split(",")))
        return {glob.strip().casefold() for glob in globs}

    def for_words(self, as_words: bool) -> Self:
        """Word weights are taken as they are, with no gap bridged and none made."""
        own = replace(self, max_gap=self.max_gap or "0f", max_flat=self.max_flat or "none")
        return own if as_words else self
