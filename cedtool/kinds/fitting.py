"""From a study's events to the examples of its kinds: the common ones first, then the rare."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort
from cedtool.kinds.descriptions import Descriptions
from cedtool.kinds.examples import Assignments, KindExamples
from cedtool.kinds.grouping import TUNING, Groups, stabilities
from cedtool.kinds.pair_network import Inputs, p_value
from cedtool.segment.candidates import Candidates
from cedtool.segment.series import Series
from cedtool.signal.clustering import evenly, fit_centres, linked
from cedtool.signal.phases import squared_distances


class KindsFit(NamedTuple):
    """The `labels` are of all events. There are no examples where noise would give such kinds."""

    p_value: float
    examples: KindExamples | None = None
    labels: Assignments | None = None
    stability: Floats | None = None


@dataclass(frozen=True, eq=False)
class CutEvents:
    series: Series
    cut: Candidates
    usual_length: float
    effort: Effort

    def fit(self, count: int | None) -> KindsFit:
        """With `count` kinds, or as many as the events say."""
        if len(self.cut) < 2:
            return KindsFit(1.0)
        rows, inputs, groups = self.sampled()
        chance, kinds = p_value(groups.evidence), groups.kinds
        if chance > TUNING.level or kinds.max() < 0:
            return KindsFit(chance)
        if count:
            own = np.flatnonzero(kinds >= 0)
            odds = np.log(groups.same[own][:, own] + 1e-9)
            kinds[own] = linked(odds, kinds[own], -np.inf, count)
        stability = stabilities(inputs, kinds)
        examples, labels = self._labelled(rows, kinds)
        for _ in range(TUNING.rare_rounds * (len(rows) < len(self.cut))):
            if len(stability) >= (count or np.inf):
                break
            more, their_kinds, holds = self._rare(rows[kinds >= 0], labels)
            if not len(more):
                break
            kept = ~np.isin(rows, more)
            rows, kinds = (
                np.append(rows[kept], more),
                np.append(kinds[kept], their_kinds + len(stability)),
            )
            stability = np.append(stability, holds)[:count]
            kinds[kinds >= len(stability)] = -1
            examples, labels = self._labelled(rows, kinds)
        if len(stability) < (count or 0):
            kinds = _split(examples.points.astype(float), kinds, count or 0)
            some = evenly(len(rows), TUNING.most_grouped)
            stability = stabilities(self._inputs(rows[some]), kinds[some], kinds.max() + 1)
            examples, labels = self._labelled(rows, kinds)
        return KindsFit(chance, examples, labels, stability)

    def sampled(self) -> tuple[Ints, Inputs, Groups]:
        """The rows of events from all over the study, how they compare, and their groups."""
        rows = evenly(len(self.cut), TUNING.most_grouped)
        inputs = self._inputs(rows)
        return rows, inputs, Groups.of(inputs)

    def _described(self, rows: Ints) -> Descriptions:
        return Descriptions.of(self.series, self.cut.frames[rows], self.usual_length)

    def _inputs(self, rows: Ints) -> Inputs:
        return Inputs.of(self.cut[rows], self._described(rows))

    def _labelled(self, rows: Ints, kinds: Ints) -> tuple[KindExamples, Assignments]:
        examples = KindExamples.of(self._described(rows), kinds, self.usual_length)
        return examples, examples.labelled(self.series, self.cut.frames, self.effort)

    def _rare(self, known: Ints, labels: Assignments) -> tuple[Ints, Ints, Floats]:
        """The rows, kinds and stability of new kinds among the events least like any so far.

        They are compared beside `known` events, and a group with one of those is no new kind.
        """
        known = known[evenly(len(known), TUNING.most_grouped // 2)]
        left = np.flatnonzero(labels.kinds < 0)
        strangeness = (labels.distances * self.cut.chances)[left]
        left = left[np.argsort(-strangeness, kind="stable")[: TUNING.most_grouped // 2]]
        rows = np.union1d(known, left)
        if len(left) < TUNING.fewest_rare:
            return rows[:0], rows[:0], np.empty(0)
        inputs = self._inputs(rows)
        kinds = Groups.of(inputs).kinds
        is_small = np.bincount(kinds + 1)[kinds + 1] < TUNING.fewest_rare
        is_new = (kinds >= 0) & ~is_small & ~np.isin(kinds, kinds[np.isin(rows, known)])
        new, numbers = np.unique(kinds[is_new], return_inverse=True)
        return rows[is_new], numbers, stabilities(inputs, kinds)[new] if len(new) else np.empty(0)


def _split(points: Floats, kinds: Ints, count: int) -> Ints:
    """Halves the kind that gains most by it, until there are `count`."""
    kinds = kinds.copy()
    for new in range(kinds.max() + 1, count):
        best, moved = 0.0, None
        for own in (np.flatnonzero(kinds == kind) for kind in range(new)):
            centres = fit_centres(points[own], 2, np.random.default_rng(0))
            order = np.argsort(np.diff(squared_distances(points[own], centres[[0, -1]]))[:, 0])
            size = int(squared_distances(points[own], centres).argmin(axis=1).sum())
            size = min(max(size, 2), len(own) - 2)
            gain = (
                size * (len(own) - size) / len(own) * float(((centres[0] - centres[-1]) ** 2).sum())
            )
            if size >= 2 and gain > best:
                best, moved = gain, own[order[:size]]
        if moved is None:
            break
        kinds[moved] = new
    return kinds
