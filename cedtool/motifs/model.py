"""Fitted motifs, and lists of their occurrences."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.shapes import at_speeds, likeness

_SMALLEST = 0.2  # of a motif's typical size: smaller occurrences are stray counts
_FEWEST = 2.5  # observations, likewise
_CONFUSABLE = 0.6  # two occurrences that overlap this much are one, between two starts
_CLEAR_DEVIATIONS = 2.0
_EDGE = 0.01  # of a motif's mass at either end, left out of its extent


@dataclass(frozen=True, eq=False)
class Motifs:
    """`tables` is motifs x words x lags, and each motif's sums to 1."""

    tables: Floats
    share: Floats  # of all observations
    size: Floats  # typical observations in an occurrence
    rate: Floats  # occurrences per step
    background: Floats  # observations per step, by word
    speeds: Floats

    @property
    def extents(self) -> Ints:
        """Each motif's first lag, and the one after its last, without nearly empty edges."""
        passed = np.cumsum(self.tables.sum(axis=1), axis=1)
        return np.stack([(passed <= _EDGE).sum(axis=1), (passed < 1 - _EDGE).sum(axis=1) + 1], 1)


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


def pooled(found: Occurrences, tables: Floats, speeds: Floats) -> Occurrences:
    """Add each occurrence to a larger one of its motif that it cannot be told apart from.

    The result is in order of document, start and motif.
    """
    found = found.take(np.lexsort((found.start, found.motif, found.document)))
    by_motif = at_speeds(tables, speeds)
    reach = by_motif.shape[3]
    confusable = np.array([likeness(own, own) >= _CONFUSABLE for own in by_motif])
    pairs = []
    for apart in range(1, len(found.start)):
        a, b = found.take(np.s_[:-apart]), found.take(np.s_[apart:])
        distance = b.start - a.start
        near = np.flatnonzero(
            (a.document == b.document) & (a.motif == b.motif) & (distance < reach)
        )
        if not len(near):
            break
        near = near[
            confusable[a.motif[near], a.speed[near], b.speed[near], distance[near] + reach - 1]
        ]
        pairs.append(np.stack([near, near + apart], axis=1))
    size = found.size.copy()
    if pairs:
        both = np.concatenate(pairs)
        both = np.where((size[both[:, :1]] >= size[both[:, 1:]]), both, both[:, ::-1])
        for larger, smaller in both[np.argsort(-size[both[:, 0]], kind="stable")].tolist():
            if size[larger] > 0:
                size[larger], size[smaller] = size[larger] + size[smaller], 0
    found = found._replace(size=size).take(size > 0)
    return found.take(np.lexsort((found.motif, found.start, found.document)))
