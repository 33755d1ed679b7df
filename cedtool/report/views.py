"""The ways to watch a recording: as traces, as a raster, as a skeleton, on film or by ear."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.recording import Recording
from cedtool.report.skeletons import Skeleton

if TYPE_CHECKING:
    from cedtool.features.regions import Region
    from cedtool.io.media.video import Video


@dataclass(frozen=True, eq=False)
class Traces:
    recording: Recording

    @property
    def clock(self) -> Clock:
        return self.recording.clock

    @cached_property
    def ranges(self) -> Floats:
        """The range of each column without its outliers; the whole range for a nearly flat one."""
        values = self.recording.values
        table = pd.DataFrame(values[:: 1 + len(values) // 5000])
        least, low, high, most = table.quantile([0, 0.005, 0.995, 1]).fillna(0).to_numpy()
        return np.asarray(np.where(high > low, high - low, most - least))

    @cached_property
    def scales(self) -> Floats:
        """For each column, the widest range among the columns of its unit."""
        units = [unit or f"\0{at}" for at, unit in enumerate(self.recording.units)]
        widest = pd.Series(self.ranges).groupby(np.array(units, object)).transform("max")
        return np.where(widest > 0, widest, 1.0)


@dataclass(frozen=True, eq=False)
class Raster:
    """`cells` has a row (frame, index in `words`, count) for each count, in order of time."""

    cells: Floats
    words: tuple[str, ...]
    clock: Clock

    def between(self, start: float, stop: float) -> Floats:
        return self.cells[slice(*np.searchsorted(self.cells[:, 0], [start, stop]))]


@dataclass(frozen=True, eq=False)
class Film:
    """The video begins when the recording's clock reads `zero_s`."""

    video: "Video"
    region: "Region | None" = None
    zero_s: float = 0.0

    @property
    def size(self) -> tuple[int, int]:
        shown = self.region or self.video
        return shown.width, shown.height

    def seconds(self, clock: Clock, frames: Ints) -> Floats:
        """When the frames of a result, which runs on `clock`, are in the video."""
        from cedtool.io.media.facts import on_pictures

        if clock.fps is None:
            return self.video.facts.start_s + frames / self.video.fps
        return on_pictures(clock, self.video.path).seconds(frames) - self.zero_s


@dataclass(frozen=True, eq=False)
class SoundView:
    """The file's first sample is at 0 on the recording's clock."""

    path: Path

    def seconds(self, clock: Clock, frames: Ints) -> Floats:
        return clock.seconds(frames)


View: TypeAlias = Traces | Raster | Skeleton | Film | SoundView


def own_frames(view: Traces | Raster | Skeleton, clock: Clock, frames: Ints) -> Ints:
    """The view's frames for those of a result, which may have been searched at another rate."""
    if clock.fps and view.clock.fps:
        frames = view.clock.frames_at(clock.seconds(frames))
    return frames.clip(0, view.clock.frames)


def places_in(view: View, clock: Clock, frames: Ints) -> Floats:
    """Where a result's frames are in a view: in its frames, or in seconds for film and sound."""
    if isinstance(view, Film | SoundView):
        return view.seconds(clock, frames).clip(0)
    return own_frames(view, clock, frames).astype(np.float64)
