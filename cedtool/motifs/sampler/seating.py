"""Step 1 of a sweep: each observation redraws its occurrence.

This is the plain Gibbs step, drawn by rejection. The weights with nothing taken out bound the true
ones from above, and nearly always so closely that their proposal is accepted unseen. Only
otherwise is the observation taken out and every seat weighed exactly.
"""

import numpy as np

from cedtool.core.jit import kernel
from cedtool.motifs.sampler.corpus import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND, RESERVED, UNSEATED
from cedtool.motifs.sampler.workspace import (
    LIVE,
    MOTIFS,
    SEATS,
    Workspace,
    pick,
    uniform,
    vacant_motif,
)

# Seats are taken this many at a time, padded with the weightless `UNSEATED`: a loop whose length
# keeps changing is mispredicted. Indices are unsigned, so that none is checked for wrapping.
_LANES = np.uint64(4)


@kernel(_nrt=False)
def reseat(data: Observations, prior: Prior, work: Workspace) -> None:
    """Redraw the seat of every observation, in order of time."""
    motifs, occurrences, scratch = work.motifs, work.occurrences, work.scratch
    active, weight = scratch.active, scratch.weight
    per_word = np.uint64(len(prior.eta) * len(motifs.uses))
    waiting, arrived = work.extent[LIVE], 0
    spare = _list_free_seats(work)
    _order_by_start(work)
    for k in range(len(motifs.shift)):
        _refresh_motif(work, k)
    opened = float(waiting)  # occurrences in all documents
    opening = prior.alpha / (opened + prior.gamma)
    # The weight of all motifs for a word is at most its `last_known` plus the `drift`.
    new_motif = drift = prior.gamma / prior.vocabulary_size
    for word in range(prior.vocabulary_size):
        scratch.last_known[word] = opened
    active[0], seats, draw = BACKGROUND, 1, uniform(work.random)

    for moment in range(len(data.time)):
        if work.stop[0]:
            return
        time, document = data.time[moment], data.document[moment]
        occurrences.size[BACKGROUND] = work.in_background[document] + 1
        slack = _refresh_background(data, prior, work, document)
        while arrived < waiting:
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
            # Taking it out raises its own weight by some factor. No other rises more, but for the
            # background's `slack`.
            stay = (size - 1) * (1 - slack) * unit * (count - 1)
            to_open = opening * (scratch.last_known[word] + drift)
            total = _weigh_seats(work, seats, row) + (stay + (to_open - size * unit * count))
            if draw * total < stay:
                draw *= total / stay  # uniform again, for the next observation
                continue

            weight[occurrences.place[own]], point = 0.0, draw * total - stay - to_open
            place = seats if point < 0 else pick(weight, (seats + 3) // 4 * 4, point)
            luck, chosen = uniform(work.random), active[np.uint64(place)]
            if own != UNSEATED:
                drift += _add(work, own, word, row, document, -1.0)
            if size == 1 or point < 0 or (1 - luck - 2 * slack) * count < 2:
                needed = np.inf  # the bounds do not hold for an occurrence that closes
                if size > 1:
                    rise = 1 + 1 / motifs.total[occurrences.motif[own]]
                    needed = luck * (to_open if point < 0 else weight[place]) * rise / (1 - slack)
                elif own != UNSEATED:
                    motifs.uses[occurrences.motif[own]] -= 1
                    _refresh_motif(work, occurrences.motif[own])
                    opened -= 1
                _refresh_background(data, prior, work, document)
                _scale_seats(work, seats)
                known, total = _weigh_motifs(work, word), _weigh_seats(work, seats, row)
                scratch.last_known[word] = known + new_motif - drift
                weight[seats] = prior.alpha / (opened + prior.gamma) * (known + new_motif)
                if weight[place] <= needed:
                    place = pick(weight, seats + 1, uniform(work.random) * (total + weight[seats]))
                if place == seats:
                    if spare:
                        spare -= 1
                        active[seats] = scratch.free[spare]
                    else:
                        active[seats] = work.extent[SEATS]
                        work.extent[SEATS] += 1
                    _open(prior, work, active[seats], word, time, known, new_motif)
                    seats, opened, drift = seats + 1, opened + 1, drift + 1
                chosen, opening = active[place], prior.alpha / (opened + prior.gamma)
            work.seat[i] = chosen
            drift += _add(work, chosen, word, row, document, 1.0)
            slack = _refresh_background(data, prior, work, document)
            _scale_seats(work, seats)
            draw = uniform(work.random)


@kernel(_nrt=False, forceinline=True)
def _scale_seats(work: Workspace, seats: int) -> None:
    """Lay out what turns each active seat's count into its weight."""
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


@kernel(_nrt=False, forceinline=True, vector_math=True)
def _weigh_seats(work: Workspace, seats: int, row: int) -> float:
    """Fill `weight` for the active seats, and return their sum."""
    scratch, total, first = work.scratch, 0.0, np.uint64(0)
    while first < np.uint64(seats):
        for x in range(_LANES):
            count = work.motifs.table[scratch.seat_cell[first + x] + row]
            scratch.weight[first + x] = weight = scratch.seat_scale[first + x] * count
            total += weight
        first += _LANES
    return total


@kernel(_nrt=False, forceinline=True)
def _weigh_motifs(work: Workspace, word: int) -> float:
    total = 0.0
    for k in range(work.extent[MOTIFS]):
        total += work.motifs.pull[k] * work.motifs.by_word[word, k]
    return total


@kernel(_nrt=False, forceinline=True)
def _open(
    prior: Prior, work: Workspace, o: int, word: int, time: float, known: float, new_motif: float
) -> None:
    """Open an empty occurrence, drawing its motif, speed and start given one observation."""
    motifs, occurrences, weight = work.motifs, work.occurrences, work.scratch.weight
    length, rows = len(prior.eta), work.extent[MOTIFS]
    vacant = vacant_motif(work)
    for k in range(rows):
        weight[k] = motifs.pull[k] * motifs.by_word[word, k]
    weight[rows] = new_motif if vacant < len(motifs.shift) else 0.0
    k = pick(weight, rows + 1, uniform(work.random) * (known + weight[rows]))
    if k == rows:
        k = vacant
        work.extent[MOTIFS] = max(rows, k + 1)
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


@kernel(_nrt=False, forceinline=True)
def _add(work: Workspace, o: int, word: int, row: int, document: int, amount: float) -> float:
    """Returns the most that this raises `_weigh_motifs` of any word."""
    k = work.occurrences.motif[o]
    work.occurrences.size[o] += amount
    work.motifs.table[work.occurrences.cell[o] + row] += amount
    work.motifs.by_word[word, k] += amount
    work.motifs.total[k] += amount
    to_background = work.occurrences.size[BACKGROUND] - 1 - work.in_background[document]
    work.in_background[document] += to_background
    work.in_motifs[document] += amount - to_background
    _refresh_motif(work, k)
    return float(work.motifs.pull[k])


@kernel(_nrt=False, forceinline=True)
def _refresh_motif(work: Workspace, k: int) -> None:
    motifs = work.motifs
    motifs.inverse[k] = 1 / motifs.total[k]
    motifs.pull[k] = motifs.uses[k] * motifs.inverse[k]


@kernel(_nrt=False, forceinline=True)
def _refresh_background(data: Observations, prior: Prior, work: Workspace, document: int) -> float:
    """Scale the background's weight; return the most, as a share, that a motif's loss moves it."""
    motifs, steps, in_motifs = work.motifs, data.lengths[document], work.in_motifs[document]
    row = np.uint64(len(motifs.shift))
    alpha = prior.alpha * (steps + len(prior.eta) - 1)
    mass, scale = prior.background * (in_motifs + alpha), (in_motifs + 1) * steps
    motifs.inverse[row] = mass / (scale * motifs.total[row])
    return float(1 / max(in_motifs, 2.0))


@kernel(_nrt=False, forceinline=True)
def _keep_covering(prior: Prior, work: Workspace, seats: int, time: float) -> int:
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


@kernel(_nrt=False, forceinline=True)
def _list_free_seats(work: Workspace) -> int:
    spare = 0
    for o in range(RESERVED, work.extent[SEATS]):
        work.scratch.free[spare] = o
        spare += work.occurrences.size[o] == 0
    return spare


@kernel(_nrt=False, forceinline=True)
def _order_by_start(work: Workspace) -> None:
    """An insertion sort, as the last sweep left the list nearly in order."""
    live, begins = work.scratch.live, work.scratch.weight
    for x in range(work.extent[LIVE]):
        o, place = live[x], x
        begin = work.occurrences.start[o] / work.occurrences.speed[o]
        while place > 0 and begins[place - 1] > begin:
            live[place], begins[place] = live[place - 1], begins[place - 1]
            place -= 1
        live[place], begins[place] = o, begin
