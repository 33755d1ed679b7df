"""The low-level words of a fixed camera's video: a cell of the picture and one of 8 directions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from cedtool.core.arrays import Floats
from cedtool.features.flow import CELL, Flow, FlowTracker, flow_size
from cedtool.features.pictures import Picture, Size, resized, working_size

DIRECTIONS = 8  # clockwise from "right"
SAMPLES_PER_S = 5

_PICTURES_PER_S = 15
_WORD_CELL = 2 * CELL
_MOST_POINTS = 1000
_LEAST_SPEED = 3.0  # pixels a second; the direction of anything slower is noise
_LONGEST_SPAN_S = 1.5  # across a longer wait between frames, nothing can be tracked
_STILL_PIXELS = 640 * 400
_STILLS = 16  # to twice as many, evenly spaced, give the background


@dataclass(frozen=True, eq=False)
class SceneWords:
    """`counts` is steps x words, with words numbered by row, column and direction.

    `grid` counts columns and rows. `background` is the picture with the movers taken out.
    """

    counts: Any
    grid: Size
    background: Picture
    moving_area: float  # the share of the picture that moves in a typical sample
    camera_share: float  # the share of samples in which the camera moves
    camera_travel: float  # how far it strays, as a share of the picture's size


def word_places(words: Any, grid: Size) -> tuple[Any, Any, Floats]:
    """The row, the column and the direction in radians of each word."""
    row, column, direction = np.unravel_index(words, (grid[1], grid[0], DIRECTIONS))
    return row, column, direction * (2 * np.pi / DIRECTIONS)


def background_size(width: int, height: int) -> Size:
    return working_size(width, height, _STILL_PIXELS, 1)


def word_grid(background: Size) -> Size:
    """The columns and rows of cells in a scene with a background of this size."""
    width, height = flow_size(*background)
    return round(width / _WORD_CELL), round(height / _WORD_CELL)


class WordCounter:
    """Counts words in each step of `step_s` seconds, from gray pictures."""

    def __init__(self, background: Size, step_s: float) -> None:
        self._step_s, self._still_size, self._grid = step_s, background, word_grid(background)
        self._size = (self._grid[0] * _WORD_CELL, self._grid[1] * _WORD_CELL)
        self._tracker = FlowTracker(self._size, _MOST_POINTS, camera_may_move=True)
        self._samples_per_s = max(SAMPLES_PER_S, 1 / step_s)
        self._pictures_per_s = max(_PICTURES_PER_S, self._samples_per_s)
        self._previous: tuple[float, Picture] | None = None
        self._sampled: tuple[float, Picture] | None = None
        self._tick, self._picture_tick = 0, -1
        self._open_step = np.zeros(math.prod(self._grid) * DIRECTIONS, np.float32)
        self._words: list[Any] = []  # for each closed step
        self._counts: list[Any] = []
        self._areas: list[float] = []
        self._pans: list[Any] = []
        self._stills: list[Picture] = []
        self._samples, self._still_stride = 0, 1

    def add(self, time_s: float, picture: Picture) -> None:
        picture_tick = math.floor((time_s + 1e-6) * self._pictures_per_s)
        if picture_tick == self._picture_tick:
            return
        small, self._picture_tick = resized(picture, self._size), picture_tick
        previous, self._previous = self._previous, (time_s, small)
        tick = math.floor((time_s + 1e-6) * self._samples_per_s)
        if self._sampled and tick == self._tick:
            return
        sampled, self._sampled, self._tick = self._sampled, (time_s, small), tick
        self._keep_still(picture)
        if previous is None or sampled is None:
            return
        covered_s = time_s - sampled[0]
        while len(self._words) < (time_s - covered_s / 2) // self._step_s:
            self._close_step()
        if covered_s <= _LONGEST_SPAN_S:
            # Fast movers are lost between one sample and the next, so track from the last picture.
            self._count(self._tracker(previous[1], small), time_s - previous[0], covered_s)
            if (pan := self._tracker.pan(sampled[1], small)) is not None:
                self._pans.append(pan)

    def _count(self, flow: Flow, span_s: float, covered_s: float) -> None:
        moving = np.hypot(*flow.shifts.T) > _LEAST_SPEED * span_s
        column, row = (flow.points[moving].T // _WORD_CELL).astype(np.int64)
        turns = np.arctan2(flow.shifts[moving, 1], flow.shifts[moving, 0]) / (2 * np.pi)
        direction = np.rint(turns * DIRECTIONS).astype(np.int64) % DIRECTIONS
        words = (row * self._grid[0] + column) * DIRECTIONS + direction
        # A sample counts for the time it covers, so uneven rates give even counts.
        np.add.at(self._open_step, words, np.float32(flow.cells * covered_s * SAMPLES_PER_S))
        self._areas.append(len(words) * flow.cells * CELL**2 / math.prod(self._size))

    def finish(self) -> SceneWords:
        self._close_step()
        starts = np.cumsum([0, *map(len, self._words)])
        entries = (np.concatenate(self._counts), np.concatenate(self._words), starts)
        camera_path = np.cumsum([(0, 0), *self._pans], axis=0)
        return SceneWords(
            csr_array(entries, shape=(len(self._words), len(self._open_step))),
            self._grid,
            np.median(self._stills, axis=0).astype(np.uint8),
            moving_area=float(np.median(self._areas or [0])),
            camera_share=len(self._pans) / self._samples,
            camera_travel=float(np.ptp(camera_path, axis=0).max()) / math.prod(self._size) ** 0.5,
        )

    def _close_step(self) -> None:
        words = np.flatnonzero(self._open_step)
        self._words.append(words.astype(np.int32))
        self._counts.append(self._open_step[words])
        self._open_step[words] = 0

    def _keep_still(self, picture: Picture) -> None:
        if self._samples % self._still_stride == 0:
            self._stills.append(resized(picture, self._still_size))
            if len(self._stills) == 2 * _STILLS:
                self._stills, self._still_stride = self._stills[::2], 2 * self._still_stride
        self._samples += 1
