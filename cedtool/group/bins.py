"""Bins of time: counted from a recording's start, or by the local clock."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.core.clock import DAY_S, Clock, local_texts
from cedtool.core.durations import Duration
from cedtool.core.errors import UsageError
from cedtool.core.lengths import at_least_one_frame

_MOST_BINS = 100_000  # of one recording


class Pieces(NamedTuple):
    """Piece k runs from `edges[k]` to the next, in bin `numbers[k]`. A bin may have several."""

    edges: Ints
    numbers: Ints
    local_times: list[str]


def from_start(name: str, clock: Clock, first: int, size: Duration | None) -> Pieces:
    edges = np.array([first, clock.frames])
    if size:
        steps = np.arange(_count(name, clock, first, size) + 1) * size.amount
        inner = first + steps if size.in_frames else clock.frames_at(clock.seconds(first) + steps)
        edges = np.unique(np.append(inner.clip(*edges), clock.frames).astype(np.int64))
    return Pieces(edges, np.arange(1, len(edges)), [""] * (len(edges) - 1))


def by_clock(name: str, clock: Clock, first: int, size: Duration, pools_days: bool) -> Pieces:
    """Bin 1 begins at the first day's midnight. An hour that the clock repeats is in one bin."""
    count = _count(name, clock, first, size)
    changes, aheads = np.array(clock.offsets or [(0, 0)], np.float64).T
    midnight = clock.local(clock.seconds(first)) // DAY_S * DAY_S
    skipped = (clock.local(clock.seconds(first)) - midnight) // size.amount
    marks = midnight + size.amount * (
        skipped + np.arange(count + 2 + np.ptp(aheads) // size.amount)
    )
    moments = np.append(marks - np.unique(aheads)[:, None], changes[1:])
    edges = np.unique(np.append(clock.frames_at(moments), first).clip(first, clock.frames))
    middles = (clock.seconds(edges[:-1]) + clock.seconds(edges[1:])) / 2
    numbers = ((clock.local(middles) - midnight) // size.amount).astype(np.int64)
    unit = "s" if size.amount % 60 else "m" if size.amount % DAY_S else "D"
    texts = local_texts(midnight + numbers * size.amount, unit)
    if pools_days and size.amount < DAY_S and not DAY_S % size.amount:
        numbers, texts = numbers % round(DAY_S / size.amount), [one.split()[1] for one in texts]
    return Pieces(edges, numbers + 1, texts)


def _count(name: str, clock: Clock, first: int, size: Duration) -> int:
    count = -((first - clock.frames) // at_least_one_frame(size, clock.fps))
    if count > _MOST_BINS:
        raise UsageError(f"--bin: {name} would have {count:,} bins. Give a longer one.")
    return count
