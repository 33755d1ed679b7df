"""Lists of occurrences, and how several that stand for one event become one."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.shapes import at_speeds, similarity

_SMALLEST_SHARE = 0.2  # of a motif's typical size: smaller occurrences are stray counts
_FEWEST_OBSERVATIONS = 2.5
_SAME_EVENT = 0.35  # the similarity at which two occurrences are one event, between their starts
_CROWDED = 0.25  # the autocorrelation of a motif's starts, beyond that at long distances
_LAGS_PER_SPREAD = 4  # a spread is at most a quarter of the length


class Occurrences(NamedTuple):
    """`start` is the step of lag 0; it is negative if the document begins in mid-occurrence."""

    document: Ints
    motif: Ints
    start: Ints
    speed: Ints  # index into `Motifs.speeds`
    size: Floats

    def take(self, index: np.ndarray) -> "Occurrences":
        return Occurrences(*(column[index] for column in list(self)))

    def placed_at(self, origins: Ints) -> "Occurrences":
        """With starts on an axis where the documents begin at these steps."""
        return self._replace(start=self.start + origins[self.document])

    def in_order(self) -> "Occurrences":
        return self.take(np.lexsort((self.motif, self.start, self.document)))


def typical_sizes(motif: Ints, size: Floats | Ints, motifs: int) -> Floats:
    """The size of the occurrence that an average observation of each motif is in."""
    total = np.bincount(motif, size, motifs)
    return np.asarray(np.bincount(motif, size**2, motifs) / np.maximum(total, 1e-9))


def least_sizes(typical: Floats) -> Floats:
    return np.maximum(_SMALLEST_SHARE * typical, _FEWEST_OBSERVATIONS)


def without_small(found: Occurrences, typical: Floats) -> Occurrences:
    return found.take(found.size >= least_sizes(typical)[found.motif])


def spreads(found: Occurrences, motifs: int, length: int) -> Ints:
    """For each motif, the distance up to which its starts crowd together far beyond chance.

    The sampler explains one event that is blurred in time as a few occurrences in a row.
    """
    most = max(length // _LAGS_PER_SPREAD, 1)
    earlier, later = _neighbours(found, most + length + 1)
    cosines = np.zeros((motifs, most + length + 1))
    distance, motif = found.start[later] - found.start[earlier], found.motif[earlier]
    np.add.at(cosines, (motif, distance), np.sqrt(found.size[earlier] * found.size[later]))
    cosines /= np.maximum(np.bincount(found.motif, found.size, motifs), 1)[:, None]
    excess = cosines[:, 1 : most + 1] - cosines[:, most + 1 :].mean(axis=1, keepdims=True)
    return np.asarray(np.cumprod(excess > _CROWDED, axis=1).sum(axis=1))


def one_per_event(found: Occurrences, tables: Floats, speeds: Floats, spread: Ints) -> Occurrences:
    """Add each occurrence to a larger one of its motif that is similar, or within `spread`."""
    by_motif = at_speeds(tables, speeds)
    reach = by_motif.shape[3]
    is_same = np.zeros((len(tables), len(speeds), len(speeds), reach), np.bool_)
    for k, own in enumerate(by_motif):
        is_same[k] = similarity(own, own)[:, :, reach - 1 :] >= _SAME_EVENT
        is_same[k, :, :, : spread[k] + 1] |= spread[k] > 0
    earlier, later = _neighbours(found, reach)
    a, b, size = found.take(earlier), found.take(later), found.size.copy()
    pairs = np.where(a.size >= b.size, [earlier, later], [later, earlier]).T
    pairs = pairs[is_same[a.motif, a.speed, b.speed, b.start - a.start]]
    for larger, smaller in pairs[np.argsort(-size[pairs[:, 0]], kind="stable")].tolist():
        if size[larger] > 0:
            size[larger], size[smaller] = size[larger] + size[smaller], 0
    return found._replace(size=size).take(size > 0).in_order()


def _neighbours(found: Occurrences, reach: int) -> tuple[Ints, Ints]:
    """The pairs, earlier first, of one motif and document that start less than `reach` apart."""
    order = np.lexsort((found.start, found.motif, found.document))
    kind = (found.document * (found.motif.max(initial=0) + 1) + found.motif)[order]
    gaps = np.where(np.diff(kind), reach, np.diff(found.start[order]))
    place = np.append(0, np.cumsum(gaps))[: len(order)]
    earlier, later = ranges(np.arange(len(order)) + 1, np.searchsorted(place, place + reach))
    return order[earlier], order[later]


def ranges(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """All (i, j) with low[i] <= j < high[i]."""
    sizes = np.maximum(high - low, 0)
    i = np.repeat(np.arange(len(low)), sizes)
    return i, np.arange(len(i)) + (low - np.cumsum(sizes) + sizes)[i]
