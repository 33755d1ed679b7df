"""Recordings of different rates and start times on one clock, and their matches back again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Bools
from cedtool.core.clock import Clock
from cedtool.core.durations import describe_frames
from cedtool.core.errors import InputError
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.lengths import common_rate, same_rate
from cedtool.core.recording import Recording
from cedtool.features.resampling import note_resampling, resample

_MOST_DRIFT = 0.5  # frames; a recording that strays further from the common clock is resampled


@dataclass(frozen=True, eq=False)
class Placed:
    """A recording as it was read (`own`), and evenly sampled at the common rate (`even`).

    `even` begins at `first_frame` of the common clock.
    """

    own: Recording
    even: Recording
    first_frame: int
    zero_s: float  # when the common clock begins, on the recording's own

    def own_span(self, start: int, end: int) -> tuple[int, int]:
        if self.even is self.own:
            return start, end
        clock = self.own.clock
        start, end = clock.frames_at(self.even.clock.seconds([start, end])).tolist()
        start = min(max(start, 0), clock.frames - 1)
        return start, min(max(end, start + 1), clock.frames)

    def unobserved(self, words: Recording, shared: range) -> Bools:
        """The frames of `own` that are missing in its `words`, or outside the `shared` time."""
        frames = self.first_frame + np.arange(words.clock.frames)
        marked = missing_frames(words.values) | (frames < shared.start) | (frames >= shared.stop)
        if self.even is self.own:
            return marked
        nearest = self.even.clock.frames_at(self.own.clock.seconds(range(self.own.clock.frames)))
        return marked.take(nearest, mode="clip")

    def on_even_frames(self, marked: Bools | None) -> Bools | None:
        """The frames of `even` that cover a marked frame of `own`."""
        if marked is None or self.even is self.own:
            return marked
        times = self.even.clock.seconds(np.arange(self.even.clock.frames + 1))
        edges = self.own.clock.frames_at(times).clip(0, len(marked))
        before = np.append(0, marked.cumsum())
        stops = np.maximum(edges[1:], np.minimum(edges[:-1] + 1, len(marked)))
        return np.asarray(before[stops] > before[edges[:-1]])


def on_one_clock(
    sessions: Sequence[Sequence[Recording]], same_start: bool, fitted: float | None = None
) -> list[list[Placed]]:
    """Every session on a clock of its own, all at a codebook's `fitted` rate or at the lowest."""
    recordings = [one for session in sessions for one in session]
    rates = [one.clock.fps or 0 for one in recordings]
    if not all(rates):
        common_rate(sorted(recordings, key=lambda one: bool(one.clock.fps)))  # refuses a mixture
        return [[Placed(one, one, 0, np.nan) for one in session] for session in sessions]
    fps = fitted if fitted and not same_rate(fitted, min(rates)) else min(rates)
    placed = [_placed(session, fps, same_start) for session in sessions]
    changed = [one.own for session in placed for one in session if one.even is not one.own]
    note_resampling(changed, fps, "Lengths and lags")
    return placed


def time_in_common(session: Sequence[Placed], min_length: int = 0, max_lag: int = 0) -> range:
    """The frames that all recordings cover, if a match fits there."""
    last = max(session, key=lambda one: one.first_frame)
    first = min(session, key=lambda one: one.first_frame + one.even.clock.frames)
    shared = range(last.first_frame, first.first_frame + first.even.clock.frames)
    if first is not last and (not shared or len(shared) + max_lag < min_length):
        fps = first.even.clock.fps
        share = f"only {describe_frames(len(shared), fps)}" if shared else "no time"
        if fps is None:
            return shared  # all start together, so one is too short, which is said later
        runs = [_runs(one.own) for one in (first, last)]
        raise InputError(
            f"{first.own.where} ({runs[0]}) and {last.own.where} ({runs[1]}) share {share}. "
            + (f"Lower --min-length from {describe_frames(min_length, fps)}. " if shared else "")
            + "If they began together and only their clocks differ, give --same-start."
        )
    return shared


def _runs(recording: Recording) -> str:
    return "from {:.12g}s to {:.12g}s".format(*recording.clock.seconds([0, recording.clock.frames]))


def _placed(session: Sequence[Recording], fps: float, same_start: bool) -> list[Placed]:
    starts = [float(one.clock.seconds(0)) for one in session]
    is_even = [_drift(one.clock, fps) <= _MOST_DRIFT for one in session]
    shared_zero = starts[is_even.index(True) if any(is_even) else 0]
    placed = []
    for one, start, keeps_frames in zip(session, starts, is_even, strict=True):
        zero = start if same_start else shared_zero
        first_frame = round((start - zero) * fps)
        even = one if keeps_frames else resample(one, fps, start_s=zero + first_frame / fps)
        placed.append(Placed(one, even, first_frame, zero))
    return placed


def _drift(clock: Clock, fps: float) -> float:
    frames = np.arange(clock.frames + 1)
    return float(np.abs((clock.seconds(frames) - clock.seconds(0)) * fps - frames).max())
