"""Learning from answers about short clips, each of which shows a label or none.

A clip is a row of (first block, end block). Its classes are the labels, and last the background.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.detect.kernel.context import windows_at
from cedtool.detect.kernel.context_fitting import ROWS_PER_EXAMPLE, window_scales
from cedtool.detect.kernel.examples import FOLDS, balanced
from cedtool.detect.kernel.regression import LANDMARKS, Regression, likeness
from cedtool.segment.disjoint import best_segments
from cedtool.signal.phases import squared_distances
from cedtool.signal.texture_blocks import TextureBlocks

CLIP_LENGTHS = (1 / 3, 2)
"""Of a usual event."""

_COVERED = 100.0  # the worth of a block, so that none is left between the clips
_PART = 8192  # blocks that are cut at once
_RIDGE = 0.2  # the penalty, where one answered row weighs 1
_WINDOWS = (1, 1, 1, 0.2, 0.5, 0.5)  # a few answers would tie a label to their surroundings
_CHUNK = 2048
_FAINT = 0.3  # a squared distance from the mean, well below which a direction is noise


def steady_clips(blocks: TextureBlocks, least: int, most: int, cost: float) -> Ints:
    """Clips of `least` to `most` blocks, cut where the texture changes. None spans a gap.

    A cut must save the squared error `cost`. The variance of all blocks is about 1.
    """
    spans, lengths = blocks.spans, np.arange(least, most + 1)
    gaps = np.flatnonzero((spans[1:, 1] != spans[:-1, 2]) | (spans[1:, 0] != spans[:-1, 0])) + 1
    clips = [np.empty((0, 2), np.int64)]
    for start, stop in pairwise([0, *gaps, len(spans)]):
        for first in range(start, stop, _PART):
            own = blocks.features[first : min(first + _PART, stop)]
            sums = np.pad((own - own.mean(axis=0)).cumsum(axis=0), ((1, 0), (0, 0)))
            worth = np.full((len(own), len(lengths)), -np.inf)
            for column, length in zip(worth.T, lengths, strict=True):
                totals = sums[length:] - sums[:-length]
                column[: len(totals)] = (
                    np.vecdot(totals, totals) / length + _COVERED * length - cost
                )
            starts, chosen, _ = best_segments(worth, lengths)
            clips.append(first + np.column_stack([starts, starts + lengths[chosen]]))
    return np.vstack(clips)


def rows_in(clips: Ints, count: int = ROWS_PER_EXAMPLE) -> Ints:
    """Clips x `count` evenly spaced blocks."""
    return clips[:, :1] + (2 * np.arange(count) + 1) * np.diff(clips) // (2 * count)


def clip_windows(blocks: TextureBlocks, clips: Ints) -> Floats32:
    """Clips x rows x the columns of `windows_at`."""
    windows = windows_at(blocks, rows_in(clips).ravel())
    return windows.reshape(len(clips), ROWS_PER_EXAMPLE, windows.shape[1])


@dataclass(frozen=True, eq=False)
class Space:
    """Where windows are compared: about the study's `mean`, and more by direction than by size,
    so that a strong or unusual example still resembles its label."""

    mean: Floats32
    variances: Floats
    scales: Floats32

    @classmethod
    def of(cls, windows: Floats32) -> Self:
        """Of rows x columns from all over the study."""
        variances = windows.var(axis=0, dtype=float)
        return cls(windows.mean(axis=0), variances, window_scales(variances, windows=_WINDOWS))

    def telling(self, windows: Floats32, classes: Bools) -> Self:
        return replace(
            self, scales=window_scales(self.variances, (windows, classes), windows=_WINDOWS)
        )

    def points(self, windows: Floats32) -> Floats32:
        points = (windows - self.mean) * self.scales
        return np.asarray(points / np.sqrt(np.vecdot(points, points)[:, None] + _FAINT))


@dataclass(frozen=True, eq=False)
class Guesser:
    """A regression of the classes on some clips alone."""

    space: Space
    landmarks: Floats32
    coefficients: Floats32

    @classmethod
    def fitted(cls, windows: Floats32, classes: Bools, space: Space) -> Self:
        """To `clip_windows` and clips x classes."""
        rows, shown = np.vstack(list(windows)), classes.repeat(windows.shape[1], axis=0)
        space, weights = space.telling(rows, shown), balanced(shown, np.ones(len(rows)), 1)
        points = space.points(rows)
        # The rarest classes have the highest weights, and so the most landmarks.
        order = np.argsort(np.arange(len(rows)) * 0.6180339887 % 1 / weights, kind="stable")
        landmarks = points[order[:LANDMARKS]]
        coefficients = Regression(points, landmarks).fit(shown, weights, _RIDGE / len(rows))
        return cls(space, landmarks, coefficients.astype(np.float32))

    def guesses(self, windows: Floats32, barred: Bools | None = None) -> tuple[Ints, Floats]:
        """For clips x rows x columns: the likeliest class that is not `barred`, and its lead."""
        rows = windows.reshape(-1, windows.shape[2])
        parts = [
            likeness(self.space.points(chunk), self.landmarks) @ self.coefficients
            for chunk in np.array_split(rows, 1 + len(rows) // _CHUNK)
        ]
        values = np.vstack(parts).reshape(*windows.shape[:2], -1).mean(axis=1, dtype=float)
        values -= 0 if barred is None else barred
        return values.argmax(axis=1), np.ptp(np.sort(values, axis=1)[:, -2:], axis=1)


def held_back_guesses(windows: Floats32, classes: Bools, space: Space) -> Ints:
    """Each of two or more clips' class, according to the clips of the other folds."""
    folds = np.argsort(np.argsort(classes.argmax(axis=1), kind="stable")) % FOLDS
    guesses = np.empty(len(windows), np.int64)
    for own in (folds == fold for fold in np.unique(folds)):
        guesses[own] = Guesser.fitted(windows[~own], classes[~own], space).guesses(windows[own])[0]
    return guesses


class Coverage:
    """How far a sample of the study's clips lie from the nearest answer, in squared distance."""

    def __init__(self, points: Floats32, sample: Ints, answered: Floats32) -> None:
        self._distances = squared_distances(points, points[sample])
        if len(sample) > 1:  # a clip that stands only for itself stands for nothing
            others = np.partition(self._distances[sample], 1, axis=1)[:, 1]
            self._distances[sample, np.arange(len(sample))] = others
        farthest = self._distances.max()
        self.left = squared_distances(points[sample], answered).min(axis=1, initial=farthest)

    def gains(self, weights: Floats | Floats32) -> Floats:
        """For each of the points, by how much its answer would lower the weighted distances."""
        return np.asarray((self.left - self._distances).clip(0) @ weights)

    def add(self, point: int) -> None:
        self.left = np.minimum(self.left, self._distances[point])
