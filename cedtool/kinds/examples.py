"""Labelling any event by the nearest of the examples that were grouped."""

from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.kinds.descriptions import Descriptions
from cedtool.signal.phases import squared_distances, squared_norms

_REACH = 1.5  # times the distance from a kind's members to their nearest fellows
_TOWARDS_OTHERS, _MOST_REACH = 0.6, 4.0  # a kind far from all others reaches farther, up to this
_DIGITS = 2  # that an example keeps: the spread within kinds is 1 in each feature


def features(events: Descriptions, floor: float) -> list[Floats32]:
    """Blocks of features that do not depend on the other events. Less than `floor` is no movement."""
    deviations, least = events.deviations, np.float32(floor)
    roots = np.sqrt(deviations[:, :6] + least)
    covariances = events.covariances[:, :6, :6] / roots[:, None] / roots[:, :, None]
    rows, columns = np.triu_indices(roots.shape[1])
    blocks = [
        events.coarse_paths,
        events.paths.mean(axis=1),
        np.log(deviations + least),
        np.log(events.changes + least),
        covariances[:, rows, columns],
        np.log(events.lengths, dtype=np.float32),
    ]
    return [block.reshape(len(events), -1) for block in blocks]


@dataclass(frozen=True, eq=False)
class Examples:
    """An event joins the kind of its nearest example, if it is within that kind's reach.

    `points` are `features` times `weights`. Events that occurred once are examples of kind -1, so
    that their like does not join a kind.
    """

    floor: float
    weights: Floats32
    points: Floats32
    kinds: Ints
    reaches: Floats

    @classmethod
    def of(cls, events: Descriptions, kinds: Ints) -> "Examples":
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
        return cls.reaching(floor, joined, np.hstack(blocks) * joined, kinds)

    @classmethod
    def reaching(cls, floor: float, weights: Floats32, points: Floats32, kinds: Ints) -> "Examples":
        """With the reach of each kind taken from how its examples lie."""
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
        return cls(floor, weights, points, kinds, np.array(reaches))

    def labelled(self, events: Descriptions) -> tuple[Ints, Floats, Floats]:
        """Each event's kind or -1, its score, and its distance from the nearest example.

        The score is 1 at the middle of the kind, and a half at the kind's reach from there.
        """
        points = (np.hstack(features(events, self.floor)) * self.weights).astype(float)
        squares = squared_distances(points, self.points.astype(float))
        kinds, nearest = self.kinds[squares.argmin(axis=1)], np.sqrt(squares.min(axis=1))
        members = self.kinds == np.arange(len(self.reaches))[:, None]
        middles = members @ self.points.astype(float) / members.sum(axis=1, keepdims=True)
        scores = 1 / (1 + squared_norms(points - middles[kinds]) / self.reaches[kinds] ** 2)
        return np.where(nearest <= self.reaches[kinds], kinds, -1), scores, nearest
