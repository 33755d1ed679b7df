"""Steps 2 and 3 of a sweep: occurrences redraw their motif, start and speed, and motifs shift."""

import math

import numpy as np

from cedtool.core.jit import kernel
from cedtool.motifs.corpus import Observations
from cedtool.motifs.prior import Prior
from cedtool.motifs.state import BACKGROUND, RESERVED
from cedtool.motifs.workspace import LIVE, MOTIFS, SEATS, Workspace, pick, uniform, vacant_motif

_CHUNK = 32  # a product of this many counts cannot overflow
_UNSEEN = 2**32 - 1


@kernel(_nrt=False)
def relabel(data: Observations, prior: Prior, work: Workspace) -> None:
    """Redraw each occurrence's motif, start and speed, given its observations.

    They are visited in the order of their first observations. An order by start would depend on
    what is being redrawn, and bias the chain.
    """
    motifs, occurrences, scratch = work.motifs, work.occurrences, work.scratch
    cells = prior.vocabulary_size * len(prior.eta)
    _gather_members(data, work)
    for x in range(work.extent[LIVE]):
        if work.stop[0]:
            return
        o = scratch.live[x]
        size, old, speed = int(occurrences.size[o]), occurrences.motif[o], occurrences.speed[o]
        first = occurrences.cursor[o] - size
        tick = _place_members(data, prior, work, first, size, speed)
        _add_members(work, size, old, old * cells + tick - occurrences.start[o], -1.0)

        vacant, options = vacant_motif(work), 0
        rows = min(max(work.extent[MOTIFS], vacant + 1), len(motifs.shift))
        for speed in prior.speeds:
            last = int(data.time[scratch.member_moment[first + size - 1]] * speed)
            shifts = len(prior.eta) - last + int(data.time[scratch.member_moment[first]] * speed)
            if shifts <= 0:
                continue
            if len(prior.speeds) > 1:
                _place_members(data, prior, work, first, size, speed)
            begin, options = options, _list_options(prior, work, options, rows, vacant, shifts)
            _weigh_options(work, begin, options, rows, size, speed)
            for option in range(begin, options):
                scratch.option_speed[option] = speed
        option = _draw_option(work, options, size)

        new, speed = scratch.option_motif[option], scratch.option_speed[option]
        if len(prior.speeds) > 1:
            tick = _place_members(data, prior, work, first, size, speed)
        _add_members(work, size, new, int(np.int64(scratch.option_cell[option])), 1.0)
        occurrences.motif[o], occurrences.speed[o] = new, speed
        occurrences.start[o] = tick - (scratch.option_cell[option] - new * cells)
        if new != old:
            work.extent[MOTIFS] = max(work.extent[MOTIFS], new + 1)
            for member in range(first, first + size):
                motifs.by_word[scratch.member_word[member], old] -= 1
                motifs.by_word[scratch.member_word[member], new] += 1
    while work.extent[MOTIFS] > 0 and motifs.uses[work.extent[MOTIFS] - 1] == 0:
        work.extent[MOTIFS] -= 1


@kernel(_nrt=False, forceinline=True)
def _gather_members(data: Observations, work: Workspace) -> None:
    """List the live occurrences, and the observations of each; `cursor` ends after its own."""
    cursor, scratch = work.occurrences.cursor, work.scratch
    for o in range(RESERVED, work.extent[SEATS]):
        cursor[o] = _UNSEEN
    cursor[BACKGROUND] = 0  # its members overwrite each other in a place that nobody reads
    live, taken = 0, 1
    for moment in range(len(data.time)):
        for i in range(data.first[moment], data.first[moment + 1]):
            own = work.seat[i]
            if cursor[own] == _UNSEEN:
                cursor[own], scratch.live[live] = taken, own
                live, taken = live + 1, taken + int(work.occurrences.size[own])
            place = cursor[own]
            scratch.member_word[place], scratch.member_moment[place] = data.word[i], moment
            cursor[own] = place + (own != BACKGROUND)
    work.extent[LIVE] = live


@kernel(_nrt=False, forceinline=True)
def _place_members(
    data: Observations, prior: Prior, work: Workspace, first: int, size: int, speed: float
) -> int:
    """Find each member's cell, with the first at lag 0, and how many earlier ones share it.

    Returns the tick of the first member.
    """
    scratch = work.scratch
    tick = int(data.time[scratch.member_moment[first]] * speed)
    for e in range(size):
        member = np.uint64(first + e)
        lag = int(data.time[scratch.member_moment[member]] * speed) - tick
        cell = np.uint32(scratch.member_word[member] * len(prior.eta) + lag)
        scratch.member_cell[e], scratch.member_repeat[e] = cell, scratch.repeats[cell]
        scratch.repeats[cell] += 1
    for e in range(size):
        scratch.repeats[scratch.member_cell[e]] = 0
    return tick


@kernel(_nrt=False, forceinline=True)
def _add_members(work: Workspace, size: int, k: int, origin: int, amount: float) -> None:
    for e in range(size):
        work.motifs.table[np.uint64(origin + work.scratch.member_cell[e])] += amount
    work.motifs.total[k] += amount * size
    work.motifs.uses[k] += amount


@kernel(_nrt=False, forceinline=True)
def _list_options(
    prior: Prior, work: Workspace, options: int, rows: int, vacant: int, shifts: int
) -> int:
    """Append every motif, and a new one, with the first member at each of `shifts` lags."""
    scratch = work.scratch
    for k in range(rows):
        weight = prior.gamma if k == vacant else work.motifs.uses[k]
        if weight > 0:
            for lag in range(shifts):
                option = np.uint64(options + lag)
                scratch.option_cell[option] = k * prior.vocabulary_size * len(prior.eta) + lag
                scratch.option_motif[option] = k
                scratch.option_weight[option], scratch.option_log[option] = weight, 0.0
            options += shifts
    for padding in range(options, options + 3):
        scratch.option_cell[padding] = 0
    return options


@kernel(_nrt=False, forceinline=True)
def _weigh_options(
    work: Workspace, begin: int, end: int, rows: int, size: int, speed: float
) -> None:
    """Multiply in the Dirichlet-multinomial likelihood, four independent products at a time."""
    table, total, scratch = work.motifs.table, work.motifs.total, work.scratch
    weight, cell = scratch.option_weight, scratch.option_cell
    for low in range(0, size, _CHUNK):
        high = min(low + _CHUNK, size)
        density = 1.0 if speed == 1 else speed ** float(high - low - (low == 0))
        for k in range(0, rows, 4):
            a = b = c = d = 1.0
            for e in range(low, high):
                a, b = a * (total[k] + e), b * (total[min(k + 1, rows)] + e)
                c, d = c * (total[min(k + 2, rows)] + e), d * (total[min(k + 3, rows)] + e)
            scratch.divisor[k], scratch.divisor[k + 1] = density / a, density / b
            scratch.divisor[k + 2], scratch.divisor[k + 3] = density / c, density / d
        for x in range(begin, end, 4):
            a = b = c = d = 1.0
            at_a, at_b, at_c, at_d = cell[x], cell[x + 1], cell[x + 2], cell[x + 3]
            for member in range(np.uint64(low), np.uint64(high)):
                at, repeat = scratch.member_cell[member], scratch.member_repeat[member]
                a, b = a * (table[at_a + at] + repeat), b * (table[at_b + at] + repeat)
                c, d = c * (table[at_c + at] + repeat), d * (table[at_d + at] + repeat)
            weight[x], weight[x + 1] = weight[x] * a, weight[x + 1] * b
            weight[x + 2], weight[x + 3] = weight[x + 2] * c, weight[x + 3] * d
        for option in range(np.uint64(begin), np.uint64(end)):
            weight[option] *= scratch.divisor[scratch.option_motif[option]]
            if size > _CHUNK:
                scratch.option_log[option] += np.log(weight[option])
                weight[option] = 1.0


@kernel(_nrt=False, forceinline=True)
def _draw_option(work: Workspace, options: int, size: int) -> int:
    weight = work.scratch.option_weight
    if size > _CHUNK:
        _exponentiate(work, options)
    total = 0.0
    for option in range(options):
        total += weight[option]
    return pick(weight, options, uniform(work.random) * total)


@kernel(_nrt=False, forceinline=True)
def _exponentiate(work: Workspace, options: int) -> None:
    logs, best = work.scratch.option_log, -np.inf
    for option in range(options):
        best = max(best, logs[option])
    for option in range(options):
        below = logs[option] - best
        work.scratch.option_weight[option] = math.exp(below) if below > -50 else 0.0


@kernel(_nrt=False)
def shift_motifs(prior: Prior, work: Workspace) -> None:
    """Slide each motif over its empty edge lags, moving all its starts the other way."""
    motifs, logs, eta = work.motifs, work.scratch.option_log, prior.eta
    length, cells = len(eta), prior.vocabulary_size * len(eta)
    for k in range(len(motifs.shift)):
        motifs.shift[k] = 0
        if motifs.uses[k] == 0:
            continue
        table = motifs.table[k * cells : (k + 1) * cells]
        low, high = length, 0
        for row in range(0, cells, length):
            for lag in range(length):
                if table[row + lag] > eta[lag]:
                    low, high = min(low, lag), max(high, lag + 1)
        places = length - (high - low) + 1
        if places == 1:
            continue
        for place in range(places):
            logs[place] = 0.0
        for row in range(0, cells, length):
            for lag in range(low, high):
                count = table[row + lag] - eta[lag]
                for place in range(places if count > 0 else 0):
                    base = eta[lag - low + place]
                    logs[place] += math.lgamma(base + count) - math.lgamma(base)
        shift = motifs.shift[k] = low - _draw_option(work, places, _CHUNK + 1)
        for row in range(0, cells, length):
            for lag in range(length):
                inside = low <= lag + shift < high
                logs[lag] = table[row + lag + shift] - eta[lag + shift] if inside else 0.0
            for lag in range(length):
                table[row + lag] = logs[lag] + eta[lag]
    for o in work.scratch.live[: work.extent[LIVE]]:
        work.occurrences.start[o] += motifs.shift[work.occurrences.motif[o]]
