"""Events into kinds: an average-linkage tree, cut where its branches stop being close."""

import numpy as np

from cedtool.core.arrays import Floats, Ints

_GAP = 0.36  # a branch may be looser the farther it is from the rest
_ROOT_GAP = 1.3
_FEW_EVENTS, _RANK_GROWTH = 32, 0.75


def average_linkage(distances: Floats) -> tuple[Ints, Floats]:
    """The two branches and the height of each merge. Merge k makes branch `len(distances) + k`.

    Follows chains of nearest neighbours, so the merges come children first but not by height.
    """
    count = len(distances)
    apart = (distances + distances.T) / 2
    np.fill_diagonal(apart, np.inf)
    branch, sizes = list(range(count)), [1] * count
    merges: list[tuple[int, int]] = []
    heights, chain = [], [0]
    while len(merges) < count - 1:
        last = chain[-1]
        nearest = int(apart[last].argmin())
        if len(chain) < 2 or apart[last, nearest] < apart[last, chain[-2]]:
            chain.append(nearest)
            continue
        gone, kept = chain.pop(), chain.pop()
        merges.append((branch[kept], branch[gone]))
        heights.append(apart[kept, gone])
        size = sizes[kept] + sizes[gone]
        apart[kept] = apart[:, kept] = (
            sizes[kept] * apart[kept] + sizes[gone] * apart[gone]
        ) / size
        apart[gone] = apart[:, gone] = np.inf
        branch[kept], sizes[kept] = count + len(merges) - 1, size
        chain = chain or [kept]
    return np.array(merges, np.int64).reshape(-1, 2), np.array(heights)


def nearest_distances(distances: Floats) -> Floats:
    """Each event's distance to the nearest other one."""
    return np.asarray(np.where(np.eye(len(distances), dtype=bool), np.inf, distances).min(axis=1))


def neighbour_distance(distances: Floats) -> float:
    """How far the closer third of the events are from a near neighbour.

    Among many events the very nearest says how dense a kind is, not how wide, so the rank grows.
    """
    rank = max(len(distances) / _FEW_EVENTS, 1) ** _RANK_GROWTH
    return float(np.quantile(np.quantile(distances, rank / (len(distances) - 1), axis=1), 1 / 3))


class Tree:
    """The tree of two or more events."""

    def __init__(self, distances: Floats, growth: float) -> None:
        self._count = len(distances)
        self._merges, heights = average_linkage(distances)
        heights = heights + 1e-3
        sizes, above = np.ones(2 * self._count - 1), np.full(2 * self._count - 1, np.nan)
        for k, (a, b) in enumerate(self._merges.tolist()):
            sizes[self._count + k] = sizes[a] + sizes[b]
        above[self._merges] = heights[:, None]
        above[-1] = _ROOT_GAP * heights[-1]
        self._smaller, larger = np.sort(sizes[self._merges], axis=1).T
        self.looseness = np.log(heights / (above[self._count :] / heights) ** _GAP / larger**growth)

    def cut(self, log_reach: float) -> Ints:
        """Each event's group, numbered from 0. A group may have one member.

        A merge gains by how far its looseness is below `log_reach`, once for each event of its
        smaller branch. The groups are the branches with the largest sum of gains.
        """
        count, merges = self._count, self._merges.tolist()
        gains = ((log_reach - self.looseness) * self._smaller).tolist()
        whole, best, is_group = [0.0] * count, [0.0] * count, [True] * count
        for (a, b), gain in zip(merges, gains, strict=True):
            whole.append(whole[a] + whole[b] + gain)
            is_group.append(whole[-1] > best[a] + best[b])
            best.append(max(whole[-1], best[a] + best[b]))
        groups = [-1] * len(whole)
        for branch in reversed(range(len(whole))):
            if groups[branch] < 0 and is_group[branch]:
                groups[branch] = branch
            if branch >= count:
                a, b = merges[branch - count]
                groups[a] = groups[b] = groups[branch]
        return np.asarray(np.unique(groups[:count], return_inverse=True)[1])
