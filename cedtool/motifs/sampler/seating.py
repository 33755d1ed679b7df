"""Step 1 of a sweep: each observation redraws its occurrence.

This is the plain Gibbs step, drawn by rejection sampling. The exact weights need the observation
taken out of all counts. The weights with it left in, times a factor near 1, bound them from above,
so most proposals are accepted without the exact ones.
"""

import numpy as np

from cedtool.jit.kernels import kernel
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND, RESERVED, UNSEATED
from cedtool.motifs.sampler.workspace import (
    ACTIVE,
    ARRIVED,
    FREE,
    LIVE,
    MOTIFS,
    SEATS,
    SamplerScratch,
    inlined,
    inlined_sum,
    pick,
    uniform,
    vacant_motif,
)

# Seats are taken this many at a time, padded with the weightless `UNSEATED`: a loop whose length
# keeps changing is mispredicted. Indices are unsigned, so that none is checked for wrapping.
_LANES = np.uint64(4)


def begin_reseating(work: SamplerScratch) -> None:
    """List the free seats, and the occurrences in order of start."""
    motifs, occurrences, scratch = work.motifs, work.occurrences, work.scratch
    free = RESERVED + np.flatnonzero(occurrences.size[RESERVED : work.counters[SEATS]] == 0)
    scratch.free[: len(free)], scratch.active[0] = free, BACKGROUND
    work.counters[FREE], work.counters[ARRIVED], work.counters[ACTIVE] = len(free), 0, 1
    live = scratch.live[: work.counters[LIVE]]
    live[:] = live[np.argsort(occurrences.start[live] / occurrences.speed[live], kind="stable")]
    motifs.inverse[:] = 1 / motifs.total
    motifs.use_per_count[:] = motifs.uses * motifs.inverse


@kernel(_nrt=False)
def reseat(data: Observations, prior: Prior, work: SamplerScratch, first: int, stop: int) -> None:
    """Redraw the seats at the moments from `first` to `stop`. Calls must follow in time."""
    motifs, occurrences, scratch = work.motifs, work.occurrences, work.scratch
    active, weight, counters = scratch.active, scratch.weight, work.counters
    arrived, seats, opened = counters[ARRIVED], counters[ACTIVE], 0.0
    per_word = np.uint64(len(prior.eta) * len(motifs.uses))
    for k in range(counters[MOTIFS]):
        opened += motifs.uses[k]
    opening = prior.alpha / (opened + prior.gamma)
    # `_weigh_motifs` of a word, with a new motif's weight, is at most `word_weight + drift`.
    new_motif = drift = prior.gamma / prior.vocabulary_size
    for word in range(prior.vocabulary_size):
        scratch.word_weight[word] = opened
    draw = uniform(work.random)

    for moment in range(first, stop):
        time, document = data.time[moment], data.document[moment]
        occurrences.size[BACKGROUND] = work.in_background[document] + 1
        slack = _refresh_background(data, prior, work, document)
        while arrived < counters[LIVE]:
            o = scratch.live[arrived]
            if int(time * occurrences.speed[o]) < occurrences.start[o]:
                break
            active[seats] = o
            seats, arrived = seats + 1, arrived + 1
        seats = _keep_covering(prior, work, seats, time)
        _scale_seats(work, seats)

        for i in range(data.first[moment], data.first[moment + 1]):
            word, own = data.word[i], work.seat[i]
            row, size, unit = word * per_word, occurrences.size[own], occurrences.unit[own]
            count = motifs.table[occurrences.cell[own] + row]
            # `stay` is a lower bound on the exact weight of its own seat.
            stay = (size - 1) * (1 - slack) * unit * (count - 1)
            to_open = opening * (scratch.word_weight[word] + drift)
            total = _weigh_seats(work, seats, row) + (stay + (to_open - size * unit * count))
            if draw * total < stay:
                draw *= total / stay  # uniform again, for the next observation
                continue

            weight[occurrences.place[own]], point = 0.0, draw * total - stay - to_open
            place = seats if point < 0 else pick(weight, (seats + 3) // 4 * 4, point)
            acceptance, chosen = uniform(work.random), active[np.uint64(place)]
            if own != UNSEATED:
                drift += _add(work, own, word, row, document, -1.0)
            if size == 1 or point < 0 or (1 - acceptance - 2 * slack) * count < 2:
                needed = np.inf  # the bounds do not hold for an occurrence that closes
                if size > 1:
                    rise = 1 + 1 / motifs.total[occurrences.motif[own]]
                    proposed = to_open if point < 0 else weight[place]
                    needed = acceptance * proposed * rise / (1 - slack)
                elif own != UNSEATED:
                    motifs.uses[occurrences.motif[own]] -= 1
                    _refresh_motif(work, occurrences.motif[own])
                    opened -= 1
                _refresh_background(data, prior, work, document)
                _scale_seats(work, seats)
                known, total = _weigh_motifs(work, word), _weigh_seats(work, seats, row)
                scratch.word_weight[word] = known + new_motif - drift
                weight[seats] = prior.alpha / (opened + prior.gamma) * (known + new_motif)
                if weight[place] <= needed:  # rejected, so draw from the exact weights
                    place = pick(weight, seats + 1, uniform(work.random) * (total + weight[seats]))
                if place == seats:
                    if counters[FREE]:
                        counters[FREE] -= 1
                        active[seats] = scratch.free[counters[FREE]]
                    else:
                        active[seats] = counters[SEATS]
                        counters[SEATS] += 1
                    _open(prior, work, active[seats], word, time, known, new_motif)
                    seats, opened, drift = seats + 1, opened + 1, drift + 1
                chosen, opening = active[place], prior.alpha / (opened + prior.gamma)
            work.seat[i] = chosen
            drift += _add(work, chosen, word, row, document, 1.0)
            slack = _refresh_background(data, prior, work, document)
            _scale_seats(work, seats)
            draw = uniform(work.random)
    counters[ARRIVED], counters[ACTIVE] = arrived, seats


@inlined
def _scale_seats(work: SamplerScratch, seats: int) -> None:
    """For each active seat, find its cell and the factor from that cell's count to its weight."""
    occurrences, scratch, first = work.occurrences, work.scratch, np.uint64(0)
    for x in range(_LANES):
        scratch.active[np.uint64(seats) + x] = UNSEATED
    occurrences.place[UNSEATED] = seats
    while first < np.uint64(seats):
        for x in range(_LANES):
            o = scratch.active[first + x]
            unit = occurrences.speed[o] * work.motifs.inverse[occurrences.motif[o]]
            occurrences.unit[o], occurrences.place[o] = unit, first + x
            scratch.seat_scale[first + x] = unit * occurrences.size[o]
            scratch.seat_cell[first + x] = occurrences.cell[o]
        first += _LANES


@inlined_sum
def _weigh_seats(work: SamplerScratch, seats: int, row: int) -> float:
    """Fill `weight` for the active seats, and return their sum."""
    scratch, total, first = work.scratch, 0.0, np.uint64(0)
    while first < np.uint64(seats):
        for x in range(_LANES):
            count = work.motifs.table[scratch.seat_cell[first + x] + row]
            scratch.weight[first + x] = weight = scratch.seat_scale[first + x] * count
            total += weight
        first += _LANES
    return total


@inlined
def _weigh_motifs(work: SamplerScratch, word: int) -> float:
    """The sum over motifs of their occurrences times their probability of `word`."""
    total = 0.0
    for k in range(work.counters[MOTIFS]):
        total += work.motifs.use_per_count[k] * work.motifs.by_word[word, k]
    return total


@inlined
def _open(
    prior: Prior,
    work: SamplerScratch,
    o: int,
    word: int,
    time: float,
    known: float,
    new_motif: float,
) -> None:
    """Open an empty occurrence, drawing its motif, speed and start given one observation."""
    motifs, occurrences, weight = work.motifs, work.occurrences, work.scratch.weight
    length, rows = len(prior.eta), work.counters[MOTIFS]
    vacant = vacant_motif(work)
    for k in range(rows):
        weight[k] = motifs.use_per_count[k] * motifs.by_word[word, k]
    weight[rows] = new_motif if vacant < len(motifs.shift) else 0.0
    k = pick(weight, rows + 1, uniform(work.random) * (known + weight[rows]))
    if k == rows:
        k = vacant
        work.counters[MOTIFS] = max(rows, k + 1)
    for lag in range(length):
        weight[lag] = motifs.table[(word * length + lag) * len(motifs.uses) + k]
    lag = pick(weight, length, uniform(work.random) * motifs.by_word[word, k])
    speed = prior.speeds[int(uniform(work.random) * len(prior.speeds))]
    occurrences.motif[o] = k
    occurrences.speed[o] = speed
    occurrences.start[o] = int(time * speed) - lag
    occurrences.size[o] = 0
    occurrences.cell[o] = lag * len(motifs.uses) + k
    motifs.uses[k] += 1


@inlined
def _add(work: SamplerScratch, o: int, word: int, row: int, document: int, amount: float) -> float:
    """Add to the counts of seat `o`. Returns a bound on the rise of `_weigh_motifs`."""
    k = work.occurrences.motif[o]
    work.occurrences.size[o] += amount
    work.motifs.table[work.occurrences.cell[o] + row] += amount
    work.motifs.by_word[word, k] += amount
    work.motifs.total[k] += amount
    to_background = work.occurrences.size[BACKGROUND] - 1 - work.in_background[document]
    work.in_background[document] += to_background
    work.in_motifs[document] += amount - to_background
    _refresh_motif(work, k)
    return float(work.motifs.use_per_count[k])


@inlined
def _refresh_motif(work: SamplerScratch, k: int) -> None:
    motifs = work.motifs
    motifs.inverse[k] = 1 / motifs.total[k]
    motifs.use_per_count[k] = motifs.uses[k] * motifs.inverse[k]


@inlined
def _refresh_background(
    data: Observations, prior: Prior, work: SamplerScratch, document: int
) -> float:
    """Scale the background's weight. Returns its slack: the relative change per observation."""
    motifs, steps, in_motifs = work.motifs, data.lengths[document], work.in_motifs[document]
    row = np.uint64(len(motifs.shift))
    alpha = prior.alpha * (steps + len(prior.eta) - 1)
    mass, scale = prior.background * (in_motifs + alpha), (in_motifs + 1) * steps
    motifs.inverse[row] = mass / (scale * motifs.total[row])
    return float(1 / max(in_motifs, 2.0))


@inlined
def _keep_covering(prior: Prior, work: SamplerScratch, seats: int, time: float) -> int:
    """Drop the active occurrences that are empty or over, and find the lags of the rest."""
    occurrences, active, length = work.occurrences, work.scratch.active, len(prior.eta)
    kept = 1
    for x in range(1, seats):
        o = active[x]
        lag = int(time * occurrences.speed[o]) - occurrences.start[o]
        occurrences.cell[o] = lag * len(work.motifs.uses) + occurrences.motif[o]
        active[kept] = o
        kept += (lag < length) & (occurrences.size[o] > 0)
    return kept
