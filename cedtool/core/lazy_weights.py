"""Word weights that are made when they are asked for, as all of them may not fit in memory."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar, cast

import numpy as np

from cedtool.core.arrays import Bools, Floats, Ints

FRAMES_PER_PIECE = 4096

Value = TypeVar("Value")


class Memoised(Generic[Value]):
    """`functools.lru_cache` for a function that may be sent to a worker, where it starts empty."""

    def __init__(self, function: Callable[..., Value], size: int | None) -> None:
        self._cached, self._made_from = functools.lru_cache(size)(function), (function, size)

    def __call__(self, *arguments: int) -> Value:
        return self._cached(*arguments)

    def clear(self) -> None:
        self._cached.cache_clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memoised, self._made_from


class LazyWeights:
    """Stands in for an array of frames x bins, of which a search may hold `frames_at_once`.

    `make` gives the rows of a slice. It is asked for the same slices whichever rows are wanted, so
    that a row has the same bits every time. Only the functions below read all rows with care.
    """

    def __init__(
        self, make: Callable[[slice], Floats], missing: Bools, bins: int, frames_at_once: int
    ) -> None:
        self.shape, self.missing, self.frames_at_once = (
            (len(missing), bins),
            missing,
            frames_at_once,
        )
        self.piece = Memoised(
            lambda first: make(slice(first, min(first + FRAMES_PER_PIECE, len(missing)))), 2
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, frames: slice | Ints) -> Floats:
        """The rows of a slice; for a list of frames, other weights that are made on demand."""
        if not isinstance(frames, slice):
            own = self.missing[frames], self.shape[1], self.frames_at_once
            return as_array(LazyWeights(lambda part: self._rows(frames[part]), *own))
        return self._rows(np.arange(*frames.indices(len(self))))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self[:]

    def _rows(self, frames: Ints) -> Floats:
        rows, places = np.empty((len(frames), self.shape[1])), frames % FRAMES_PER_PIECE
        firsts = frames - places
        edges = np.flatnonzero(np.diff(firsts, prepend=-1, append=-1)).tolist()
        for run in map(slice, edges, edges[1:]):
            rows[run] = self.piece(int(firsts[run.start]))[places[run]]
        return rows

    @functools.cached_property
    def totals(self) -> Floats:
        """Of each word over the frames that are not missing."""
        counts = np.zeros(self.shape[1])
        for first, piece in pieces(self):  # row by row, as numpy sums a whole array
            own = slice(first, first + len(piece))
            counts = np.vstack([counts, piece[~self.missing[own]]]).sum(axis=0)
        return counts


def as_array(weights: LazyWeights) -> Floats:
    """Code that takes these for an array gets right answers, but uses more memory."""
    return cast("Floats", weights)


def made(make: Callable[[slice], Floats], missing: Bools, frames_at_once: int | None) -> Floats:
    """The rows that `make` gives: now, or with `frames_at_once` as they are asked for."""
    bins = make(slice(0, 1)).shape[1]
    if frames_at_once:
        return as_array(LazyWeights(make, missing, bins, frames_at_once))
    weights = np.empty((len(missing), bins))
    for first in range(0, len(missing), FRAMES_PER_PIECE):
        own = slice(first, min(first + FRAMES_PER_PIECE, len(missing)))
        weights[own] = make(own)
    return weights


def limited(weights: Floats, frames_at_once: int | None) -> Floats:
    """Weights that are in memory already, but whose search must keep to `frames_at_once`."""
    if frames_at_once is None or limit_of(weights):
        return weights
    return made(weights.__getitem__, missing_frames(weights), frames_at_once)


def limit_of(weights: Floats | LazyWeights) -> int | None:
    return weights.frames_at_once if isinstance(weights, LazyWeights) else None


def pieces(weights: Floats | LazyWeights) -> Iterator[tuple[int, Floats]]:
    """All rows in order, as arrays, each with the number of its first frame."""
    if not isinstance(weights, LazyWeights):
        yield 0, weights
        return
    for first in range(0, len(weights), FRAMES_PER_PIECE):
        yield first, weights.piece(first)


def missing_frames(weights: Floats | LazyWeights) -> Bools:
    if isinstance(weights, LazyWeights):
        return weights.missing.copy()
    return np.asarray(np.isnan(weights @ np.ones(weights.shape[1])))


def word_counts(weights: Floats | LazyWeights) -> Floats:
    """The total of each word over the frames that are not missing."""
    if isinstance(weights, LazyWeights):
        return weights.totals
    total = weights.sum(axis=0)
    if np.isnan(total).any():
        total = weights.sum(axis=0, where=~missing_frames(weights)[:, None])
    return np.asarray(total)
