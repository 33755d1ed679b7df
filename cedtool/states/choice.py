"""Ways to divide a study into states, and the choice among them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.signal.texture_blocks import TextureBlocks
from cedtool.states.axes import slow_axes, windows_of
from cedtool.states.clusters import (
    Clusters,
    Separation,
    crossed,
    ladder,
    separation,
    with_exactly,
)
from cedtool.states.tuning import WINDOW, StateTuning

_RIVALS = 24
_MOMENTS, _FEWEST_MOMENTS = 2048, 100  # at which divisions are compared


@dataclass(frozen=True, eq=False)
class SlowView:
    """A study in blocks of an eighth of `window` frames, on the slow axes of their textures."""

    window: int
    blocks: TextureBlocks  # whose features are the points
    recordings: Ints  # of each block
    axes: Floats  # features x axes
    points: Floats
    windows: Floats
    of_levels: Floats  # the part of the points that the levels give
    level_variance: float  # between windows

    @classmethod
    def of(
        cls, window: int, blocks: TextureBlocks, sources: Ints, memory: Floats, tuning: StateTuning
    ) -> "SlowView":
        """`sources` are the stretches' recordings, and `memory` is the `level_memory` in frames."""
        recordings, levels = sources[blocks.spans[:, 0]], blocks.features[:, : len(memory)]
        axes = slow_axes(blocks, recordings, memory / window, tuning)
        points = blocks.features @ axes.astype(np.float32)
        return cls(
            window,
            TextureBlocks(points, blocks.spans, blocks.firsts),
            recordings,
            axes,
            points.astype(np.float64),
            windows_of(blocks, points).astype(np.float64),
            levels @ axes[: len(memory)],
            float(windows_of(blocks, levels).var(axis=0).mean()),
        )


@dataclass(frozen=True, eq=False)
class StateDivision:
    view: SlowView
    clusters: Clusters
    separation: Separation

    def merit(self, tuning: StateTuning) -> float:
        """The silhouette, over the time that is not near a change, with three bonuses.

        One odd stretch against the rest has a good silhouette, which is why variety counts.
        """
        kinds = self.clusters.kinds
        shares, windows = np.bincount(kinds) / len(kinds), len(kinds) / WINDOW
        visits = np.bincount(kinds[np.diff(kinds, prepend=-1) != 0])
        silhouette, within_recordings = self.separation
        variety = np.sqrt(max(within_recordings, 0) * (1 - shares @ shares))
        return float(
            silhouette * variety * (1 - visits.sum() / windows)
            - tuning.entropy_bonus * shares @ np.log(shares)
            + tuning.return_bonus * shares[visits > 1].sum()
            - tuning.length_bonus * np.log(windows)
        )


def divisions_of(view: SlowView, kinds: int | None, tuning: StateTuning) -> list[StateDivision]:
    """Into each number of states from two, or into `kinds`. None if all blocks are alike."""
    points, windows, room = view.points, view.windows, len(view.points) // WINDOW
    tried = (
        [with_exactly(min(kinds, room), points, windows, tuning)]
        if kinds
        else ladder(points, windows, min(tuning.most_kinds, room), tuning)
    )
    return [
        StateDivision(view, one, separation(points, windows, one.kinds, view.recordings))
        for one in tried
        if one.kinds.any()
    ]


def chosen(divisions: Sequence[StateDivision], tuning: StateTuning) -> StateDivision:
    """The one that agrees most with the best ones, each weighted by its merit.

    Merits often nearly tie, and a harmless change to a study reorders them. It seldom changes what
    most of the best divisions have in common.
    """
    merits = np.array([one.merit(tuning) for one in divisions])
    order = np.argsort(-merits, kind="stable")[:_RIVALS]
    spans = min((divisions[at].view.blocks.spans for at in order), key=len)
    picks = np.arange(_MOMENTS) * len(spans) / _MOMENTS
    stretches, starts, ends = spans[picks.astype(int)].T
    moments = _on_one_clock(stretches, starts + (picks % 1 * (ends - starts)).astype(int))
    labels = [_kinds_at(divisions[at], moments) for at in order]
    agreements = np.eye(len(order))
    for a, b in itertools.combinations(range(len(order)), 2):
        agreements[a, b] = agreements[b, a] = _agreement(labels[a], labels[b])
    weights = np.exp((merits[order] - merits.max()) / tuning.near_tie)
    return divisions[int(order[(agreements @ weights).argmax()])]


def _on_one_clock(stretches: Ints, frames: Ints) -> Ints:
    return (stretches << 40) + frames


def _kinds_at(division: StateDivision, moments: Ints) -> Ints:
    """-1 for a moment that is not in its sample."""
    stretches, starts, ends = division.view.blocks.spans.T
    at = _on_one_clock(stretches, starts).searchsorted(moments, "right") - 1
    is_inside = (at >= 0) & (moments < _on_one_clock(stretches, ends)[at])
    return np.where(is_inside, division.clusters.kinds[at], -1)


def _agreement(one: Ints, other: Ints) -> float:
    """The normalised mutual information of two labellings, where both have a label."""
    both = (one >= 0) & (other >= 0)
    if np.count_nonzero(both) < _FEWEST_MOMENTS:
        return 0.5
    shares = crossed(one[both], other[both]) / np.count_nonzero(both)
    joint, *apart = (
        -(own[own > 0] @ np.log(own[own > 0])) for own in (shares, shares.sum(0), shares.sum(1))
    )
    return float(2 - 2 * joint / sum(apart)) if joint > 0 else 1.0
