"""A trained detector of several labels, and running it on a recording."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints, runs_of
from cedtool.core.effort import one_blas_thread
from cedtool.core.plain_values import as_plain, floats, ints, reading
from cedtool.core.segments import Cover, Segment
from cedtool.detect.kernel.calibration import sigmoid
from cedtool.detect.kernel.context import BLOCKS_PER_EVENT, Context
from cedtool.detect.kernel.familiarity import Familiarity
from cedtool.detect.kernel.loudness import PEAK_COLUMNS, heard
from cedtool.detect.kernel.regression import likeness
from cedtool.segment.cover import best_segments, cover
from cedtool.signal.texture_blocks import TextureBlocks
from cedtool.signal.texture_channels import measured_frames
from cedtool.states.model import StateRuns

NO_LIMIT = 10**12
"""In `max_lengths`."""

_COST = 0.06  # of a usual length: the frames of clear evidence that a further boundary takes
_LOWEST = 0.01  # threshold; at 0, a whole recording would be one detection
_CHUNK = 1024


@dataclass(frozen=True, eq=False)
class KernelDetector:
    """Arrays of one dimension have an entry for each label. Lengths are in frames."""

    labels: tuple[str, ...]
    context: Context
    landmarks: Floats
    log_odds: Floats  # landmarks x labels
    biases: Floats
    progress: Floats  # landmarks x labels: from -1 early in an event to 1 late in it
    familiarity: Familiarity
    thresholds: Floats
    stakes: Floats  # a frame gains its probability above the threshold, divided by this
    excludes: Bools  # labels x labels
    min_lengths: Ints
    usual_lengths: Ints
    max_lengths: Ints
    is_sound: bool

    @property
    def shape(self) -> tuple[int, int]:
        columns = self.context.textures.channels.columns - PEAK_COLUMNS * self.is_sound
        return columns, len(self.labels)

    def within(self, least: int | None, most: int | None) -> Self:
        """With a run's limits on the length in place of its own."""
        mosts = np.full_like(self.max_lengths, most) if most else self.max_lengths
        leasts = np.full_like(mosts, least) if least else np.minimum(self.min_lengths, mosts)
        return replace(self, min_lengths=leasts, max_lengths=np.maximum(mosts, leasts))

    def measured(self, values: Floats) -> Bools:
        return measured_frames(values)

    def with_runners_up(self, values: Floats) -> StateRuns:
        """The `occurrences`, and each label's best guesses in the time between them."""
        (segments, scores), (more, lower) = self.occurrences(values), self.occurrences(values, 0)
        taken = Cover(Segment("", start, end) for start, end, _ in segments.tolist())
        is_free = taken.within([Segment("", start, end) for start, end, _ in more.tolist()]) == 0
        return StateRuns(np.vstack([segments, more[is_free]]), np.append(scores, lower[is_free]))

    def occurrences(self, values: Floats, threshold: float | None = None) -> StateRuns:
        """The events in frames x columns, as (start, end, index of the label).

        A score is the mean over the event's frames of the probability that they show the label,
        lowered if the event is unlike all examples. Every score is at least `threshold`, which
        stands in for each label's own.
        """
        thresholds = self.thresholds
        if threshold is not None:
            thresholds = np.full(len(self.labels), threshold).clip(_LOWEST, 1)
        values = heard(values) if self.is_sound else values
        runs = runs_of(self.context.textures.channels.measured(values))
        if not len(runs):
            return StateRuns(np.empty((0, 3), np.int64), np.empty(0))
        blocks, chances, progress = self._of_blocks(values)
        middles = blocks.spans[:, 1:].mean(axis=1) - 0.5
        starts, ends = np.ascontiguousarray(blocks.spans[:, 1:].T)
        may_be_whole, rows, scores = self.max_lengths >= self.usual_lengths, [], []
        for first, last in runs.tolist():
            frames = np.arange(first, last)
            near = slice(*(np.searchsorted(middles, [first, last]) + np.array([-1, 1])).clip(0))
            chance = np.array([np.interp(frames, middles[near], own[near]) for own in chances])
            for start, end, label in self._segments(chance, thresholds):
                late = np.interp(frames[start:end], middles[near], progress[label, near])
                for a, b in pairwise(start + self._edges(late, label)):
                    # A lower threshold adds faint ends, which the examples lack.
                    is_lowered = thresholds[label] < self.thresholds[label]
                    floor = is_lowered * min(self.thresholds[label], chance[label, a:b].max() / 2)
                    core = np.flatnonzero(chance[label, a:b] >= floor)
                    low, high = first + a + core[0], first + a + core[-1] + 1
                    own = blocks.features[ends.searchsorted(low + 1) : starts.searchsorted(high)]
                    is_whole = a > 0 and b < len(frames) and may_be_whole[label]
                    familiar = self.familiarity.of(own, label, is_whole)
                    if (score := familiar * chance[label, a:b].mean()) >= thresholds[label]:
                        rows.append((first + a, first + b, label))
                        scores.append(score)
        segments = np.array(rows, np.int64).reshape(-1, 3)
        order = np.lexsort(segments.T[::-1])
        return StateRuns(segments[order], np.array(scores)[order])

    def _of_blocks(self, values: Floats) -> tuple[TextureBlocks, Floats, Floats]:
        """The blocks, and their probabilities and progress as labels x blocks."""
        landmarks = self.landmarks.astype(np.float32)
        weights = np.hstack([self.log_odds, self.progress]).astype(np.float32)
        with one_blas_thread():
            blocks = self.context.blocks([values])
            chunks = np.array_split(self.context.points(blocks), 1 + len(blocks.spans) // _CHUNK)
            outputs = np.vstack([likeness(chunk, landmarks) @ weights for chunk in chunks])
        log_odds, progress = np.split(outputs.T, 2)
        return blocks, sigmoid(log_odds + self.biases[:, None]), progress

    def _segments(self, chance: Floats, thresholds: Floats) -> list[tuple[int, int, int]]:
        """Labels that all exclude each other are decoded together, against a background."""
        frames = chance.shape[1]
        # A higher threshold drops events and leaves the others as they are.
        lowered = np.minimum(thresholds, self.thresholds)
        stakes = self.stakes * lowered / self.thresholds
        found, barred = [], np.zeros(chance.shape, bool)
        for group in self._groups():
            gains = np.zeros((len(group) + 1, frames))
            for row, label in enumerate(group, 1):
                gains[row] = (chance[label] - lowered[label]) / stakes[label]
                gains[row, barred[label]] = -frames / stakes[label]
            least = np.append(1, self.min_lengths[group])
            most = np.append(frames, self.max_lengths[group])
            cost = _COST * BLOCKS_PER_EVENT * self.context.hop
            for start, end, kind in best_segments(gains.T, least, most, cost).tolist():
                if kind and not barred[label := group[kind - 1], start:end].any():
                    barred[self.excludes[label], start:end] = True
                    found.append((start, end, label))
        return found

    def _groups(self) -> list[list[int]]:
        groups: list[list[int]] = []
        for label in np.argsort(-self.excludes.sum(axis=1), kind="stable").tolist():
            if own := next((one for one in groups if self.excludes[label, one].all()), None):
                own.append(label)
            else:
                groups.append([label])
        return groups

    def _edges(self, progress: Floats, label: int) -> Ints:
        """Of the events in a run of one label: each ends where late gives way to early."""
        least, edges = int(self.min_lengths[label]), [0]
        if len(progress) >= 2 * least:
            gains, cost = np.column_stack([-progress, progress]), _COST * self.usual_lengths[label]
            for start, _, is_late in cover(gains, max(least // 2, 1), None, cost).tolist():
                if not is_late and edges[-1] + least <= start <= len(progress) - least:
                    edges.append(start)
        return np.array([*edges, len(progress)])

    def as_plain(self) -> dict[str, Any]:
        """The detector as JSON values."""
        return dict(as_plain(self))

    @classmethod
    def from_plain(cls, stored: Any) -> Self:
        """The detector whose `as_plain()` this is. Anything else raises a ValueError."""
        with reading():
            labels = tuple(map(str, stored["labels"]))
            context = Context.from_plain(stored["context"])
            count, landmarks = len(labels), floats(stored, "landmarks", None, context.turn.shape[1])
            detector = cls(
                labels,
                context,
                landmarks,
                floats(stored, "log_odds", len(landmarks), count),
                floats(stored, "biases", count),
                floats(stored, "progress", len(landmarks), count),
                Familiarity.from_plain(stored["familiarity"], count, context.axes.shape[1]),
                floats(stored, "thresholds", count, low=_LOWEST, high=1),
                floats(stored, "stakes", count, low=1e-3, high=1),
                ints(stored, "excludes", count, count, high=1).astype(bool),
                ints(stored, "min_lengths", count, low=1),
                ints(stored, "usual_lengths", count, low=1),
                ints(stored, "max_lengths", count, low=1),
                stored.get("is_sound") is True,  # version 2 lacks it
            )
        if len(set(labels)) < count or (detector.min_lengths > detector.max_lengths).any():
            raise ValueError("its labels repeat, or their lengths are out of order")
        if (detector.excludes != detector.excludes.T).any() or detector.excludes.diagonal().any():
            raise ValueError("its labels do not exclude each other mutually")
        return detector
