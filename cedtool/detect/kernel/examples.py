"""Labelled recordings, and what they say about each block of frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cedtool.core.arrays import Bools, Floats, Floats32, Ints

FOLDS = 5
_SLIP = 0.02  # labels that share less of the rarer one's time overlap only by a coder's slip


@dataclass(frozen=True, eq=False)
class Labelled:
    """Frames x columns with NaN for what is missing or excluded, and intervals by label.

    Intervals are rows of (start, end). The `rejected` ones of a label are known not to show it,
    and the `other` ones show no label at all.
    """

    values: Floats
    examples: Mapping[str, Ints]
    rejected: Mapping[str, Ints] = field(default_factory=dict)
    other: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))


@dataclass(frozen=True, eq=False)
class Targets:
    """Blocks x labels. `progress` runs from -1 to 1 through each example, and is 0 elsewhere.

    A label's examples are dealt to the `folds` in runs, and so are the blocks between examples.
    """

    shown: Bools
    rejected: Bools
    progress: Floats32
    folds: Ints

    def at(self, rows: Ints) -> "Targets":
        return Targets(self.shown[rows], self.rejected[rows], self.progress[rows], self.folds[rows])


def on_one_axis(intervals: Ints) -> Ints:
    """Rows of (recording, start, end) as (start, end), with the recordings far apart."""
    return intervals[:, 1:] + intervals[:, :1] * 2**40


def targets_of(spans: Ints, examples: Sequence[Ints], rejections: Sequence[Ints]) -> Targets:
    """The blocks' `spans` and each label's intervals are rows of (recording, start, end)."""
    shown, rejected = np.zeros((2, len(spans), len(examples)), bool)
    progress, folds = np.zeros(shown.shape, np.float32), np.full(len(spans), -1)
    for label in np.argsort([-len(own) for own in examples], kind="stable"):  # the rarest decides
        for first, end in blocks_within(spans, rejections[label]):
            rejected[first:end, label] = True
        for number, (first, end) in enumerate(blocks_within(spans, examples[label])):
            shown[first:end, label] = True
            progress[first:end, label] = (2 * np.arange(end - first) + 1) / (end - first) - 1
            folds[first:end] = (number * FOLDS // len(examples[label]) + label) % FOLDS
    between = np.flatnonzero(folds < 0)
    folds[between] = np.arange(len(between)) * FOLDS // max(len(between), 1)
    return Targets(shown, rejected & ~shown, progress, folds)


def folds_by_recording(recordings: Ints, shown: Bools) -> Ints:
    """A fold for each block, which spreads each label as evenly as its recordings allow."""
    held = np.zeros((recordings.max() + 1, shown.shape[1]))
    np.add.at(held, recordings, shown / shown.sum(axis=0).clip(1))
    dealt, folds = np.zeros((FOLDS, shown.shape[1])), np.zeros(len(held), np.int64)
    for at in np.argsort(-held.max(axis=1), kind="stable"):
        folds[at] = (dealt @ (held[at] + 1e-3)).argmin()
        dealt[folds[at]] += held[at] + 1e-6
    return folds[recordings]


def exclusions(examples: Sequence[Ints]) -> Bools:
    """Labels x labels: which never overlap. No label excludes itself."""
    places = [on_one_axis(own) for own in examples]
    edges = np.unique(np.vstack(places))
    covered = np.zeros((len(examples), len(edges)))
    for row, own in zip(covered, places, strict=True):
        np.add.at(row, np.searchsorted(edges, own), [1, -1])
    covered = (covered.cumsum(axis=1)[:, :-1] > 0).astype(np.float64)
    shared = covered * np.diff(edges) @ covered.T
    return np.asarray(shared <= _SLIP * np.minimum.outer(shared.diagonal(), shared.diagonal()))


def balanced(shown: Bools, sizes: Floats, power: float = 0.5) -> Floats:
    """Weights that sum to 1, for blocks that each stand for `sizes` blocks.

    At a `power` of 1 each label, and the background, weighs the same; at 0 each block does.
    """
    classes = np.column_stack([shown, ~shown.any(axis=1)])
    weights = sizes * (classes / np.maximum(sizes @ classes, 1) ** power).max(axis=1)
    return np.asarray(weights / weights.sum())


def blocks_within(spans: Ints, intervals: Ints) -> Ints:
    """The first and the end of the blocks whose middle lies in each interval; at least one."""
    keys, places = on_one_axis(spans), on_one_axis(intervals)
    rows = np.searchsorted((keys.sum(axis=1) - 1) // 2, places)
    nearest = np.searchsorted(keys[:, 1], places[:, :1], "right").clip(max=len(spans) - 1)
    return np.where(rows[:, :1] < rows[:, 1:], rows, nearest + np.arange(2))
