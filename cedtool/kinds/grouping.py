"""From the chances that pairs of events are of one kind, to the kinds."""

from dataclasses import dataclass

import numpy as np

from cedtool.core.arrays import Floats, Floats32, Ints
from cedtool.kinds.pair_network import Inputs, pair_chances
from cedtool.signal.clustering import linked


@dataclass(frozen=True)
class GroupingTuning:
    """Set by trial on the sets of docs/performance.md."""

    most_grouped: int = 160  # events that are compared with each other
    same: float = 0.25  # the mean chance at which two groups are one kind
    alone: float = 0.18  # and at which a single event joins
    recurs: float = 0.1  # the least mean chance of a kind's members
    level: float = 0.05  # of the test against noise
    most_tried: int = 48  # events of each level, to choose the level
    rival: float = 0.05  # of the chosen level's odds, for another to be named
    rare_rounds: int = 4
    fewest_rare: int = 3  # among thousands of events, two odd ones are often alike


TUNING = GroupingTuning()


@dataclass(frozen=True, eq=False)
class Groups:
    """`kinds` has -1 for an event of no kind. `evidence` is of the kind least like noise."""

    kinds: Ints
    evidence: float
    same: Floats32

    @classmethod
    def of(cls, inputs: Inputs) -> "Groups":
        if len(inputs.events) < 2:
            return cls(np.full(len(inputs.events), -1), 0.0, np.ones((1, 1), np.float32))
        same, recurs = pair_chances(inputs)
        groups = linked(same, np.arange(len(same)), TUNING.same)
        sizes = np.bincount(groups)
        singles = sizes[groups] == 1
        eased = same + np.float32(TUNING.same - TUNING.alone) * (singles[:, None] | singles)
        groups = linked(eased, groups, TUNING.same)
        sizes = np.bincount(groups)
        means = np.bincount(groups, recurs) / sizes * (sizes > 1)
        is_kind = means > TUNING.recurs
        kinds = np.where(is_kind, is_kind.cumsum() - 1, -1)[groups]
        return cls(kinds, float(means.max()), same)


def stabilities(inputs: Inputs, kinds: Ints, count: int = 0) -> Floats:
    """For each kind, its F1 with the best group that each half of the events gives alone.

    A half has every other member of each kind, so that a kind which comes in one block is in both.
    """
    order, scores = np.argsort(kinds, kind="stable"), np.zeros(count or kinds.max() + 1)
    for half in (np.sort(order[::2]), np.sort(order[1::2])):
        found = Groups.of(inputs.among(half)).kinds
        counts = np.zeros((len(scores) + 1, len(half) + 1))
        np.add.at(counts, (kinds[half], found), 1)
        sizes = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0)
        scores += (counts / sizes.clip(1))[:-1, :-1].max(axis=1)
    return scores
