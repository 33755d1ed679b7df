"""The counts that the sampler keeps up to date, and its random numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Floats, Ints
from cedtool.jit.kernels import by_reference, kernel
from cedtool.motifs.corpus import Indices
from cedtool.motifs.sampler.observations import Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.state import RESERVED, State, Tally

WIDTH = 8  # motifs that are weighed side by side, in vector registers
MOST_MOTIFS = 250
_SPARE_MOTIFS = 28  # room to open new ones before the counts are next laid out

# Indices into `SamplerScratch.counters`: the occurrences alive; the seat numbers and the motif
# rows ever used; and while reseating, the free seats, the occurrences begun and those under way.
LIVE, SEATS, MOTIFS, FREE, ARRIVED, ACTIVE = range(6)

Random = NDArray[np.uint64]
inlined = kernel(_nrt=False, forceinline=True)
inlined_sum = kernel(_nrt=False, forceinline=True, vector_math=True)


@by_reference
class MotifCounts(NamedTuple):
    """Arrays by motif; the row after the last motif's is the background's, with one lag."""

    table: Floats  # flat words x lags x motifs: counts plus eta
    by_word: Floats  # words x motifs: `table` summed over lags
    total: Floats  # `table` summed over words and lags
    uses: Floats  # occurrences
    inverse: Floats  # 1 / total
    use_per_count: Floats  # uses / total
    shift: Ints  # how far the last sweep moved the starts


@by_reference
class Seats(NamedTuple):
    """Arrays by seat number. The background is kept like an occurrence, to spare branches."""

    motif: Indices
    start: Ints
    speed: Floats
    size: Floats
    unit: Floats  # of an active seat: its weight per observation and count
    place: Indices  # in the list of active seats
    cell: Indices  # where `table` has word 0 at this moment's lag
    head: Indices  # its first observation


@by_reference
class Scratch(NamedTuple):
    """Arrays that the kernels would otherwise allocate."""

    live: Indices  # the seat numbers in use, roughly in order of time
    free: Indices
    active: Indices  # the seats that cover the present moment
    seat_cell: Indices
    next_member: Indices  # by observation: the next one of its occurrence
    member_cell: Indices
    seat_scale: Floats
    weight: Floats
    member_repeat: Floats
    word_weight: Floats
    repeats: Indices  # by cell
    group_motif: Ints  # a group is `WIDTH` options: motifs from this one on, at one lag and speed
    group_lag: Ints
    group_speed: Floats
    option_weight: Floats
    factor: Floats
    product: Floats


@by_reference
class SamplerScratch(NamedTuple):
    seat: Indices
    moment: Indices
    motifs: MotifCounts
    occurrences: Seats
    scratch: Scratch
    in_background: Floats
    in_motifs: Floats
    counters: Ints
    random: Random


def open_workspace(data: Observations, prior: Prior, counted: Tally, seed: int) -> SamplerScratch:
    """Lay out `counted` for sweeps, which then change it in place of recounting."""
    state, known = counted.state, len(counted.tables)
    room = max(min(known + _SPARE_MOTIFS, MOST_MOTIFS), known) // WIDTH * WIDTH + WIDTH - 1
    flat = np.tile(np.repeat(prior.eta, room + 1), prior.vocabulary_size)
    table = tables_of(prior, flat)
    table[:known] += counted.tables
    table[room] = 0
    table[room, :, 0] = counted.background_words + 1
    by_word = table.sum(axis=2)
    uses, inverse, use_per_count = np.zeros((3, room + 1))
    uses[:known], shift = counted.uses, np.zeros(room, np.int64)
    total = by_word.sum(axis=1)
    motifs = MotifCounts(flat, by_word.T.copy(), total, uses, inverse, use_per_count, shift)

    # Room for the worst case; memory that is never touched costs nothing.
    most = RESERVED + 2 * len(data.word) + 8 + room + prior.length
    motif, place, cell, head, *lists = (np.empty(most, np.uint32) for _ in range(10))
    speed, size, unit, *weights = (np.empty(most) for _ in range(6))
    start, used = np.empty(most, np.int64), slice(RESERVED, RESERVED + len(state.motif))
    motif[:RESERVED], motif[used] = room, state.motif
    speed[:RESERVED], speed[used] = (1, 0), prior.speeds[state.speed]
    size[:RESERVED], size[used] = 1, counted.size
    cell[:RESERVED], unit[:RESERVED], start[used] = room, 0, state.start

    groups = len(prior.speeds) * (room + 1) // WIDTH * prior.length
    by_cell = np.empty(prior.vocabulary_size), np.zeros(table.size, np.uint32)
    by_group = *np.empty((2, groups), np.int64), np.empty(groups), np.empty(groups * WIDTH)
    scratch = Scratch._make([*lists, *weights, *by_cell, *by_group, *np.empty((2, WIDTH))])
    scratch.live[: len(state.motif)] = np.arange(used.start, used.stop)
    return SamplerScratch(
        seat=state.seat.copy(),
        moment=np.repeat(np.arange(len(data.time), dtype=np.uint32), np.diff(data.first)),
        motifs=motifs,
        occurrences=Seats(motif, start, speed, size, unit, place, cell, head),
        scratch=scratch,
        in_background=counted.in_background.copy(),
        in_motifs=counted.in_motifs.copy(),
        counters=np.array([len(state.motif), used.stop, known, 0, 0, 0]),
        random=np.array([seed], np.uint64),
    )


def tables_of(prior: Prior, table: Floats) -> Floats:
    """A motifs x words x lags view of `MotifCounts.table`."""
    return table.reshape(prior.vocabulary_size, prior.length, -1).transpose(2, 0, 1)


def read_tally(prior: Prior, work: SamplerScratch) -> Tally:
    """The present state of a workspace, with its counts."""
    occurrences, motifs = work.occurrences, work.motifs
    live = work.scratch.live[: work.counters[LIVE]]
    renumbered = np.arange(work.counters[SEATS], dtype=np.uint32)
    renumbered[live] = np.arange(RESERVED, RESERVED + len(live))
    used = motifs.uses > 0
    state = State(
        seat=renumbered.take(work.seat),
        motif=(np.cumsum(used) - 1)[occurrences.motif[live]],
        start=occurrences.start[live],
        speed=np.searchsorted(prior.speeds, occurrences.speed[live]),
    )
    table = tables_of(prior, motifs.table)
    return Tally(
        state=state,
        size=occurrences.size[live].astype(np.int64),
        tables=np.subtract(table[used], prior.eta, order="C"),
        background_words=table[-1, :, 0] - 1,
        in_background=work.in_background.copy(),
        in_motifs=work.in_motifs.copy(),
    )


@inlined
def uniform(random: Random) -> float:
    """The next number in [0, 1) of the SplitMix64 sequence."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    z = random[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inlined
def pick(weight: Floats, count: int, point: float) -> int:
    """The index at which the running sum of the first `count` weights passes `point`."""
    chosen, running = 0, 0.0
    for x in range(count - 1):
        running += weight[x]
        chosen += running <= point
    while chosen > 0 and weight[chosen] == 0:  # rounding must not select the impossible
        chosen -= 1
    return chosen


@inlined
def vacant_motif(work: SamplerScratch) -> int:
    """The first unused motif row; the background's row if there is none."""
    k = 0
    while work.motifs.uses[k] > 0:
        k += 1
    return k
