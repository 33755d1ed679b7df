"""Step 1 of a sweep: each observation redraws its occurrence.

Most observations stay where they are. The weights of a cell are summed once, with nothing taken
out, and they bound each observation's chance of staying from below. Only a draw above that bound
takes the observation out and weighs the seats exactly, so the result is the plain Gibbs step.
"""

import numpy as np

from cedtool.core.jit import kernel
from cedtool.motifs.corpus import Observations
from cedtool.motifs.prior import Prior
from cedtool.motifs.state import BACKGROUND, RESERVED, UNSEATED
from cedtool.motifs.workspace import LIVE, MOTIFS, SEATS, Workspace, pick, uniform, vacant_motif

_FEW_SEATS = 4  # summing these again is quicker than a branch on whether the word repeats


@kernel(_nrt=False, vector_math=True)
def reseat(data: Observations, prior: Prior, work: Workspace) -> None:
    """Redraw the seat of every observation, in order of time."""
    motifs, occurrences, active = work.motifs, work.occurrences, work.scratch.active
    length, vocabulary_size = np.uint32(len(prior.eta)), prior.vocabulary_size
    waiting, arrived = work.extent[LIVE], 0
    spare = _list_free_seats(work)
    _order_by_start(work)
    for k in range(len(motifs.shift)):
        _refresh_motif(work, k)
    opened = float(waiting)  # occurrences in all documents
    opening = prior.alpha / (opened + prior.gamma)
    new_motif = prior.gamma / vocabulary_size
    active[0], seats, document, lift = BACKGROUND, 1, -1, 1.0

    for moment in range(len(data.time)):
        if work.stop[0]:
            return
        time = data.time[moment]
        if data.document[moment] != document:
            document = data.document[moment]
            occurrences.size[BACKGROUND] = work.in_background[document] + 1
            lift = _refresh_background(data, prior, work, document)
        while arrived < waiting:
            o = work.scratch.live[arrived]
            if int(time * occurrences.speed[o]) < occurrences.start[o]:
                break
            active[seats] = o
            seats, arrived = seats + 1, arrived + 1
        seats = _keep_covering(prior, work, seats, time)

        summed_word, total = -1, 0.0
        for i in range(data.first[moment], data.first[moment + 1]):
            word, own = data.word[i], work.seat[i]
            row = word * length
            if (word != summed_word) | (seats <= _FEW_SEATS):
                summed_word = word
                total = _weigh_seats(work, seats, row)
                total += opening * (_weigh_motifs(work, word) + new_motif)

            k, size = occurrences.motif[own], occurrences.size[own]
            count = motifs.table[occurrences.cell[own] + row]
            held = size * occurrences.speed[own] * motifs.inverse[k] * count
            stay = (size - 1) * occurrences.speed[own] * motifs.inverse_without[k] * (count - 1)
            # Taking it out raises no other weight by more than this factor.
            rise = lift * (1 + motifs.inverse_without[k])
            draw = uniform(work.random)
            if draw * (stay + (total - held) * rise) < stay:
                continue

            summed_word = -1
            if own != UNSEATED:
                _add(work, own, word, row, document, -1.0)
                if occurrences.size[own] == 0:
                    motifs.uses[k] -= 1
                    opened -= 1
                    opening = prior.alpha / (opened + prior.gamma)
                _refresh_motif(work, k)
                _refresh_background(data, prior, work, document)
            joining = _weigh_seats(work, seats, row)
            known = _weigh_motifs(work, word)
            point = draw * (joining + opening * (known + new_motif)) - stay
            if point < 0:
                chosen = int(np.int64(own))
            elif point < joining - stay:
                chosen = _pick_other_seat(work, seats, row, own, point)
            else:
                if spare:
                    spare -= 1
                    chosen = int(np.int64(work.scratch.free[spare]))
                else:
                    chosen = work.extent[SEATS]
                    work.extent[SEATS] += 1
                _open(prior, work, chosen, word, time, known, new_motif)
                active[seats] = chosen
                seats += 1
                opened += 1
                opening = prior.alpha / (opened + prior.gamma)
            work.seat[i] = chosen
            _add(work, work.seat[i], word, row, document, 1.0)
            _refresh_motif(work, occurrences.motif[work.seat[i]])
            lift = _refresh_background(data, prior, work, document)


@kernel(_nrt=False, forceinline=True, vector_math=True)
def _seat_weight(work: Workspace, o: int, row: int) -> float:
    occurrences, motifs = work.occurrences, work.motifs
    scale = occurrences.size[o] * occurrences.speed[o] * motifs.inverse[occurrences.motif[o]]
    return float(scale * motifs.table[occurrences.cell[o] + row])


@kernel(_nrt=False, forceinline=True)
def _weigh_seats(work: Workspace, seats: int, row: int) -> float:
    total = 0.0
    for x in range(seats):
        total += _seat_weight(work, work.scratch.active[x], row)
    return total


@kernel(_nrt=False, forceinline=True)
def _weigh_motifs(work: Workspace, word: int) -> float:
    total = 0.0
    for k in range(work.extent[MOTIFS]):
        total += work.motifs.pull[k] * work.motifs.by_word[word, k]
    return total


@kernel(_nrt=False, forceinline=True)
def _pick_other_seat(work: Workspace, seats: int, row: int, own: int, point: float) -> int:
    active, weight = work.scratch.active, work.scratch.weight
    for x in range(seats):
        weight[x] = _seat_weight(work, active[x], row) * (active[x] != own)
    return int(np.int64(active[pick(weight, seats, point)]))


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
    origin = k * prior.vocabulary_size * length
    for lag in range(length):
        weight[lag] = motifs.table[origin + word * length + lag]
    lag = pick(weight, length, uniform(work.random) * motifs.by_word[word, k])
    speed = prior.speeds[int(uniform(work.random) * len(prior.speeds))]
    occurrences.motif[o] = k
    occurrences.speed[o] = speed
    occurrences.start[o] = int(time * speed) - lag
    occurrences.size[o] = 0
    occurrences.cell[o] = origin + lag
    motifs.uses[k] += 1


@kernel(_nrt=False, forceinline=True)
def _add(work: Workspace, o: int, word: int, row: int, document: int, amount: float) -> None:
    k = work.occurrences.motif[o]
    work.occurrences.size[o] += amount
    work.motifs.table[work.occurrences.cell[o] + row] += amount
    work.motifs.by_word[word, k] += amount
    work.motifs.total[k] += amount
    work.in_background[document] += amount * (o == BACKGROUND)
    work.in_motifs[document] += amount * (o != BACKGROUND)


@kernel(_nrt=False, forceinline=True)
def _refresh_motif(work: Workspace, k: int) -> None:
    motifs = work.motifs
    motifs.inverse[k] = 1 / motifs.total[k]
    motifs.inverse_without[k] = 1 / max(motifs.total[k] - 1, 1e-30)
    motifs.pull[k] = motifs.uses[k] * motifs.inverse[k]


@kernel(_nrt=False, forceinline=True)
def _refresh_background(data: Observations, prior: Prior, work: Workspace, document: int) -> float:
    """Scale the background's weight; return the most it can rise when a motif loses one."""
    motifs, steps, in_motifs = work.motifs, data.lengths[document], work.in_motifs[document]
    row = len(motifs.shift)
    alpha = prior.alpha * (steps + len(prior.eta) - 1)
    mass, scale = prior.background * (in_motifs + alpha), (in_motifs + 1) * steps
    motifs.inverse[row] = mass / (scale * motifs.total[row])
    motifs.inverse_without[row] = mass / (scale * max(motifs.total[row] - 1, 1.0))
    return float(1 + 1 / max(in_motifs, 1.0))


@kernel(_nrt=False, forceinline=True)
def _keep_covering(prior: Prior, work: Workspace, seats: int, time: float) -> int:
    """Drop the active occurrences that are empty or over, and find the lags of the rest."""
    occurrences, active, length = work.occurrences, work.scratch.active, len(prior.eta)
    kept = 1
    for x in range(1, seats):
        o = active[x]
        lag = int(time * occurrences.speed[o]) - occurrences.start[o]
        occurrences.cell[o] = occurrences.motif[o] * prior.vocabulary_size * length + lag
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
