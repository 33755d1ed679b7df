"""The counts that the sampler keeps up to date, and its random numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cedtool.core.arrays import Bools, Floats, Ints
from cedtool.core.jit import kernel
from cedtool.motifs.corpus import Indices, Observations
from cedtool.motifs.prior import Prior
from cedtool.motifs.state import RESERVED, State, Tally

MOST_MOTIFS = 250
_SPARE_MOTIFS = 32  # room to open new ones before the counts are next laid out

Random = NDArray[np.uint64]


class Motifs(NamedTuple):
    """Arrays by motif; the row after the last motif's is the background's, with one lag."""

    table: Floats  # flat motifs x words x lags: counts plus eta
    by_word: Floats  # words x motifs: `table` summed over lags
    total: Floats  # `table` summed over words and lags
    uses: Floats  # occurrences
    inverse: Floats  # 1 / total
    inverse_without: Floats  # the same, with one observation taken out
    pull: Floats  # uses / total
    shift: Ints  # how far the last sweep moved the starts


class Occurrences(NamedTuple):
    """Arrays by seat number. The background is kept like an occurrence, to spare branches."""

    motif: Indices
    start: Ints
    speed: Floats
    size: Floats
    cell: Indices  # where `table` has word 0 at this moment's lag
    cursor: Indices  # into the members


class Scratch(NamedTuple):
    live: Indices  # the seat numbers in use, roughly in order of time
    free: Indices
    active: Indices
    weight: Floats
    member_word: Indices
    member_moment: Indices
    member_cell: Indices
    member_repeat: Floats
    repeats: Floats
    option_cell: Indices
    option_motif: Indices
    option_speed: Floats
    option_weight: Floats
    option_log: Floats
    divisor: Floats


class Workspace(NamedTuple):
    seat: Indices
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
    room = max(min(known + _SPARE_MOTIFS, MOST_MOTIFS), known)
    table = np.tile(prior.eta, (room + 1, prior.vocabulary_size, 1))
    table[:known] += counted.tables
    table[room] = 0
    table[room, :, 0] = counted.background_words + 1
    by_word = table.sum(axis=2)
    uses, inverse, inverse_without, pull = np.zeros((4, room + 1))
    uses[:known] = counted.uses
    motifs = Motifs(
        table=table.ravel(),
        by_word=by_word.T.copy(),
        total=by_word.sum(axis=1),
        uses=uses,
        inverse=inverse,
        inverse_without=inverse_without,
        pull=pull,
        shift=np.zeros(room, np.int64),
    )

    # Room for the worst case; memory that is never touched costs nothing.
    count, seats = len(state.motif), RESERVED + 2 * len(data.word) + 1
    occurrences = Occurrences(
        motif=np.empty(seats, np.uint32),
        start=np.empty(seats, np.int64),
        speed=np.empty(seats),
        size=np.empty(seats),
        cell=np.empty(seats, np.uint32),
        cursor=np.empty(seats, np.uint32),
    )
    used = slice(RESERVED, RESERVED + count)
    occurrences.motif[:RESERVED], occurrences.motif[used] = room, state.motif
    occurrences.speed[:RESERVED], occurrences.speed[used] = 1, prior.speeds[state.speed]
    occurrences.size[:RESERVED], occurrences.size[used] = 1, counted.size
    occurrences.cell[:RESERVED] = room * table[0].size
    occurrences.start[used] = state.start

    options = len(prior.speeds) * (room + 1) * prior.length + 4
    scratch = Scratch(
        live=np.empty(seats, np.uint32),
        free=np.empty(seats, np.uint32),
        active=np.empty(seats, np.uint32),
        weight=np.empty(seats + room + prior.length),
        member_word=np.empty(seats, np.uint32),
        member_moment=np.empty(seats, np.uint32),
        member_cell=np.empty(seats, np.uint32),
        member_repeat=np.empty(seats),
        repeats=np.zeros(table[0].size),
        option_cell=np.zeros(options, np.uint32),
        option_motif=np.zeros(options, np.uint32),
        option_speed=np.zeros(options),
        option_weight=np.zeros(options),
        option_log=np.zeros(options),
        divisor=np.zeros(room + 4),
    )
    scratch.live[:count] = RESERVED + np.argsort(
        state.start / prior.speeds[state.speed], kind="stable"
    )
    return Workspace(
        seat=state.seat.copy(),
        motifs=motifs,
        occurrences=occurrences,
        scratch=scratch,
        in_background=counted.in_background.copy(),
        in_motifs=counted.in_motifs.copy(),
        extent=np.array([count, RESERVED + count, known]),
        random=np.array([seed], np.uint64),
        stop=stop,
    )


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
    table = motifs.table.reshape(len(used), prior.vocabulary_size, prior.length)
    return Tally(
        state=state,
        size=occurrences.size[live].astype(np.int64),
        tables=table[used] - prior.eta,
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
