"""Seats under fixed rates, where each observation chooses independently of the others.

That gives a score for the search moves, and a quick way to seat many observations at once.
"""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort
from cedtool.jit.kernels import kernel
from cedtool.motifs.corpus import CellCounts, Indices
from cedtool.motifs.deconvolution import solve, starts_in, templates_of, windows
from cedtool.motifs.occurrences import Occurrences, one_per_event, typical_sizes, without_small
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND, RESERVED, State, Tally, log_joint, tally
from cedtool.motifs.sampler.workspace import Random, pick, uniform
from cedtool.motifs.shapes import above_noise, normalised
from cedtool.motifs.significance import are_real


class _Rates(NamedTuple):
    state: State
    size: Floats  # by occurrence
    tables: Floats  # motifs x words x lags, as probabilities
    background_words: Floats  # probabilities
    background: Floats  # observations per step, by document


def log_evidence(data: Observations, prior: Prior, counted: Tally) -> float:
    """How well a state's occurrences explain the data, whichever of them each observation joins.

    The joint probability charges for every doubtful seat, so in heavy noise it prefers no motifs to
    the true ones. Adding the entropy of the seats approximates the sum over all seatings.
    """
    tables = normalised(counted.tables + prior.eta)
    words = (counted.background_words + 1) / (counted.background_words + 1).sum()
    noise = prior.background * counted.in_background / data.lengths
    rates = _Rates(counted.state, counted.size.astype(np.float64), tables, words, noise)
    return log_joint(data, prior, counted) + _visit(data, prior, rates, [])


def deconvolved(
    known: Tally, known_steps: float, data: Observations, prior: Prior, seed: int, effort: Effort
) -> State:
    """A state of `data` with every occurrence of the motifs that `known` found in `known_steps`."""
    state = State.unseated(len(data.word))
    if not len(known.tables):
        state.seat[:] = BACKGROUND
        return state
    noise = (known.background_words + 1) / known_steps
    clear = above_noise(known.tables, noise, known.uses)
    tables = normalised(np.where(clear.any(axis=(1, 2), keepdims=True), clear, known.tables))
    heavier = len(data.word) / data.lengths.sum() / (len(known.state.seat) / known_steps)
    size = heavier * typical_sizes(known.state.motif, known.size, len(tables))
    templates = templates_of(tables, prior.speeds, size, heavier * noise)

    cells, lags, parts = _cells(data, prior)[0], templates.mass.shape[1], []
    for window in windows(cells.time[0] - lags, cells.time[-1] + lags, lags):
        effort.is_late()  # raises once the fit is cancelled
        if len(cells.between(window.first, window.stop + lags).time):
            parts.append(starts_in(templates, solve(cells, templates, window, False), window))
    found = Occurrences(*map(np.concatenate, zip(*parts, strict=True)))
    found = one_per_event(found, tables, prior.speeds, np.zeros(len(tables), np.int64))
    found = without_small(found, size)
    ticks = np.rint(found.start * prior.speeds[found.speed]).astype(np.int64)
    state = State(state.seat, found.motif, ticks, found.speed)
    background = np.full(len(data.lengths), heavier * noise.sum())
    _visit(data, prior, _Rates(state, found.size, tables, noise / noise.sum(), background), [seed])
    return state


def without_chance(data: Observations, prior: Prior, counted: Tally) -> Tally:
    """With the occurrences that are chance clusters given to the background.

    Samples hold many of them. Each costs a few nats of `log_evidence`, which does not count the
    many other places where it could be, and together they can outweigh a rare motif.
    """
    (_, motif, start, speed), size = counted.state, counted.size.astype(np.float64)
    begin = np.rint(start / prior.speeds[speed]).astype(np.int64)
    found = Occurrences(0 * motif, motif, begin, speed, size)
    cells, document = _cells(data, prior)
    background = counted.background_means(data.lengths, document, cells.word)
    tables, typical = normalised(counted.tables), typical_sizes(motif, size, len(counted.tables))
    kept = are_real(found, tables, prior.speeds, typical, cells, background, data.lengths.sum())
    return tally(data, prior, counted.state, np.where(kept, np.arange(len(kept)), -1))


def without_noise_cells(data: Observations, prior: Prior, counted: Tally) -> Tally:
    """The same for the cells of each motif that the background could have filled."""
    clear = above_noise(counted.tables, counted.background_words / data.lengths.sum(), counted.uses)
    is_noise = (clear == 0) & clear.any(axis=(1, 2), keepdims=True)
    state, seat = counted.state, counted.state.seat.copy()
    members = np.flatnonzero(seat >= RESERVED)
    o, lag = state.places(data, prior, members)
    seat[members[is_noise[state.motif[o], data.word[members], lag]]] = BACKGROUND
    return tally(data, prior, state._replace(seat=seat))


def _cells(data: Observations, prior: Prior) -> tuple[CellCounts, Indices]:
    """The observations as counts, and the document of each."""
    moment = data.moment
    first = np.flatnonzero(np.diff(moment * prior.vocabulary_size + data.word, prepend=-1))
    time, word = data.time[moment[first]].astype(np.int64), data.word[first].astype(np.int64)
    amount = np.diff(first, append=len(moment)).astype(np.float64)
    return CellCounts(time, word, amount, time[:0]), data.document[moment[first]]


def _visit(data: Observations, prior: Prior, rates: _Rates, seed: list[int]) -> float:
    """With a seed, overwrite the seats by a draw. With none, return minus their log probability."""
    order = np.argsort(rates.state.start / prior.speeds[rates.state.speed], kind="stable")
    active, weight = np.empty((2, len(order) + 1), np.int64), np.empty(len(order) + 1)
    return _weigh(data, prior, rates, order, active, weight, np.array(seed, np.uint64))


@kernel(_nrt=False)
def _weigh(
    data: Observations,
    prior: Prior,
    rates: _Rates,
    order: Ints,
    active: Ints,
    weight: Floats,
    random: Random,
) -> float:
    """`active` holds the occurrences that cover the present moment, and their lags there."""
    seat, motif, start, speed = rates.state
    entropy, odds, arrived, seats = 0.0, 1.0, 0, 0
    for moment in range(len(data.time)):
        time, noise = data.time[moment], rates.background[data.document[moment]]
        while arrived < len(order):
            o = order[arrived]
            if int(time * prior.speeds[speed[o]]) < start[o]:
                break
            active[0, seats] = o
            seats, arrived = seats + 1, arrived + 1
        kept = 0
        for x in range(seats):
            o = active[0, x]
            active[0, kept], active[1, kept] = o, int(time * prior.speeds[speed[o]]) - start[o]
            kept += active[1, kept] < len(prior.eta)
        seats = kept
        active[0, seats] = BACKGROUND - RESERVED
        for i in range(data.first[moment], data.first[moment + 1]):
            total = weight[seats] = noise * rates.background_words[data.word[i]]
            own = total * (seat[i] == BACKGROUND)
            for x in range(seats):
                o = active[0, x]
                scale = rates.size[o] * prior.speeds[speed[o]]
                weight[x] = scale * rates.tables[motif[o], data.word[i], active[1, x]]
                total += weight[x]
                own += weight[x] * (seat[i] == o + RESERVED)
            if len(random):
                seat[i] = RESERVED + active[0, pick(weight, seats + 1, uniform(random) * total)]
            elif own > 0:
                odds *= total / own
                if odds > 1e200:
                    entropy, odds = entropy + np.log(odds), 1.0
    return float(entropy + np.log(odds))
