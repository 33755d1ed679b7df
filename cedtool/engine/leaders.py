"""The best matches found so far, and which of them a node must beat.

No two leaders clash. A candidate joins them by beating the last one that is wanted and every leader
that it clashes with, which then leaves. Of equal ticks the earliest start wins, then the earliest
end, segment by segment.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.engine.cells import FIRST_END, FIRST_START, LAST_END, LAST_START
from cedtool.engine.compiling import inlined, internal
from cedtool.jit.kernels import by_reference

# Columns of an entry. From ROWS on come the start and the end of each segment.
COST, DISTANCE, TICKS, ROWS = range(4)

ROOM = 256  # for new leaders in one round
NO_RIVAL = -1


@by_reference
class Leaders(NamedTuple):
    """The first `used[0]` entries, best first. The next holds the ticks that all must be below."""

    table: Floats
    used: Ints
    top: int
    one_to_one: bool
    may_move: bool  # a segment's time matters neither to its cost nor to its lags
    nearby: Ints  # the leaders that may clash with the present nodes, in order; then `last_wanted`

    @classmethod
    def of(
        cls, entries: Floats, ceiling: float, top: int, one_to_one: bool, may_move: bool
    ) -> Self:
        table = np.empty((len(entries) + ROOM + 8, entries.shape[1]))
        table[: len(entries)], table[len(entries)] = entries, -1.0
        table[len(entries), TICKS] = ceiling
        nearby = np.empty(len(table), np.int64)
        return cls(table, np.array([len(entries)]), top, one_to_one, may_move, nearby)

    @property
    def entries(self) -> Floats:
        return self.table[: self.used[0]]


def merged(lists: Sequence[Floats], one_to_one: bool) -> Floats:
    """The leaders among the entries of several threads."""
    entries = np.concatenate(lists)
    entries = entries[np.lexsort(entries[:, TICKS:].T[::-1])]
    firsts = np.flatnonzero(np.r_[True, (entries[1:, ROWS:] != entries[:-1, ROWS:]).any(axis=1)])
    # An entry of every list clashes with no other.
    is_kept = np.diff(firsts, append=len(entries)) >= len(lists)
    entries = entries[firsts]
    doubtful = np.flatnonzero(~is_kept)
    while len(doubtful):
        is_kept[doubtful[0]] = True
        starts, ends = entries[doubtful, ROWS::2], entries[doubtful, ROWS + 1 :: 2]
        overlap = (starts[:, :, None] < ends[0]) & (ends[:, :, None] > starts[0])
        clash = overlap.any(axis=(1, 2)) if one_to_one else overlap.diagonal(0, 1, 2).all(axis=1)
        doubtful = doubtful[~clash]
    return entries[is_kept]


def places_in(entries: Floats, former: Floats) -> Ints32:
    """Where each `former` entry now stands, or NO_RIVAL. So the last maps NO_RIVAL to itself."""
    places = {entry[ROWS:].tobytes(): place for place, entry in enumerate(entries)}
    own = [places.get(entry[ROWS:].tobytes(), NO_RIVAL) for entry in former]
    return np.array([*own, NO_RIVAL], np.int32)


@inlined
def last_wanted(leaders: Leaders) -> int:
    """The entry that every new leader must beat."""
    return int(min(leaders.top - 1, leaders.used[0]))


@inlined
def list_nearby(leaders: Leaders, spans: Ints32, slots: Ints) -> None:
    """Let `rival_of` look only at the leaders that clash with some candidate of these cells."""
    count = 0
    for index in range(last_wanted(leaders)):
        leaders.nearby[count] = index
        count += _overlaps(leaders, index, spans, slots, FIRST_START, LAST_END)
    leaders.nearby[count] = last_wanted(leaders)


@internal
def rival_of(leaders: Leaders, spans: Ints32, slots: Ints) -> int:
    """The best entry that every candidate of these cells would have to beat."""
    last, place = last_wanted(leaders), 0
    while leaders.nearby[place] < last and not rules_out(
        leaders, leaders.nearby[place], spans, slots
    ):
        place += 1
    return int(leaders.nearby[place])


@inlined
def rules_out(leaders: Leaders, index: int, spans: Ints32, slots: Ints) -> bool:
    """Whether a leader clashes with every candidate of these cells."""
    return _overlaps(leaders, index, spans, slots, LAST_START, FIRST_END)


@inlined
def _overlaps(
    leaders: Leaders, index: int, spans: Ints32, slots: Ints, start_column: int, end_column: int
) -> bool:
    """In every segment with its own; if one to one, in any segment with any."""
    for i in range(len(slots)):
        start, end = spans[slots[i], start_column], spans[slots[i], end_column]
        for j in range(len(slots)) if leaders.one_to_one else range(i, i + 1):
            column = ROWS + 2 * j
            overlap = (
                start < leaders.table[index, column + 1] and end > leaders.table[index, column]
            )
            if overlap == leaders.one_to_one:
                return bool(overlap)
    return not leaders.one_to_one


@inlined
def has_earlier_twin(leaders: Leaders, rival: int, run: Ints32, spans: Ints32, slots: Ints) -> bool:
    """Whether every candidate of these cells loses to itself with one segment a row earlier.

    Among equal frames that move changes no cost. So a segment there wins only if it starts with
    them, or where another segment ends: that of a leader, or in a repeat its own partner.
    This is said only once the rival has such a segment too. Until then, twins are good leaders.
    """
    for i in range(len(slots) if leaders.may_move and rival < leaders.used[0] else 0):
        start, end = leaders.table[rival, ROWS + 2 * i], leaders.table[rival, ROWS + 2 * i + 1]
        first, last = spans[slots[i], FIRST_START], spans[slots[i], LAST_START]
        is_free = run[spans[slots[i], LAST_END]] < first and run[int(end)] <= start
        for j in range(i if is_free else 0):
            is_free &= spans[slots[j], LAST_END] < first
        for index in range(last_wanted(leaders) if is_free else 0):
            for column in range(ROWS + 1, leaders.table.shape[1], 2):
                is_free &= not first <= leaders.table[index, column] <= last
        if is_free:
            return True
    return False


@inlined
def may_beat(leaders: Leaders, index: int, ticks: float, spans: Ints32, slots: Ints) -> bool:
    """Whether a node with this bound can hold a candidate that comes before an entry."""
    ours, column = ticks, TICKS
    while ours == leaders.table[index, column] and column + 1 < leaders.table.shape[1]:
        place = column - TICKS
        ours = spans[slots[place >> 1], FIRST_END if place & 1 else FIRST_START]
        column += 1
    return bool(ours < leaders.table[index, column])


@internal
def admit(
    leaders: Leaders, ticks: float, cost: float, distance: float, spans: Ints32, slots: Ints
) -> None:
    """Add a match of single segments that beats its `rival_of`."""
    table, place, kept = leaders.table, 0, 0
    for index in range(leaders.used[0] + 1):
        if index == leaders.used[0] or not rules_out(leaders, index, spans, slots):
            place += not may_beat(leaders, index, ticks, spans, slots)
            _copy(table, index, kept)
            kept += 1
    leaders.used[0] = kept
    for index in range(kept, place, -1):
        _copy(table, index - 1, index)
    table[place, COST], table[place, DISTANCE], table[place, TICKS] = cost, distance, ticks
    for i in range(len(slots)):
        table[place, ROWS + 2 * i] = spans[slots[i], FIRST_START]
        table[place, ROWS + 2 * i + 1] = spans[slots[i], FIRST_END]


@inlined
def _copy(table: Floats, source: int, target: int) -> None:
    for column in range(table.shape[1]):
        table[target, column] = table[source, column]
