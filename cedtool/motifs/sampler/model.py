"""Fitted motifs, and lists of their occurrences."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.sampler.shapes import at_speeds, likeness, normalised

_SMALLEST = 0.2  # of a motif's typical size: smaller occurrences are stray counts
_FEWEST = 2.5  # observations, likewise
_CONFUSABLE = 0.35  # two occurrences that overlap this much are one, between two starts
_CROWDED = 0.25  # the cosine of a train of starts with itself a few steps on, beyond chance
_LAGS_PER_SPREAD = 4  # at least
_CLEAR_DEVIATIONS = 2.0
_EDGE = 0.01  # of a motif's mass: an end with no more is empty
_FAINT = 0.1  # of a typical lag's mass
_MOST_STRAY = 0.05  # of a motif's mass, at either end


@dataclass(frozen=True, eq=False)
class Motifs:
    """`tables` is motifs x words x lags, and each motif's sums to 1."""

    tables: Floats
    share: Floats  # of all observations
    size: Floats  # typical observations in an occurrence
    rate: Floats  # occurrences per step
    spread: Ints  # starts at most this many steps apart are one event
    background: Floats  # observations per step, by word
    speeds: Floats

    @property
    def extents(self) -> Ints:
        """Each motif's first lag, and the one after its last, without faint edges."""
        mass = self.tables.sum(axis=1)
        return np.stack([_faint_lags(mass), mass.shape[1] - _faint_lags(mass[:, ::-1])], axis=1)


class Occurrences(NamedTuple):
    """`start` is the step of lag 0; it is negative if the document begins in mid-occurrence."""

    document: Ints
    motif: Ints
    start: Ints
    speed: Ints  # index into `Motifs.speeds`
    size: Floats

    def take(self, index: np.ndarray | slice) -> "Occurrences":
        document, motif, start, speed, size = self
        return Occurrences(document[index], motif[index], start[index], speed[index], size[index])


def _faint_lags(mass: Floats) -> Ints:
    """How many first lags of each motif hold next to nothing, or a few stray counts far apart."""
    before = np.cumsum(mass, axis=1) - mass
    typical = (mass**2).sum(axis=1, keepdims=True)
    gain = _FAINT * typical * np.arange(mass.shape[1]) - before
    best = np.where(before <= _MOST_STRAY, gain, -1).argmax(axis=1)
    return np.asarray(np.maximum(best, _empty_lags(mass)))


def _empty_lags(mass: Floats) -> Ints:
    return np.asarray((np.cumsum(mass, axis=1) <= _EDGE).sum(axis=1))


def from_lag_0(tables: Floats) -> tuple[Floats, Ints]:
    """The motifs without their nearly empty first lags, and how many each had."""
    late, moved = _empty_lags(tables.sum(axis=1)), np.zeros_like(tables)
    for k, lags in enumerate(late):
        moved[k, :, : tables.shape[2] - lags] = tables[k, :, lags:]
    return normalised(moved), late


def above_noise(tables: Floats, background: Floats, uses: Ints) -> Floats:
    """Counts without the cells that chance could fill; `background` is by word, per step."""
    noise = np.sqrt(background[:, None] * uses[:, None, None])
    return np.asarray(tables * (tables > _CLEAR_DEVIATIONS * noise))


def typical_sizes(motif: Ints, size: Floats | Ints, motifs: int) -> Floats:
    """The size of the occurrence that an average observation of each motif is in."""
    total = np.bincount(motif, size, motifs)
    return np.asarray(np.bincount(motif, size**2, motifs) / np.maximum(total, 1e-9))


def sizeable(found: Occurrences, typical: Floats) -> Occurrences:
    return found.take(found.size >= np.maximum(_SMALLEST * typical[found.motif], _FEWEST))


def spreads(found: Occurrences, motifs: int, length: int) -> Ints:
    """For each motif, the distance up to which its starts crowd together far beyond chance.

    One event that is blurred in time is explained as a few occurrences in a row.
    """
    most = max(length // _LAGS_PER_SPREAD, 1)
    earlier, later = _neighbours(found, most + length + 1)
    cosines = np.zeros((motifs, most + length + 1))
    distance, motif = found.start[later] - found.start[earlier], found.motif[earlier]
    np.add.at(cosines, (motif, distance), np.sqrt(found.size[earlier] * found.size[later]))
    cosines /= np.maximum(np.bincount(found.motif, found.size, motifs), 1)[:, None]
    excess = cosines[:, 1 : most + 1] - cosines[:, most + 1 :].mean(axis=1, keepdims=True)
    return np.asarray(np.cumprod(excess > _CROWDED, axis=1).sum(axis=1))


def pooled(found: Occurrences, tables: Floats, speeds: Floats, spread: Ints) -> Occurrences:
    """Add each occurrence to a larger one of its motif, if alike or within the motif's `spread`.

    The result is in order of document, start and motif.
    """
    by_motif = at_speeds(tables, speeds)
    reach = by_motif.shape[3]
    confusable = np.zeros((len(tables), len(speeds), len(speeds), reach), np.bool_)
    for k, own in enumerate(by_motif):
        confusable[k] = likeness(own, own)[:, :, reach - 1 :] >= _CONFUSABLE
        confusable[k, :, :, : spread[k] + 1] |= spread[k] > 0
    earlier, later = _neighbours(found, reach)
    a, b, size = found.take(earlier), found.take(later), found.size.copy()
    pairs = np.where(a.size >= b.size, [earlier, later], [later, earlier]).T
    pairs = pairs[confusable[a.motif, a.speed, b.speed, b.start - a.start]]
    for larger, smaller in pairs[np.argsort(-size[pairs[:, 0]], kind="stable")].tolist():
        if size[larger] > 0:
            size[larger], size[smaller] = size[larger] + size[smaller], 0
    found = found._replace(size=size).take(size > 0)
    return found.take(np.lexsort((found.motif, found.start, found.document)))


def _neighbours(found: Occurrences, reach: int) -> tuple[Ints, Ints]:
    """The pairs, earlier first, of one motif and document that start less than `reach` apart."""
    order = np.lexsort((found.start, found.motif, found.document))
    kind = (found.document * (found.motif.max(initial=0) + 1) + found.motif)[order]
    start = found.start[order]
    gaps = np.where(np.diff(kind), reach, np.diff(start))
    place = np.append(0, np.cumsum(gaps))[: len(order)]
    earlier, later = ranges(np.arange(len(order)) + 1, np.searchsorted(place, place + reach))
    return order[earlier], order[later]


def ranges(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """All (i, j) with low[i] <= j < high[i]."""
    sizes = np.maximum(high - low, 0)
    i = np.repeat(np.arange(len(low)), sizes)
    return i, np.arange(len(i)) + (low - np.cumsum(sizes) + sizes)[i]
