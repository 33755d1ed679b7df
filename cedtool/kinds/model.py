"""What a study's kinds are, in a form that finds them in other recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.kinds.finder import Finder, Found
from cedtool.kinds.readings import REGIMES
from cedtool.kinds.study import Track, check_columns
from cedtool.signal.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Events by recording and start. Frames are half-open, and kinds count from 0.

    `scores` are the likeness to the kind's examples: 1 is the same, 0 is unrelated.
    """

    recordings: Ints
    starts: Ints
    ends: Ints
    kinds: Ints
    scores: Floats

    @classmethod
    def none(cls) -> "Occurrences":
        rows = np.empty(0, np.int64)
        return cls(rows, rows, rows, rows, np.empty(0))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Bools | Ints) -> "Occurrences":
        return Occurrences(*(column[rows] for column in vars(self).values()))

    @property
    def typical(self) -> Bools:
        """Marks the occurrence of each kind with the highest score, and of equals the first."""
        order = np.lexsort((-self.scores, self.kinds))
        marked = np.zeros(len(self), bool)
        marked[order[np.unique(self.kinds[order], return_index=True)[1]]] = True
        return np.asarray(marked & (self.kinds >= 0))


@dataclass(frozen=True, eq=False)
class Model:
    """`kinds` gives the kind of each of the finder's groups, or -1.

    Regimes of one kind that adjoin are one occurrence, up to `longest` frames (0: any length).
    """

    scaling: Scaling
    finder: Finder
    kinds: Ints
    longest: int

    def decode(self, tables: Sequence[Floats]) -> Occurrences:
        """The occurrences in recordings of the fitted columns and rate, with NaN where missing."""
        check_columns(tables, self.scaling.width)
        with threadpool_limits(1):  # the same digits on any number of cores
            events = self.events([Track.of(self.scaling.apply(table)) for table in tables])
        return events[events.kinds >= 0]

    def events(self, tracks: Sequence[Track]) -> Occurrences:
        """Also those of no kind, which get -1."""
        parts = [tuple(vars(Occurrences.none()).values())]
        for number, track in enumerate(tracks):
            spans, groups, scores = self.finder.find(track.series)
            found = Found(track.to_recording(spans), groups, scores)
            spans, groups, scores = self._joined(found)
            kinds = np.append(self.kinds, -1)[groups]
            parts.append((np.full(len(spans), number), *spans.T, kinds, scores))
        return Occurrences(*map(np.concatenate, zip(*parts, strict=True)))

    def _joined(self, found: Found) -> Found:
        spans, groups, scores = found
        if self.finder.cutter.reading != REGIMES.name or not len(spans):
            return found
        firsts = [0]
        for k in range(1, len(spans)):
            continues = groups[k] == groups[k - 1] >= 0 and spans[k, 0] == spans[k - 1, 1]
            if not continues or 0 < self.longest < spans[k, 1] - spans[firsts[-1], 0]:
                firsts.append(k)
        lengths = spans[:, 1] - spans[:, 0]
        totals = np.add.reduceat(lengths, firsts)
        whole = np.column_stack([spans[firsts, 0], spans[firsts, 0] + totals])
        return Found(whole, groups[firsts], np.add.reduceat(scores * lengths, firsts) / totals)
