"""The counts that the sampler keeps up to date, and its random numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.jit import kernel
from cedtool.motifs.sampler.corpus import Indices, Observations
from cedtool.motifs.sampler.prior import Prior
from cedtool.motifs.sampler.products import WIDTH
from cedtool.motifs.sampler.state import RESERVED, State, Tally

MOST_MOTIFS = 250
_SPARE_MOTIFS = 28  # room to open new ones before the counts are next laid out

Random = NDArray[np.uint64]


class Motifs(NamedTuple):
    """Arrays by motif; the row after the last motif's is the background's, with one lag."""

    table: Floats  # flat words x lags x motifs: counts plus eta
    by_word: Floats  # words x motifs: `table` summed over lags
    total: Floats  # `table` summed over words and lags
    uses: Floats  # occurrences
    inverse: Floats  # 1 / total
    pull: Floats  # uses / total
    shift: Ints  # how far the last sweep moved the starts


class Occurrences(NamedTuple):
    """Arrays by seat number. The background is kept like an occurrence, to spare branches."""

    motif: Indices
    start: Ints
    speed: Floats
    size: Floats
    unit: Floats  # of an active seat: its weight per observation and count
    place: Indices  # in the list of active seats
    cell: Indices  # where `table` has word 0 at this moment's lag
    head: Indices  # its first observation


class Scratch(NamedTuple):
    live: Indices  # the seat numbers in use, roughly in order of time
    free: Indices
    active: Indices
    seat_scale: Floats
    seat_cell: Indices
    last_known: Floats
    weight: Floats
    next_member: Indices
    member_cell: Indices
    member_repeat: Floats
    repeats: Indices
    group_motif: Ints  # a group is `WIDTH` options: motifs from this one on, at one lag and speed
    group_lag: Ints
    group_speed: Floats
    option_weight: Floats
    factor: Floats
    product: Floats


class Workspace(NamedTuple):
    seat: Indices
    moment: Indices
    motifs: Motifs
    occurrences: Occurrences
    scratch: Scratch
    in_background: Floats
    in_motifs: Floats
    extent: Ints  # see the indices below
    random: Random
    stop: Bools  # set by another thread to abandon the sweep


LIVE, SEATS, MOTIFS = range(3)  # `extent`: live occurrences; seat numbers and motif rows ever used


def open_workspace(
    data: Observations, prior: Prior, counted: Tally, seed: int, stop: Bools
) -> Workspace:
    """Lay out `counted` for sweeps, which then change it in place of recounting."""
    state, known = counted.state, len(counted.tables)
    room = max(min(known + _SPARE_MOTIFS, MOST_MOTIFS), known) // WIDTH * WIDTH + WIDTH - 1
    flat = np.tile(np.repeat(prior.eta, room + 1), prior.vocabulary_size)
    table = tables_of(prior, flat)
    table[:known] += counted.tables
    table[room] = 0
    table[room, :, 0] = counted.background_words + 1
    by_word = table.sum(axis=2)
    uses, inverse, pull = np.zeros((3, room + 1))
    uses[:known] = counted.uses
    motifs = Motifs(
        table=flat,
        by_word=by_word.T.copy(),
        total=by_word.sum(axis=1),
        uses=uses,
        inverse=inverse,
        pull=pull,
        shift=np.zeros(room, np.int64),
    )

    # Room for the worst case; memory that is never touched costs nothing.
    count, seats = len(state.motif), RESERVED + 2 * len(data.word) + 8
    occurrences = Occurrences(
        motif=np.empty(seats, np.uint32),
        start=np.empty(seats, np.int64),
        speed=np.empty(seats),
        size=np.empty(seats),
        unit=np.empty(seats),
        place=np.empty(seats, np.uint32),
        cell=np.empty(seats, np.uint32),
        head=np.empty(seats, np.uint32),
    )
    used = slice(RESERVED, RESERVED + count)
    occurrences.motif[:RESERVED], occurrences.motif[used] = room, state.motif
    occurrences.speed[:RESERVED], occurrences.speed[used] = (1, 0), prior.speeds[state.speed]
    occurrences.size[:RESERVED], occurrences.size[used] = 1, counted.size
    occurrences.cell[:RESERVED] = room
    occurrences.unit[:RESERVED] = 0
    occurrences.start[used] = state.start

    groups = len(prior.speeds) * (room + 1) // WIDTH * prior.length
    scratch = Scratch(
        live=np.empty(seats, np.uint32),
        free=np.empty(seats, np.uint32),
        active=np.empty(seats, np.uint32),
        seat_scale=np.empty(seats),
        seat_cell=np.empty(seats, np.uint32),
        last_known=np.empty(prior.vocabulary_size),
        weight=np.empty(seats + room + prior.length),
        next_member=np.empty(seats, np.uint32),
        member_cell=np.empty(seats, np.uint32),
        member_repeat=np.empty(seats),
        repeats=np.zeros(table.size, np.uint32),
        group_motif=np.empty(groups, np.int64),
        group_lag=np.empty(groups, np.int64),
        group_speed=np.empty(groups),
        option_weight=np.empty(groups * WIDTH),
        factor=np.empty(WIDTH),
        product=np.empty(WIDTH),
    )
    scratch.live[:count] = RESERVED + np.argsort(
        state.start / prior.speeds[state.speed], kind="stable"
    )
    return Workspace(
        seat=state.seat.copy(),
        moment=np.repeat(np.arange(len(data.time), dtype=np.uint32), np.diff(data.first)),
        motifs=motifs,
        occurrences=occurrences,
        scratch=scratch,
        in_background=counted.in_background.copy(),
        in_motifs=counted.in_motifs.copy(),
        extent=np.array([count, RESERVED + count, known]),
        random=np.array([seed], np.uint64),
        stop=stop,
    )


def tables_of(prior: Prior, table: Floats) -> Floats:
    """A motifs x words x lags view of `Motifs.table`."""
    return table.reshape(prior.vocabulary_size, prior.length, -1).transpose(2, 0, 1)


def read_tally(prior: Prior, work: Workspace) -> Tally:
    """The present state of a workspace, with its counts."""
    occurrences, motifs = work.occurrences, work.motifs
    live = work.scratch.live[: work.extent[LIVE]]
    renumbered = np.arange(work.extent[SEATS], dtype=np.uint32)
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


@kernel(_nrt=False, forceinline=True)
def uniform(random: Random) -> float:
    """The next number in [0, 1) of the SplitMix64 sequence."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    z = random[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@kernel(_nrt=False, forceinline=True)
def pick(weight: Floats, count: int, point: float) -> int:
    """The index at which the running sum of the first `count` weights passes `point`."""
    chosen, running = 0, 0.0
    for x in range(count - 1):
        running += weight[x]
        chosen += running <= point
    while chosen > 0 and weight[chosen] == 0:  # rounding must not select the impossible
        chosen -= 1
    return chosen


@kernel(_nrt=False, forceinline=True)
def vacant_motif(work: Workspace) -> int:
    """The first unused motif row; the background's row if there is none."""
    k = 0
    while work.motifs.uses[k] > 0:
        k += 1
    return k
