"""The ways to watch a recording: as traces, as a raster, as a skeleton, on film or by ear."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.recording import Recording
from cedtool.features.point_pose import steady_links

if TYPE_CHECKING:
    from cedtool.features.regions import Region
    from cedtool.io.media.video import Video

_SIDES = (
    re.compile(r"(?i:left)|^[lL](?![oe])|[_. -][lL]$"),
    re.compile(r"(?i:right)|^[rR](?!oot|ear$)|[_. -][rR]$"),
)
_COORDINATE = re.compile(r"(.+?)[_. -]?([xyz])\s*(?:[(\[].*[)\]])?", re.IGNORECASE)
_FEWEST_JOINTS = 6
_STEADY = 0.1  # the length of a bone varies by less than this share


@dataclass(frozen=True, eq=False)
class Traces:
    recording: Recording

    @property
    def clock(self) -> Clock:
        return self.recording.clock

    @cached_property
    def ranges(self) -> Floats:
        values = self.recording.values
        return ranges_of(values[:: 1 + len(values) // 5000])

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


@dataclass(frozen=True, eq=False)
class Skeleton:
    """`points` is frames x joints x (right, up), or x (right, up, towards the viewer)."""

    points: Floats
    names: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    clock: Clock

    @property
    def sides(self) -> list[int]:
        """For each joint 1 (left), 2 (right) or 0, as far as pairs of names tell."""
        names = [name.rpartition(":")[2] for name in self.names]
        left, right = (
            {
                side.sub("", name).lower(): at
                for at, name in enumerate(names)
                if side.search(name) is not None
            }
            for side in _SIDES
        )
        sides = [0] * len(names)
        for part in left.keys() & right.keys():
            sides[left[part]], sides[right[part]] = 1, 2
        return sides


@dataclass(frozen=True, eq=False)
class Film:
    """The video begins when the recording's clock reads `zero_s`."""

    video: "Video"
    region: "Region | None" = None
    zero_s: float = 0.0

    def seconds(self, clock: Clock, frames: Ints) -> Floats:
        """When the frames of a result, which runs on `clock`, are in the video."""
        from cedtool.io.media.facts import on_pictures

        if clock.fps is None:
            return self.video.facts.start_s + frames / self.video.fps
        return on_pictures(clock, self.video.path).seconds(frames) - self.zero_s


@dataclass(frozen=True, eq=False)
class Sound:
    """The file's first sample is at 0 on the recording's clock."""

    path: Path

    def seconds(self, clock: Clock, frames: Ints) -> Floats:
        return clock.seconds(frames)


View: TypeAlias = Traces | Raster | Skeleton | Film | Sound


def own_frames(view: Traces | Raster | Skeleton, clock: Clock, frames: Ints) -> Ints:
    """The view's frames for those of a result, which may have been searched at another rate."""
    if clock.fps and view.clock.fps:
        frames = view.clock.frames_at(clock.seconds(frames))
    return frames.clip(0, view.clock.frames)


def ranges_of(values: Floats) -> Floats:
    """The range of each column without its outliers; the whole range for a nearly flat one."""
    table = pd.DataFrame(values.reshape(len(values), -1))
    least, low, high, most = table.quantile([0, 0.005, 0.995, 1]).fillna(0).to_numpy()
    return np.asarray(np.where(high > low, high - low, most - least))


def upright(points: Floats, up_axis: int, up_sign: int) -> Floats:
    """Three-dimensional points turned, never mirrored, so that their second axis points up."""
    turned = points[..., [(up_axis - 1) % 3, up_axis, (up_axis + 1) % 3]]
    return np.asarray(turned * [up_sign, up_sign, 1])


def as_seen(points: Floats) -> Floats:
    """Points whose y runs down, as a camera's does."""
    return np.asarray(points * [1, -1, -1][: points.shape[2]])


def skeleton_in(recording: Recording) -> Skeleton | None:
    """The body in a table, if its x, y and z columns are joints that keep their distances."""
    joints = _joint_columns(recording.columns)
    if len(joints) < _FEWEST_JOINTS:
        return None
    points = recording.values[:, list(joints.values())]
    sample = points[:: 1 + len(points) // 2000]
    sample = sample[np.isfinite(sample).all(axis=(1, 2))]
    if len(sample) < 2 or not (bones := steady_links(sample)):
        return None
    one, other = np.transpose(bones)
    lengths = np.linalg.norm(sample[:, one] - sample[:, other], axis=2)
    if not np.median(lengths.std(axis=0) - _STEADY * lengths.mean(axis=0)) < 0:
        return None
    _, along_y, along_z = np.ptp(sample, axis=1).mean(axis=0)
    points = upright(points, 1 if along_y >= along_z else 2, 1)
    return Skeleton(points, tuple(joints), bones, recording.clock)


def _joint_columns(columns: Sequence[str]) -> dict[str, list[int]]:
    axes: dict[str, dict[str, int]] = defaultdict(dict)
    for index, column in enumerate(columns):
        if parts := _COORDINATE.fullmatch(column):
            axes[parts[1]][parts[2].lower()] = index
    return {joint: [own[axis] for axis in "xyz"] for joint, own in axes.items() if len(own) == 3}
