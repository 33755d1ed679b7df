"""Seats under known rates, where each observation chooses independently of the others."""

from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.jit import kernel
from cedtool.motifs.sampler.corpus import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND, RESERVED, State
from cedtool.motifs.sampler.workspace import Random, pick, uniform


class Rates(NamedTuple):
    state: State
    size: Floats  # by occurrence
    tables: Floats  # motifs x words x lags, as probabilities
    background_words: Floats  # probabilities
    background: Floats  # observations per step, by document


def seat_entropy(data: Observations, prior: Prior, rates: Rates) -> float:
    """Minus the log probability of the state's seats."""
    return _visit(data, prior, rates, *_scratch(prior, rates), np.zeros(0, np.uint64))


def draw_seats(data: Observations, prior: Prior, rates: Rates, seed: int) -> None:
    """Overwrite the state's seats with a draw."""
    _visit(data, prior, rates, *_scratch(prior, rates), np.array([seed], np.uint64))


def _scratch(prior: Prior, rates: Rates) -> tuple[Ints, Ints, Floats]:
    order = np.argsort(rates.state.start / prior.speeds[rates.state.speed], kind="stable")
    return order, np.empty((2, len(order) + 1), np.int64), np.empty(len(order) + 1)


@kernel(_nrt=False)
def _visit(
    data: Observations,
    prior: Prior,
    rates: Rates,
    order: Ints,
    active: Ints,
    weight: Floats,
    random: Random,
) -> float:
    """Weigh each observation's seats; draw one if there is a `random`. Returns the entropy."""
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
