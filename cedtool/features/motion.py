"""Motion in a video, a row per frame: histograms of optical flow, and motion energy."""

import math
from collections import deque
from typing import Any

import cv2
import numpy as np

from cedtool.core.arrays import Floats, Floats32
from cedtool.features.flow import (
    CELL,
    Flow,
    FlowTracker,
    cell_change,
    flow_size,
    lit_like,
    noise_level,
)
from cedtool.features.pictures import GRID, GRID_CELLS, Picture, resized

_DIRECTIONS = ("right", "down", "left", "up")
_POINTS = 96  # tracked in each frame
_BASELINE_S, _MOST_FRAMES_BACK = 0.06, 4
_HALF_WINDOW_S = 0.5
# Tracks jitter by enough to hide a repetition. The limit in frames is for high-speed cameras.
_SMOOTHING_S, _MOST_SMOOTHING = 0.05, 3
_BATCH = 256  # frames binned together
_FASTEST = 2.0  # picture sizes a second; anything quicker is mostly a tracking error
_SMALLEST_RADIUS = 3.0  # pixels
_CAMERA_AREA = 0.002  # the camera weighs as little as a mover of this share of the picture
_QUIET = 0.3  # motion below this share of the video's mean fades towards zero


class _Earlier:
    """The picture to compare a frame with: about as long before it at any frame rate.

    That also sees through repeated frames, as left by a change of rate.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Picture]] = deque(maxlen=_MOST_FRAMES_BACK)

    def swap(self, time_s: float, picture: Picture) -> tuple[float, Picture] | None:
        """The seconds since that picture, and the picture; None for the first frame."""
        recent = self._recent
        while len(recent) > 1 and time_s - recent[1][0] >= _BASELINE_S:
            recent.popleft()
        earlier = (time_s - recent[0][0], recent[0][1]) if recent else None
        recent.append((time_s, picture))
        return earlier


class MotionEnergy:
    """The mean change of the picture beyond noise, in gray levels a second."""

    columns = units = ("energy",)

    def __init__(self, width: int, height: int) -> None:
        self._size, self._earlier = flow_size(width, height), _Earlier()
        self._energy: list[float] = []

    def add(self, time_s: float, picture: Picture) -> None:
        picture = resized(picture, self._size)
        if earlier := self._earlier.swap(time_s, picture):
            change = cell_change(lit_like(earlier[1], picture), picture)
            total = int(change[change > noise_level(change)].sum())
            self._energy.append(total / change.size / earlier[0])

    def values(self) -> Floats:
        return np.array((self._energy[:1] or [math.nan]) + self._energy)[:, None]


class MotionHistograms:
    """How much moves right, down, left and up in each cell of a grid.

    With `follow`, the grid is centred on the motion of the surrounding second and scaled to its
    spread, so an action reads the same wherever and however large it is. Otherwise it covers the
    picture. Values are square roots of shares of that second's motion, smoothed in time.
    """

    def __init__(self, width: int, height: int, *, follow: bool, camera_may_move: bool) -> None:
        prefix = "motion" if follow else "fixed"
        places = (*GRID_CELLS, "camera")
        self.columns = tuple(f"{prefix}_{place}_{way}" for place in places for way in _DIRECTIONS)
        self.units = ("motion share",) * len(self.columns)
        self._size, self._follow = flow_size(width, height), follow
        self._tracker = FlowTracker(self._size, _POINTS, camera_may_move=camera_may_move)
        self._earlier = _Earlier()
        self._held: list[tuple[float, float, Flow]] = []  # time, seconds spanned, flow
        self._done = 0  # of those held: binned already, and kept as neighbours
        self._histograms: list[Floats32] = []
        self._levels: list[Floats] = []

    def add(self, time_s: float, picture: Picture) -> None:
        picture = resized(picture, self._size)
        if earlier := self._earlier.swap(time_s, picture):
            self._held.append((time_s, earlier[0], self._tracker(earlier[1], picture)))
            batch_end = self._done + _BATCH
            if len(self._held) > batch_end and time_s > self._held[batch_end][0] + _HALF_WINDOW_S:
                self._bin(batch_end)

    def values(self) -> Floats:
        if not self._held:
            return np.full((1, len(self.columns)), np.nan)
        self._bin(len(self._held))
        # The first frame has nothing before it, and takes the motion of the second.
        values = np.concatenate([self._histograms[0][:1], *self._histograms], dtype=np.float64)
        levels = np.concatenate([self._levels[0][:1], *self._levels])
        values /= (levels + (_QUIET * levels.mean() or 1.0))[:, None]
        step_s = np.median(np.diff([held[0] for held in self._held]) if len(self._held) > 1 else 1)
        np.sqrt(values, out=values)
        width = _SMOOTHING_S / max(float(step_s), _SMOOTHING_S / _MOST_SMOOTHING)
        return np.asarray(cv2.GaussianBlur(values, (1, 0), 1, values, width))

    def _bin(self, stop: int) -> None:
        """Bin the held frames up to `stop`, and let go of those no later frame looks back to."""
        times, spans = (np.array([held[part] for held in self._held]) for part in (0, 1))
        flows = [held[2] for held in self._held]
        frame = np.repeat(np.arange(len(flows)), [len(flow.points) for flow in flows])
        points = np.concatenate([flow.points for flow in flows], dtype=np.float64)

        # Area, as a share of the picture, times velocity, in picture sizes a second.
        side = math.sqrt(math.prod(self._size))
        area = np.array([flow.cells for flow in flows]) * (CELL / side) ** 2
        shifts = np.concatenate([flow.shifts for flow in flows])
        motion = _by_direction(shifts / (side * spans[frame, None])) * area[frame, None]
        pans = np.array([(0, 0) if flow.camera is None else flow.camera for flow in flows])
        camera = _by_direction(pans / (side * spans[:, None])) * _CAMERA_AREA

        mass = motion.sum(axis=1)
        moments = np.column_stack([np.ones(len(points)), points, (points**2).sum(axis=1)])
        nearby = _nearby_means(_sum_by(frame, mass[:, None] * moments, len(flows)), times)
        if self._follow:
            means = nearby[frame, 1:] / nearby[frame, :1]
            centre, variance = means[:, :2], means[:, 2] - (means[:, :2] ** 2).sum(axis=1)
            radius = np.sqrt(variance.clip(0) + _SMALLEST_RADIUS**2)
            places = (GRID - 1) / 2 * (1 + (points - centre) / radius[:, None])
        else:
            places = (points + 0.5) / self._size * GRID - 0.5
        histograms = np.hstack([_spread(frame, places, motion, len(flows)), camera])
        levels = nearby[:, 0] + _nearby_means(camera, times).sum(axis=1)
        self._histograms.append(histograms[self._done : stop].astype(np.float32))
        self._levels.append(levels[self._done : stop])

        keep = int(np.searchsorted(times, times[stop - 1] - _HALF_WINDOW_S))
        self._held, self._done = self._held[keep:], stop - keep


def _by_direction(velocities: Any) -> Floats:
    """n x 2 velocities as n x 4 parts that are never negative, in the order of `_DIRECTIONS`."""
    speeds = np.hypot(velocities[:, :1], velocities[:, 1:])
    limited = velocities * (_FASTEST / np.maximum(speeds, _FASTEST))
    parts = np.hstack([limited, -limited])
    return np.where(parts > 0, parts, 0.0)


def _sum_by(index: Any, rows: Floats, count: int) -> Floats:
    return np.column_stack([np.bincount(index, column, count) for column in rows.T])


def _nearby_means(rows: Floats, times: Floats) -> Floats:
    """Each row's mean with those at most half a window away."""
    reach = _HALF_WINDOW_S + 1e-6  # so that rounding does not pick the neighbours
    first, stop = np.searchsorted(times, times - reach), np.searchsorted(times, times + reach)
    padded = np.vstack([rows, rows[:1]])
    sums = np.add.reduceat(padded, np.column_stack([first, stop]).ravel())[::2]
    return np.asarray(sums / (stop - first)[:, None])


def _spread(frame: Any, places: Floats, motion: Floats, frames: int) -> Floats:
    """Share each point's motion among the four cells around it: frames x (cell, direction)."""
    places = places.clip(0, GRID - 1)
    corner = np.minimum(places.astype(np.int64), GRID - 2)
    beyond = places - corner
    first = (frame * GRID + corner[:, 1]) * GRID + corner[:, 0]
    cells = np.zeros((frames * GRID * GRID, len(_DIRECTIONS)))
    for down, share_down in enumerate((1 - beyond[:, 1], beyond[:, 1])):
        for across, share_across in enumerate((1 - beyond[:, 0], beyond[:, 0])):
            share = (share_down * share_across)[:, None]
            cells += _sum_by(first + down * GRID + across, motion * share, len(cells))
    return cells.reshape(frames, -1)
