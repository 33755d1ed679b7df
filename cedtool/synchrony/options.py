"""The options of `discover sd`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, ClassVar

from cedtool.core.durations import Duration
from cedtool.core.errors import UsageError
from cedtool.core.options import Option, Options, PathName, choice, destination, duration, switch
from cedtool.discover.options import ManyOptions, MatchOptions
from cedtool.io.options import Recordings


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


@dataclass(frozen=True, kw_only=True)
class SessionOptions(Options):
    """Session options"""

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


@dataclass(frozen=True)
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
