"""The one place where frames become seconds, and seconds frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cedtool.core.arrays import Floats, Ints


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
