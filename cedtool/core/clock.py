"""The one place where frames become seconds, and seconds frames."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike

from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import UsageError

DAY_S = 86400.0
EARLIEST_DATE_S = 1e8  # a clock that starts above this counts from 1970

_LATEST_DATE_S = 1e11
_QUARTER_S = 900  # clocks change on a quarter of an hour

Offsets = tuple[tuple[float, float], ...]
"""From which moments on the local clock is how many seconds ahead. The first also holds before."""


@dataclass(frozen=True, eq=False)
class Clock:
    """When each frame of a recording begins, on the source's own clock.

    `times_s` holds one rising timestamp per frame where the source has them; otherwise frames
    are `1 / fps` apart from `start_s`. With no rate, times are unknown.
    """

    frames: int
    fps: float | None = None
    start_s: float = 0.0
    times_s: Floats | None = None
    source: "Clock | None" = None
    """After resampling, the clock of the input's own frames; it has no rate if they were uneven."""
    offsets: Offsets = ()

    @property
    def is_dated(self) -> bool:
        return bool(EARLIEST_DATE_S < self.seconds(0) <= self.seconds(self.frames) < _LATEST_DATE_S)

    def local(self, seconds: ArrayLike) -> Floats:
        """What the local clock shows at these times, as seconds since 1970."""
        starts, ahead = np.array(self.offsets or [(0, 0)], np.float64).T
        return np.asarray(seconds + ahead[starts[1:].searchsorted(np.asarray(seconds), "right")])

    def when_showing(self, local_s: Floats) -> Floats:
        """The inverse of `local`. Of an hour that repeats, either one is taken."""
        near = 2 * local_s - self.local(local_s)
        return np.asarray(local_s - (self.local(near) - near))

    def in_zone(self, name: str) -> Self:
        zone = zone_named(name)
        if not self.is_dated:
            return self

        def ahead(moments: range) -> list[float]:
            own = (datetime.fromtimestamp(one, zone).utcoffset() for one in moments)
            return [one.total_seconds() if one else 0.0 for one in own]

        first, last = (self.seconds([0, self.frames]) // DAY_S * DAY_S).astype(int).tolist()
        days = range(first, last + 2 * int(DAY_S), int(DAY_S))
        offsets = offsets_of(days[:1], ahead(days[:1]))
        for at in np.flatnonzero(np.diff(ahead(days))):
            quarters = range(days[at], days[at + 1] + 1, _QUARTER_S)
            offsets += offsets_of(quarters, ahead(quarters))[1:]
        return replace(self, offsets=offsets)

    def seconds(self, frames: ArrayLike) -> Floats:
        """The time at which each of `frames` begins; NaN with no rate.

        Frame number `self.frames` begins when the last frame ends.
        """
        frames = np.asarray(frames, dtype=np.int64)
        if self.fps is None:
            return np.full(frames.shape, np.nan)
        if self.times_s is None:
            return np.asarray(self.start_s + frames / self.fps)
        nearest = np.clip(frames, 0, self.frames - 1)
        return np.asarray(self.times_s[nearest] + (frames - nearest) / self.fps)

    def frames_at(self, seconds: ArrayLike) -> Ints:
        """The frame boundary nearest to each time; it may lie outside the recording."""
        if self.fps is None:
            raise ValueError("a clock with no rate cannot place seconds")
        seconds = np.asarray(seconds, dtype=np.float64)
        if self.times_s is None:
            position = (seconds - self.start_s) * self.fps
        else:
            inside = np.clip(seconds, self.times_s[0], self.times_s[-1])
            position = np.interp(inside, self.times_s, np.arange(self.frames))
            position = position + (seconds - inside) * self.fps
        return np.asarray(np.rint(position), dtype=np.int64)


def offsets_of(moments: ArrayLike, ahead: ArrayLike) -> Offsets:
    """From how far the local clock is `ahead` at some moments, in any order or NaN."""
    known = np.column_stack([moments, ahead]).astype(np.float64)
    known = known[np.isfinite(known).all(axis=1)]
    known = known[known[:, 0].argsort(kind="stable")]
    return tuple(map(tuple, known[np.diff(known[:, 1], prepend=np.nan) != 0].tolist()))


def local_texts(local_s: ArrayLike, unit: str = "m") -> list[str]:
    """Such as `2024-03-01 09:00`, down to numpy's `unit`."""
    moments = np.rint(local_s).astype("datetime64[s]").astype(f"datetime64[{unit}]")
    return [str(one).replace("T", " ") for one in moments]


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"--timezone: {name!r} is unknown. Write it like Europe/London.") from None
