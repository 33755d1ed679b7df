"""The options of `synchrony` and `discover sd`."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from cedtool.core.durations import Duration
from cedtool.core.errors import UsageError
from cedtool.core.options import (
    Jobs,
    Option,
    Options,
    PathName,
    Seed,
    TableOutput,
    choice,
    destination,
    duration,
    switch,
)
from cedtool.discover.options import ManyOptions, MatchOptions
from cedtool.io.options import ExcludeOptions, ReadOptions, Recordings


def parse_sessions(sessions: int | str | None, flag: str = "--sessions") -> int | str | None:
    text = str(sessions).strip().lower()
    if text.isdecimal() and len(text) < 10 and int(text) >= 2:
        return int(text)
    if sessions is not None and text not in ("file", "folder", "one"):
        raise UsageError(
            f"{flag}: {sessions!r} is unknown. Give file, folder, one, or the number of "
            "recordings in a session (2 or more)."
        )
    return None if sessions is None else text


class SessionOptions(Options, kw_only=True):
    SECTION = "Session options"

    max_lag: Annotated[str, duration("The most time by which one may lead another.")]
    sessions: Annotated[
        int | str | None,
        Option(
            "file|folder|N|one",
            "Which recordings were made together; N takes them N at a time. "
            "Default: each file's if all hold several, else all.",
            check=parse_sessions,
        ),
    ] = None
    same_start: Annotated[bool, switch("The recordings began together, whatever their clocks.")] = (
        False
    )

    def lag_frames(self, fps: float | None) -> int:
        return Duration.parse(self.max_lag, "--max-lag").frames(fps)


class Synchrony(SessionOptions, ExcludeOptions, ReadOptions):
    COMMAND: ClassVar[str] = "synchrony"

    inputs: Recordings
    _: KW_ONLY
    output: TableOutput = None
    profile: Annotated[
        PathName | None, destination("FILE", "A table of the strength by time and lag.")
    ] = None
    summary: Annotated[
        PathName | None, destination("FILE", "A table of the study's test against false partners.")
    ] = None
    method: Annotated[
        str,
        choice(("multiscale", "windowed"), "windowed is the cross-correlation of rMEA."),
    ] = "multiscale"
    surrogates: Annotated[
        int | None,
        Option(
            "N",
            "For the test against chance; 0 for no test. Default: 999, or 99 if windowed.",
            within=(0, 100_000),
        ),
    ] = None
    window: Annotated[
        str | None, duration("The length of a window. Default: 30s, or a quarter of a session.")
    ] = None
    increment: Annotated[
        str | None, duration("From one window to the next. Default: a third of a window.")
    ] = None
    trend: Annotated[
        str | None, duration("Multiscale: slower changes do not count. Default: 2m or more.")
    ] = None
    flicker: Annotated[
        str | None,
        duration(
            "Multiscale: shared noise up to this long does not count. Default: 0.2s, at most 6f."
        ),
    ] = None
    smooth: Annotated[str | None, duration("Windowed: a moving average first, like 0.5s.")] = None
    signed: Annotated[bool, switch("Windowed: average z with its sign, not its size.")] = False
    seed: Seed = 0
    jobs: Jobs = None

    @property
    def surrogate_count(self) -> int:
        usual = 99 if self.method == "windowed" else 999
        return usual if self.surrogates is None else self.surrogates

    def check(self) -> None:
        others = ("trend", "flicker") if self.method == "windowed" else ("smooth", "signed")
        for name in self.given(*others):
            raise UsageError(
                f"--{name} has no effect with --method {self.method}. Leave one of them out."
            )


class DiscoverSd(SessionOptions, MatchOptions, ManyOptions):
    COMMAND: ClassVar[str] = "discover sd"

    inputs: Recordings
    _: KW_ONLY
    surrogates: Annotated[
        int, Option("N", "Test against N searches of chance, such as 199.", within=(0, 100_000))
    ] = 0
    null: Annotated[
        str | None,
        choice(
            ("shifts", "partners"),
            "The surrogates. Default: false partners if the sessions give 19, else shifts.",
        ),
    ] = None
    summary: Annotated[
        PathName | None,
        destination("FILE", "A table of each pair's time in synchrony and its leader."),
    ] = None

    def check(self) -> None:
        if self.null and not self.surrogates:
            raise UsageError(
                "--null has no effect without --surrogates. Give --surrogates 199 too."
            )
        if self.min_recordings and self.surrogates:
            raise UsageError(
                "--surrogates tests only the exact search, and not --min-recordings. "
                "Give --all-pairs to test each pair."
            )
