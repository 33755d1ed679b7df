"""Labelling any event by the nearest of the examples that were grouped."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.core.effort import Effort, cluster, in_parallel
from cedtool.core.plain_values import floats, ints
from cedtool.kinds.descriptions import PHASES, Descriptions
from cedtool.segment.series import Series
from cedtool.signal.phases import squared_distances, squared_norms

_REACH = 1.5  # times the distance from a kind's members to their nearest fellows
_TOWARDS_OTHERS, _MOST_REACH = 0.6, 4.0  # a kind far from all others reaches farther, up to this
_AT_ONCE = 1024  # events
_DIGITS = 2  # that an example keeps: the spread within kinds is 1 in each feature


def features(events: Descriptions, floor: float) -> list[Floats32]:
    """Blocks of features that do not depend on other events. Less than `floor` is no movement."""
    deviations, least = events.deviations, np.float32(floor)
    means = events.paths.mean(axis=1)
    roots = np.sqrt(deviations[:, :6] + least)
    covariances = events.covariances[:, :6, :6] / roots[:, None] / roots[:, :, None]
    rows, columns = np.triu_indices(roots.shape[1])
    blocks = [
        events.coarse_paths - means[:, None],
        means,
        np.log(deviations + least),
        np.log(events.changes + least),
        covariances[:, rows, columns],
        np.log(events.lengths, dtype=np.float32),
    ]
    return [block.reshape(len(events), -1) for block in blocks]


def block_sizes(axes: int) -> list[int]:
    """Of the `features`."""
    return [PHASES // 2 * axes, axes, axes, 4 * axes, min(axes, 6) * (min(axes, 6) + 1) // 2, 1]


class Assignments(NamedTuple):
    """Each event's kind or -1, its score, and its distance from the nearest example of any kind."""

    kinds: Ints
    scores: Floats
    distances: Floats


@dataclass(frozen=True, eq=False)
class KindExamples:
    """An event joins the kind of its nearest example, if it is within that kind's reach.

    `points` are `features` times `weights`. Events that occurred once are examples of kind -1, so
    that their like does not join a kind.
    """

    usual_length: float
    floor: float
    weights: Floats32
    points: Floats32
    kinds: Ints
    reaches: Floats

    @classmethod
    def of(cls, events: Descriptions, kinds: Ints, usual_length: float) -> "KindExamples":
        """A feature counts by how much more it varies between kinds than within them."""
        floor = 0.1 * float(events.deviations.mean()) + 1e-9
        members = (kinds == np.arange(kinds.max() + 1)[:, None]).astype(np.float32)
        blocks, weights = features(events, floor), []
        for block in blocks:
            means = members @ block / members.sum(axis=1, keepdims=True)
            within = ((block - means[kinds])[kinds >= 0] ** 2).sum(axis=0)
            within /= members.sum() - len(members)
            within += within.mean() + np.float32(1e-3 * floor**2)
            telling = 1 / (1 + within / (block.var(axis=0) + np.float32(1e-12)))
            weights.append(telling / np.sqrt(within * np.sqrt(len(within))))
        joined = np.concatenate(weights).astype(np.float32)
        unreaching = cls(
            usual_length, floor, joined, np.hstack(blocks) * joined, kinds, np.empty(0)
        )
        return unreaching.with_reaches()

    def with_reaches(self) -> "KindExamples":
        """The reach of each kind, from how its examples lie."""
        points, kinds = self.points, self.kinds
        points = points.astype(float).round(_DIGITS + 1).astype(np.float32)
        distances = np.sqrt(squared_distances(points.astype(float), points.astype(float)))
        np.fill_diagonal(distances, np.inf)
        is_fellow = kinds[:, None] == kinds
        fellows = np.where(is_fellow, distances, np.inf).min(axis=1)
        strangers = np.where(is_fellow, np.inf, distances).min(axis=1)
        usual, reaches = np.median(fellows[kinds >= 0]) + 10.0**-_DIGITS, []
        for kind in range(kinds.max() + 1):
            near = max(np.quantile(fellows[kinds == kind], 0.95), usual)
            apart = _TOWARDS_OTHERS * np.median(strangers[kinds == kind])
            reaches.append(np.clip(apart, _REACH * near, _MOST_REACH * near))
        return replace(self, points=points, reaches=np.array(reaches))

    def renumbered(self, numbers: Ints) -> "KindExamples":
        kinds = np.append(numbers, -1)[self.kinds]
        return replace(self, kinds=kinds, reaches=self.reaches[np.argsort(numbers)])

    def labelled(self, series: Series, spans: Ints, effort: Effort) -> Assignments:
        """The score is 1 at the middle of the kind, and a half at the kind's reach from there."""
        examples = self.points.astype(float)
        members = self.kinds == np.arange(len(self.reaches))[:, None]
        middles = members @ examples / members.sum(axis=1, keepdims=True)

        def work(own: Ints, _effort: Effort) -> Assignments:
            events = Descriptions.of(series, own, self.usual_length)
            points = (np.hstack(features(events, self.floor)) * self.weights).astype(float)
            squares = squared_distances(points, examples)
            kinds = self.kinds[squares.argmin(axis=1)]
            nearest = np.sqrt(squares[:, self.kinds >= 0].min(axis=1))
            scores = 1 / (1 + squared_norms(points - middles[kinds]) / self.reaches[kinds] ** 2)
            return Assignments(np.where(nearest <= self.reaches[kinds], kinds, -1), scores, nearest)

        batches = [spans[first : first + _AT_ONCE] for first in range(0, len(spans), _AT_ONCE)]
        none = Assignments(np.empty(0, np.int64), np.empty(0), np.empty(0))
        found = (cluster() or in_parallel)(work, batches, effort)
        return Assignments(*map(np.concatenate, zip(none, *found, strict=True)))

    @classmethod
    def from_plain(cls, stored: Any, axes: int) -> "KindExamples":
        size = sum(block_sizes(axes))
        reaches = floats(stored, "reaches", None, low=1e-9)
        kinds = ints(stored, "kinds", None, low=-1, high=len(reaches) - 1)
        if not len(reaches) or not np.isin(np.arange(len(reaches)), kinds).all():
            raise ValueError("a kind has no example")
        return cls(
            float(floats(stored, "usual_length", low=1, high=1e12)),
            float(floats(stored, "floor", low=1e-12)),
            floats(stored, "weights", size, low=0).astype(np.float32),
            floats(stored, "points", len(kinds), size).astype(np.float32),
            kinds,
            reaches,
        )
