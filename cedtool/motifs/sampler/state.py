"""The state of a chain, the counts that follow from it, and its probability.

An occurrence of speed s counts time in ticks of 1 / s steps. Its `start` is a tick, and an
observation at `time` has the lag `floor(time * s) - start` in it.
"""

import math
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.jit.kernels import kernel
from cedtool.motifs.corpus import Indices
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior

BACKGROUND, UNSEATED = 0, 1
RESERVED = 2  # seat number RESERVED + o is occurrence o


class State(NamedTuple):
    """Each observation's seat, and each occurrence's motif, start and index into the speeds."""

    seat: Indices
    motif: Ints
    start: Ints
    speed: Ints

    @classmethod
    def unseated(cls, observations: int) -> "State":
        none = np.empty(0, np.int64)
        return cls(np.full(observations, UNSEATED, np.uint32), none, none, none)

    def places(self, data: Observations, prior: Prior, members: Ints) -> tuple[Indices, Ints]:
        """The occurrence and the lag of these observations, which must be in motifs."""
        o = self.seat[members] - np.uint32(RESERVED)
        time = np.repeat(data.time, np.diff(data.first))[members]
        return o, (time * prior.speeds[self.speed[o]]).astype(np.int64) - self.start[o]


class Tally(NamedTuple):
    """A state with no empty occurrence or motif, and its counts."""

    state: State
    size: Ints  # observations per occurrence
    tables: Floats  # motifs x words x lags
    background_words: Floats
    in_background: Floats  # observations per document
    in_motifs: Floats

    @property
    def uses(self) -> Ints:
        """Occurrences per motif."""
        return np.bincount(self.state.motif)

    def background_means(self, lengths: Floats, document: Ints | Indices, word: Ints) -> Floats:
        """The background's expected count in these cells, for documents of these `lengths`."""
        words = (self.background_words + 1) / (self.background_words + 1).sum()
        return np.asarray(((self.in_background + 1) / lengths)[document] * words[word])


def tally(data: Observations, prior: Prior, state: State, into: Ints | None = None) -> Tally:
    """Count a state. Observations that their occurrence does not cover go to the background.

    `into` sends the observations of each occurrence to another one, or with -1 to the background.
    """
    if into is None:
        into = np.arange(len(state.motif))
    seat = state.seat.copy()
    size = np.zeros(len(state.motif), np.int64)
    tables = np.zeros((state.motif.max(initial=-1) + 1, prior.vocabulary_size, prior.length))
    words = np.zeros(prior.vocabulary_size)
    in_background, in_motifs = np.zeros((2, len(data.lengths)))
    counted = Tally(state._replace(seat=seat), size, tables, words, in_background, in_motifs)
    _count(data, prior, counted, into)
    alive = size > 0
    if not alive.all():
        renumbered = np.concatenate([np.arange(RESERVED), RESERVED - 1 + np.cumsum(alive)])
        seat = renumbered.astype(np.uint32).take(seat)
    used = np.bincount(state.motif[alive], minlength=len(tables)) > 0
    motif = (np.cumsum(used) - 1)[state.motif[alive]]
    state = State(seat, motif, state.start[alive], state.speed[alive])
    return counted._replace(state=state, size=size[alive], tables=tables[used])


@kernel(_nrt=False)
def _count(data: Observations, prior: Prior, counted: Tally, into: Ints) -> None:
    seat, motif, start, speed = counted.state
    for moment in range(len(data.time)):
        time, in_motifs, in_background = data.time[moment], 0, 0
        for i in range(data.first[moment], data.first[moment + 1]):
            if seat[i] == UNSEATED:
                continue
            o = into[seat[i] - RESERVED] if seat[i] >= RESERVED else -1
            lag = int(time * prior.speeds[speed[o]]) - start[o] if o >= 0 else -1
            if 0 <= lag < len(prior.eta):
                seat[i] = o + RESERVED
                counted.size[o] += 1
                counted.tables[motif[o], data.word[i], lag] += 1
                in_motifs += 1
            else:
                seat[i] = BACKGROUND
                counted.background_words[data.word[i]] += 1
                in_background += 1
        counted.in_motifs[data.document[moment]] += in_motifs
        counted.in_background[data.document[moment]] += in_background


def log_joint(data: Observations, prior: Prior, counted: Tally) -> float:
    """The log probability of the seated observations and their state."""
    alpha = prior.alpha * (data.lengths + prior.length - 1)
    size, uses = counted.size.astype(np.float64), counted.uses.astype(np.float64)
    speeds = prior.speeds[counted.state.speed]
    total = (
        len(size) * math.log(prior.alpha / len(prior.speeds))
        + log_rising(1.0, size - 1)
        + np.dot(size - 1, np.log(speeds))
        - log_rising(alpha, counted.in_motifs)
        + len(uses) * math.log(prior.gamma)
        + log_rising(1.0, uses - 1)
        - log_rising(prior.gamma, len(size))
        + log_rising(prior.eta, counted.tables)
        - log_rising(prior.eta.sum() * prior.vocabulary_size, counted.tables.sum(axis=(1, 2)))
    )
    if prior.background:
        total += (
            log_rising(1.0, counted.in_motifs)
            + log_rising(1.0, counted.in_background)
            - log_rising(2.0, counted.in_motifs + counted.in_background)
            - np.dot(counted.in_background, np.log(data.lengths))
            + log_rising(1.0, counted.background_words)
            - log_rising(prior.vocabulary_size, counted.background_words.sum())
        )
    return float(total)


def log_rising(base: Floats | float, terms: Floats | float) -> float:
    """The sum of log(base (base + 1) ... (base + terms - 1)); `base` runs along the last axis."""
    return _log_rising(np.array(base, np.float64, ndmin=1), np.asarray(terms, np.float64).ravel())


@kernel(_nrt=False)
def _log_rising(base: Floats, terms: Floats) -> float:
    total = 0.0
    for i in range(len(terms)):
        if terms[i] > 0:
            x = base[i % len(base)]
            total += math.lgamma(x + terms[i]) - math.lgamma(x)
    return total
