"""A series at one time scale: in steps so long that an event takes 12 to 24 of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints
from cedtool.jit.kernels import kernel
from cedtool.segment.series import Series
from cedtool.signal.phases import window_means

LENGTHS = np.arange(12, 25)
"""Of the segments that one scale tries, in steps."""

_AT_ENDS = 8  # idle steps that are kept before the first activity, and after the last


@dataclass(frozen=True, eq=False)
class Steps:
    """Runs of consecutive steps. Step k covers frames [starts[k], starts[k] + hops[k]).

    `run[k]` is the first step of its run and the one after the last. `stretch[k]` is the first
    frame and the end of its stretch. `means` and `variances` are by axis.
    """

    starts: Floats
    hops: Floats
    run: Ints
    stretch: Ints
    means: Floats32
    variances: Floats32
    jumps: Floats32

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def edges(self) -> Ints:
        """Where each run begins, and the last one ends."""
        return np.append(0, self.run[self.run[:, 0] == np.arange(len(self)), 1])

    def at_ends(self) -> Bools:
        """Steps x 2: whether a step is the first, or the last, of its stretch."""
        middles = self.starts + self.hops / 2
        return np.asarray(abs(self.stretch - middles[:, None]) < self.hops[:, None])

    def shifted(self, rows: Floats32, by: int) -> Floats32:
        """For each step, the row so many steps later, or the nearest in its run."""
        return rows.take((np.arange(len(self)) + by).clip(self.run[:, 0], self.run[:, 1] - 1), 0)

    def window_means(self, rows: Floats32, first: int, end: int) -> Floats32:
        return window_means(rows, self.edges, first, end)

    def around(self, rows: Floats32, reach: int) -> Floats32:
        return self.window_means(rows, -reach, reach + 1)

    def spreads(self, reach: int) -> Floats32:
        """Each axis's variance over the steps within `reach`."""
        offsets = self.means - self.around(self.means, reach)
        return self.around(offsets**2 + self.variances, reach)


@dataclass(frozen=True, eq=False)
class Grid:
    """Each stretch has a whole number of steps of about `hop` frames, or none if it is too short.

    A block is a row of stretch, first step and end step.
    """

    series: Series
    hop: float

    @cached_property
    def counts(self) -> Ints:
        counts = np.rint(np.diff(self.series.edges) / self.hop).astype(np.int64)
        return np.where(counts < LENGTHS[0], 0, counts)

    @cached_property
    def active(self) -> Ints:
        """The blocks without long idle times, but for a margin in which a pause can be an event."""
        edges, runs = self.series.edges, self.series.active_runs
        stretch = edges.searchsorted(runs[:, 0], "right") - 1
        counts = self.counts[stretch, None]
        steps = (runs - edges[stretch, None]) * counts // np.diff(edges)[stretch, None]
        begins = np.diff(stretch, prepend=-1) > 0
        is_first = begins | (steps[:, 0] - np.roll(steps[:, 1], 1) > 2 * LENGTHS[-1])
        is_last = np.roll(is_first, -1)
        # Idle time at either end of a stretch has no known length, so it is no event.
        margins = np.where(np.column_stack([begins, np.roll(begins, -1)]), _AT_ENDS, LENGTHS[-1])
        steps = (steps + margins * [-1, 1]).clip(0, counts)
        blocks = np.column_stack([stretch[is_first], steps[is_first, 0], steps[is_last, 1]])
        return blocks.compress(blocks[:, 2] - blocks[:, 1] >= LENGTHS[0], axis=0)

    def blocks(self, size: int) -> Ints:
        """The active steps, in even blocks of at most `size`."""
        stretch, first, end = self.active.T
        parts = -(-(end - first) // size)
        own, number = _numbered(parts)
        ends = (number[:, None] + [0, 1]) * (end - first)[own, None] // parts[own, None]
        return np.column_stack([stretch[own], first[own, None] + ends])

    def frames(self, blocks: Ints) -> Floats:
        """Where each block starts and ends."""
        stretch, edges = blocks[:, :1], self.series.edges
        sizes = edges[stretch + 1] - edges[stretch]
        return np.asarray(edges[stretch] + blocks[:, 1:] * sizes / self.counts[stretch])

    def sample(self, size: int, most_steps: int) -> Ints:
        """Blocks spread evenly over the active time. Those that adjoin are joined."""
        blocks = self.blocks(size)
        lengths = blocks[:, 2] - blocks[:, 1]
        if lengths.sum() > most_steps:
            count = int(most_steps / lengths.mean())
            marks = (np.arange(count) + 0.5) / count * lengths.sum()
            blocks = blocks[np.unique(lengths.cumsum().searchsorted(marks))]
        is_first = np.ones(len(blocks), bool)
        is_first[1:] = (blocks[1:, :2] != blocks[:-1, ::2]).any(axis=1)
        return np.column_stack([blocks[is_first, :2], blocks[np.roll(is_first, -1), 2]])

    def with_margins(self, blocks: Ints, margin: int) -> tuple[Steps, Bools]:
        """The blocks with up to `margin` more active steps on each side, and which are theirs."""
        ends = self.frames(self.active)[:, 1]
        whole = self.active[ends.searchsorted(self.frames(blocks).mean(axis=1))]
        wider = (blocks[:, 1:] + [-margin, margin]).clip(whole[:, 1:2], whole[:, 2:])
        block, number = _numbered(wider[:, 1] - wider[:, 0])
        number += wider[block, 0]
        is_own = (number >= blocks[block, 1]) & (number < blocks[block, 2])
        return self.steps(np.column_stack([blocks[:, 0], wider])), is_own

    def steps(self, blocks: Ints) -> Steps:
        """Each block is one run."""
        series, lengths = self.series, blocks[:, 2] - blocks[:, 1]
        block, number = _numbered(lengths)
        limits = np.column_stack([series.edges[:-1], series.edges[1:]])[blocks[block, 0]]
        hops = (limits[:, 1] - limits[:, 0]) / self.counts[blocks[block, 0]]
        starts = limits[:, 0] + (blocks[block, 1] + number) * hops
        run = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])[block]
        return Steps(starts, hops, run, limits, *summaries(series, starts, hops, limits))


def summaries(
    series: Series, starts: Floats, hops: Floats, limits: Ints
) -> tuple[Floats32, Floats32, Floats32]:
    """Each step's means, variances and largest jump, from the frames within its `limits`."""
    moments = np.zeros((len(starts), 2, series.axes), np.float32)
    jumps = np.zeros(len(starts), np.float32)
    for own, frames, first in series.holding(limits[:, 0]):
        _summarise(*frames, first, starts[own], hops[own], limits[own], moments[own], jumps[own])
    return moments[:, 0].copy(), moments[:, 1].copy(), jumps


def phase_summaries(series: Series, spans: Ints, phases: int) -> tuple[Floats32, Floats32]:
    """Spans x phases x axes: the means and the variances in their equal parts."""
    hops = (spans[:, 1:] - spans[:, :1]) / phases
    starts = np.arange(phases, dtype=float) * hops + spans[:, :1]
    means, variances, _ = summaries(
        series, starts.ravel(), hops.repeat(phases), spans.repeat(phases, axis=0)
    )
    shape = len(spans), phases, series.axes
    return means.reshape(shape), variances.reshape(shape)


def _numbered(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of so many items, each item's group and its number in that group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (counts.cumsum() - counts)[group]


@kernel(_nrt=False, vector_math=True)
def _summarise(
    values: Floats32,
    jumps: Floats32,
    first: int,
    starts: Floats,
    hops: Floats,
    limits: Ints,
    moments: Floats32,
    largest: Floats32,
) -> None:
    """Frames count by a triangle two steps wide, so that a shift of the grid changes little."""
    for step in range(len(starts)):
        start, hop = starts[step], hops[step]
        middle, reach = start + hop / 2 - 0.5, max(hop, 1.0)
        low = max(int(middle - reach + 1), limits[step, 0])
        high = min(int(middle + reach) + 1, limits[step, 1])
        means, variances, total = moments[step, 0], moments[step, 1], np.float32(1e-30)
        for frame in range(low, high):
            weight = np.float32(max(1 - abs(frame - middle) / reach, 0.0))
            total += weight
            for k in range(len(means)):
                offset = values[frame - first, k] - values[low - first, k]
                means[k] += weight * offset
                variances[k] += weight * offset * offset
            if start - hop / 2 <= frame < start + hop / 2:
                largest[step] = max(largest[step], jumps[frame - first])
        for k in range(len(means)):
            offset = means[k] / total
            means[k] = values[low - first, k] + offset
            variances[k] = max(variances[k] / total - offset * offset, np.float32(0))
