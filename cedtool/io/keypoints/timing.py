"""The frames, the rate and the clock of tracked rows that have timestamps."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError

_LATEST_S = 1e11


class Stamps(NamedTuple):
    """Rising frame numbers, and the time of each."""

    frames: Ints
    times_s: Floats

    @classmethod
    def of_rows(cls, frames: Ints, times_s: Floats) -> "Stamps":
        is_timed = np.isfinite(times_s)
        present, first_rows = np.unique(frames[is_timed], return_index=True)
        return cls(present, times_s[is_timed][first_rows])

    def rate(self) -> float | None:
        """Timestamps are rounded, so a usual rate that explains them is taken."""
        frames, times_s = self
        if len(frames) < 2 or not np.all(np.abs(times_s) < _LATEST_S):
            return None
        steps, elapsed = frames - frames[0], times_s - times_s[0]
        if np.any(np.diff(times_s) <= 0):
            return None
        rounding_s = 0.01 if np.allclose(elapsed, elapsed.round(2), 0, 1e-6) else 0.001
        fps = float(steps[-1] / elapsed[-1])
        usual = [rate for rate in (round(fps), round(fps * 1.001) / 1.001) if rate]
        errors = {float(rate): np.abs(steps / rate - elapsed).max() for rate in usual}
        fitting = (
            rate for most in (0.001, rounding_s) for rate in errors if errors[rate] < 1.1 * most
        )
        return next(fitting, fps)


def frames_from_times(where: Path | str, times_s: Floats, fps: float | None) -> Floats:
    """Each row's frame, where each step between timestamps is a whole number of frames."""
    times, rows = np.unique(times_s, return_inverse=True)
    if len(times) < 2 or not np.all(np.abs(times) < _LATEST_S):
        raise InputError(f"{where}: its timestamps cannot place the rows. Add frame numbers.")
    steps = np.diff(times)
    period = 1 / fps if fps else steps[steps < 1.5 * np.median(steps)].mean()
    counts = np.maximum(np.rint(steps / period), 1)
    return np.asarray(np.cumsum(np.append(max(0, np.rint(times[0] / period)), counts))[rows])


def stride_of(frames: Ints) -> int:
    """3 for a table of every third frame of a video."""
    steps = np.diff(frames)
    steps = steps[steps != 0]
    return int(np.gcd.reduce(np.abs(steps))) if len(steps) > 2 else 1


def clock_of(span: range, fps: float | None, stamps: Stamps | None, start_s: float = 0.0) -> Clock:
    """Evenly spaced frames, unless the timestamps stray by half a frame, as a webcam's do."""
    if fps is None or stamps is None:
        return Clock(len(span), fps, start_s + (span.start / fps if fps else 0.0))
    starts = stamps.times_s - (stamps.frames - span.start) / fps
    if np.ptp(starts) < 0.5 / fps:
        start_s = float(np.median(starts))
        return Clock(len(span), fps, round(start_s, 3) if abs(start_s) > 1e-3 else 0.0)
    frames = np.arange(len(span))
    times_s = np.interp(frames, stamps.frames - span.start, starts) + frames / fps
    return Clock(len(span), fps, float(times_s[0]), times_s)
