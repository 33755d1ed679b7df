"""Ways to divide a study into states, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.signal.texture_blocks import Blocks
from cedtool.states.axes import slow_axes, windows_of
from cedtool.states.clusters import (
    Clusters,
    Separation,
    crossed,
    ladder,
    separation,
    with_exactly,
)
from cedtool.states.tuning import WINDOW, Tuning

_RIVALS = 12


@dataclass(frozen=True, eq=False)
class View:
    """A study in blocks of an eighth of `window` frames, on the slow axes of their textures."""

    window: int
    blocks: Blocks  # whose features are the points
    recordings: Ints  # of each block
    axes: Floats  # features x axes
    points: Floats
    windows: Floats
    of_levels: Floats  # the part of the points that the levels give
    level_variance: float  # between windows

    @classmethod
    def of(
        cls, window: int, blocks: Blocks, sources: Ints, memory: Floats, tuning: Tuning
    ) -> "View":
        """`sources` are the stretches' recordings, and `memory` is the `level_memory` in frames."""
        recordings, levels = sources[blocks.spans[:, 0]], blocks.features[:, : len(memory)]
        axes = slow_axes(blocks, recordings, memory / window, tuning)
        points = blocks.features @ axes.astype(np.float32)
        return cls(
            window,
            Blocks(points, blocks.spans, blocks.firsts),
            recordings,
            axes,
            points.astype(np.float64),
            windows_of(blocks, points).astype(np.float64),
            levels @ axes[: len(memory)],
            float(windows_of(blocks, levels).var(axis=0).mean()),
        )


@dataclass(frozen=True, eq=False)
class Division:
    view: View
    clusters: Clusters
    separation: Separation

    def merit(self, tuning: Tuning) -> float:
        """Among the divisions of one view.

        One odd stretch against the rest has a good silhouette, which is why variety counts. It
        counts less the more often the kinds return.
        """
        kinds = self.clusters.kinds
        shares = np.bincount(kinds) / len(kinds)
        visits = np.bincount(kinds[np.diff(kinds, prepend=-1) != 0])
        silhouette, variety = self.separation
        power = 1 / (1 + np.log1p((visits.sum() - 1) / len(visits) / 8))
        return float(
            silhouette * variety**power
            - tuning.entropy_bonus * shares @ np.log(shares)
            + tuning.return_bonus * shares[visits > 1].sum()
        )

    def merit_of_view(self, tuning: Tuning) -> float:
        """The separation, over the share of time that is at least half a window from a change.

        The fewer the windows, the more of it may be luck.
        """
        changes = np.count_nonzero(np.diff(self.clusters.kinds))
        windows = len(self.clusters.kinds) / WINDOW
        clear = np.prod(self.separation) * (1 - (changes + 1) / windows)
        return float(clear - tuning.luck / np.sqrt(windows))


def divisions_of(view: View, kinds: int | None, tuning: Tuning) -> list[Division]:
    """Into each number of states from two, or into `kinds`. None if all blocks are alike."""
    points, windows, room = view.points, view.windows, len(view.points) // WINDOW
    tried = (
        [with_exactly(min(kinds, room), points, windows, tuning)]
        if kinds
        else ladder(points, windows, min(tuning.most_kinds, room), tuning)
    )
    return [
        Division(view, one, separation(points, windows, one.kinds, view.recordings))
        for one in tried
        if one.kinds.any()
    ]


def agreement(one: Ints, other: Ints) -> float:
    """The normalised mutual information of two labellings."""
    shares = crossed(one, other) / len(one)
    joint, *apart = (
        -(own[own > 0] @ np.log(own[own > 0])) for own in (shares, shares.sum(0), shares.sum(1))
    )
    return float(2 - 2 * joint / sum(apart)) if joint > 0 else 1.0


def ranked(
    divisions: Sequence[Sequence[Division]], kinds: int | None, tuning: Tuning
) -> list[Division]:
    best = [max(own, key=lambda one: one.merit(tuning)) for own in divisions if own]
    return sorted(
        best, key=lambda one: (len(one.clusters.centres) != kinds, -one.merit_of_view(tuning))
    )
