"""Steps 2 and 3 of a sweep: occurrences redraw their motif, start and speed, and motifs shift."""

import math

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.jit.kernels import intrinsic_in, kernel
from cedtool.motifs.corpus import Indices
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import BACKGROUND
from cedtool.motifs.sampler.workspace import (
    LIVE,
    MOTIFS,
    WIDTH,
    SamplerScratch,
    inlined,
    inlined_sum,
    pick,
    uniform,
    vacant_motif,
)

_CHUNK = 32  # a product of this many counts cannot overflow
_NO_OFFSETS, _RISING = np.zeros(_CHUNK, np.uint32), np.arange(float(_CHUNK))


@intrinsic_in("cedtool.motifs.sampler.products")
def products(out: Floats, table: Floats, offsets: Indices, addends: Floats, count: int) -> None:
    """The arrays must be contiguous."""
    out[:WIDTH] = np.prod(
        table[offsets[:count, None] + np.arange(WIDTH)] + addends[:count, None], 0
    )


@kernel(_nrt=False)
def relabel(data: Observations, prior: Prior, work: SamplerScratch, first: int, budget: int) -> int:
    """Redraw each occurrence's motif, start and speed given its observations; then shift motifs.

    Occurrences are visited in the order of their first observations. An order by start would depend
    on what is being redrawn, and bias the chain. A call begins with number `first`. It returns the
    number to go on with after about `budget` multiplications, or 0 at the end.
    """
    motifs, occurrences, scratch = work.motifs, work.occurrences, work.scratch
    stride, room = len(motifs.uses), len(motifs.shift)
    if first == 0:
        _link_members(work)
    for x in range(first, work.counters[LIVE]):
        if budget < 0:
            return x
        o = scratch.live[x]
        size, old, speed = int(occurrences.size[o]), occurrences.motif[o], occurrences.speed[o]
        begins, ends = _place_members(data, prior, work, o, speed)
        old_lag, old_speed = int(begins * speed) - occurrences.start[o], speed
        _add_members(work, size, old, old_lag * stride + old, -1.0)

        vacant, options, same = vacant_motif(work), 0, 0
        rows = max(work.counters[MOTIFS], vacant + 1)
        motifs.uses[vacant] = prior.gamma if vacant < room else 0.0  # while it is an option
        for speed in prior.speeds:
            shifts = len(prior.eta) - int(ends * speed) + int(begins * speed)
            if shifts <= 0:
                continue
            if len(prior.speeds) > 1:
                _place_members(data, prior, work, o, speed)
            if speed == old_speed:
                same = options + (old // WIDTH * shifts + old_lag) * WIDTH + old % WIDTH
            for k in range(0, rows, WIDTH):
                _weigh_options(work, options, k, shifts, size, speed)
                options += shifts * WIDTH
        motifs.uses[vacant] = 0.0
        option = _draw_option(work, options, same, size > _CHUNK)
        budget -= options * size

        group = np.uint64(option // WIDTH)
        new, lag = scratch.group_motif[group] + option % WIDTH, scratch.group_lag[group]
        speed = scratch.group_speed[group]
        if len(prior.speeds) > 1:
            _place_members(data, prior, work, o, speed)
        _add_members(work, size, new, lag * stride + new, 1.0)
        occurrences.motif[o], occurrences.speed[o] = new, speed
        occurrences.start[o] = int(begins * speed) - lag
        if new != old:
            work.counters[MOTIFS] = max(work.counters[MOTIFS], new + 1)
            i = occurrences.head[o]
            for _ in range(size):
                motifs.by_word[data.word[i], old] -= 1
                motifs.by_word[data.word[i], new] += 1
                i = scratch.next_member[i]
    while work.counters[MOTIFS] > 0 and motifs.uses[work.counters[MOTIFS] - 1] == 0:
        work.counters[MOTIFS] -= 1
    _shift_motifs(prior, work)
    return 0


@inlined
def _link_members(work: SamplerScratch) -> None:
    """Chain the observations of each occurrence from its `head`, and list the live ones."""
    seat, head, scratch = work.seat, work.occurrences.head, work.scratch
    for back in range(len(seat)):
        i = np.uint64(len(seat) - 1 - back)
        scratch.next_member[i], head[seat[i]] = head[seat[i]], i
    head[BACKGROUND], live = len(seat), 0
    for first in range(len(seat)):
        scratch.live[np.uint64(live)] = seat[first]
        live += head[seat[first]] == first
    work.counters[LIVE] = live


@inlined
def _place_members(
    data: Observations, prior: Prior, work: SamplerScratch, o: int, speed: float
) -> tuple[float, float]:
    """Find each member's cell, with the first at lag 0, and how many earlier ones share it.

    Returns the times of the first member and the last.
    """
    scratch, stride, size = work.scratch, len(work.motifs.uses), int(work.occurrences.size[o])
    i, run, previous = work.occurrences.head[o], -1, np.uint32(0)
    begins = time = data.time[work.moment[i]]
    for e in range(size):
        time = data.time[work.moment[i]]
        lag = int(time * speed) - int(begins * speed)
        cell = np.uint32((data.word[i] * len(prior.eta) + lag) * stride)
        run, previous, i = (run + 1) & -int(cell == previous), cell, scratch.next_member[i]
        scratch.member_cell[e], scratch.member_repeat[e] = cell, run
    if len(prior.speeds) > 1:  # a lag then spans several moments, so equal cells lie apart
        for e in range(size):
            scratch.member_repeat[e] = scratch.repeats[scratch.member_cell[e]]
            scratch.repeats[scratch.member_cell[e]] += 1
        for e in range(size):
            scratch.repeats[scratch.member_cell[e]] = 0
    return begins, time


@inlined
def _add_members(work: SamplerScratch, size: int, k: int, origin: int, amount: float) -> None:
    for e in range(size):
        work.motifs.table[np.uint64(origin + work.scratch.member_cell[e])] += amount
    work.motifs.total[np.uint64(k)] += amount * size
    work.motifs.uses[np.uint64(k)] += amount


@inlined
def _weigh_options(
    work: SamplerScratch, begin: int, k: int, shifts: int, size: int, speed: float
) -> None:
    """Weigh `WIDTH` motifs from k on, with the first member at each of `shifts` lags.

    The likelihood is the Dirichlet-multinomial one. Beyond one chunk, weights are logarithms.
    """
    motifs, scratch = work.motifs, work.scratch
    factor, product = scratch.factor, scratch.product
    uses, totals = motifs.uses[k:], motifs.total[k:]
    for low in range(0, size, _CHUNK):
        count = min(_CHUNK, size - low)
        density = 1.0 if speed == 1 else speed ** float(count - (low == 0))
        for j in range(WIDTH):
            factor[j] = totals[j] + low
        products(factor, factor, _NO_OFFSETS, _RISING, count)
        for j in range(WIDTH):
            factor[j] = density * (1.0 if low else uses[j]) / factor[j]
        cells, repeats = scratch.member_cell[low:], scratch.member_repeat[low:]
        for lag in range(shifts):
            products(product, motifs.table[lag * len(motifs.uses) + k :], cells, repeats, count)
            option = np.uint64(begin + lag * WIDTH)
            for j in range(np.uint64(WIDTH)):
                weight = product[j] * factor[j]
                if size > _CHUNK:
                    weight = np.log(weight) if uses[j] else -np.inf
                    weight += scratch.option_weight[option + j] if low else 0.0
                scratch.option_weight[option + j] = weight
            group = option // np.uint64(WIDTH)
            scratch.group_motif[group], scratch.group_lag[group] = k, lag
            scratch.group_speed[group] = speed


@inlined_sum
def _draw_option(work: SamplerScratch, options: int, likeliest: int, are_logs: bool) -> int:
    """An index drawn by `option_weight`. Trying the `likeliest` first mostly spares a search."""
    weight = work.scratch.option_weight
    if are_logs:
        best = -np.inf
        for option in range(options):
            best = max(best, weight[option])
        for option in range(options):
            below = weight[option] - best
            weight[option] = math.exp(below) if below > -50 else 0.0
    total = 0.0
    for option in range(options):
        total += weight[option]
    point = uniform(work.random) * total - weight[likeliest]
    if point < 0:
        return likeliest
    weight[likeliest] = 0.0
    return pick(weight, options, point)


@inlined
def _shift_motifs(prior: Prior, work: SamplerScratch) -> None:
    """Slide each motif over its empty edge lags, moving all its starts the other way."""
    motifs, logs, eta = work.motifs, work.scratch.option_weight, prior.eta
    length, cells = len(eta), prior.vocabulary_size * len(eta)
    for k in range(len(motifs.shift)):
        motifs.shift[k] = 0
        if motifs.uses[k] == 0:
            continue
        table = motifs.table[k :: len(motifs.uses)]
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
        shift = motifs.shift[k] = low - _draw_option(work, places, low, True)
        for row in range(0, cells, length):
            for lag in range(length):
                inside = low <= lag + shift < high
                logs[lag] = table[row + lag + shift] - eta[lag + shift] if inside else 0.0
            for lag in range(length):
                table[row + lag] = logs[lag] + eta[lag]
    for o in work.scratch.live[: work.counters[LIVE]]:
        work.occurrences.start[o] += motifs.shift[work.occurrences.motif[o]]
