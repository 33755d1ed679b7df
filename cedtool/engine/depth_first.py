"""The inner loop of branch and bound: depth first, for a bounded amount of work."""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.engine.bounds import QuadraticModel, bound_node
from cedtool.engine.cells import (
    GROUP,
    HALVED,
    SIZE,
    child_key,
    measure_span,
    tightest_key,
)
from cedtool.engine.compiling import compiled, inlined
from cedtool.engine.constraints import Constraints, allows
from cedtool.engine.forest import MOST_DEPTH
from cedtool.engine.leaders import (
    NO_RIVAL,
    ROOM,
    TICKS,
    Leaders,
    admit,
    has_earlier_twin,
    last_wanted,
    list_nearby,
    may_beat,
    rival_of,
    rules_out,
)
from cedtool.engine.nodes import Nodes, append
from cedtool.engine.objective import TOLERANCE, ticks_of
from cedtool.engine.summaries import Forest, Workspace, summarise_cell
from cedtool.jit.kernels import by_reference

BOUNDS, SUMMARIES, CACHED = range(3)  # of `Worker.counters`

_BOUNDS_PER_SUMMARY = 2  # their rough ratio of time
_LEAST_SHARE = 1500  # bounds before a worker stops to share its nodes with an idle one
_ASPIRED_SHARE = 0.2  # of an estimated distance; the best segments of two tiles come far closer
_DEFERRED_ROOM = 1 << 15
_FIRST_PARKING = 1 << 16
_NO_CELL = -(1 << 62)
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@by_reference
class Worker(NamedTuple):
    """One thread's state."""

    number: int  # within its search
    first_slot: int
    slot_of_hash: Ints32
    counters: Ints
    aspiration: Floats
    scope: Ints32  # the spans of the batch's node that is being searched
    parts: Ints  # the slots of `scope`: 0, 1, ...
    stack: Nodes
    splits: Ints
    unfinished: Nodes  # still open
    parked: Nodes  # cannot beat the leaders, unless those change
    cell_ids: Ints
    slots: Ints
    space: Workspace
    model: QuadraticModel

    @classmethod
    def create(cls, forest: Forest, thread: int, number: int, segments: int) -> Self:
        depth = 3 * MOST_DEPTH * segments
        return cls(
            number,
            forest.first_cache_slot + thread * forest.cache_slots,
            np.zeros(1 << (4 * forest.cache_slots).bit_length(), np.int32),
            np.zeros(3, np.int64),
            np.empty(1),
            np.empty((segments, 4), np.int32),
            np.arange(segments),
            Nodes.with_room(depth, segments),
            np.empty(depth, np.int64),
            Nodes.with_room(_DEFERRED_ROOM + depth + 8, segments),
            Nodes.with_room(_FIRST_PARKING, segments),
            np.empty(segments, np.int64),
            np.empty(segments, np.int64),
            Workspace.create(segments, forest.cells.boxes.shape[1]),
            QuadraticModel.create(segments),
        )


@by_reference
class Round(NamedTuple):
    """What the threads share while they work through a batch of nodes."""

    batch: Nodes
    stride: int  # a worker takes every stride-th node
    budget: int  # bounds
    horizon: float  # nodes from these ticks on are not worth parking
    cutoffs: Floats  # each worker's ticks of `last_wanted`
    someone_idle: Ints


class Parent(NamedTuple):
    """The node that is being split."""

    ticks: float
    is_group: bool
    first_child: int  # on the stack


@compiled
def search_batch(
    forest: Forest,
    constraints: Constraints,
    worker: Worker,
    leaders: Leaders,
    round_: Round,
    position: int,
) -> int:
    """Search the batch from `position` on. Returns the position of the first node not taken."""
    batch, stack, cell_ids, slots = round_.batch, worker.stack, worker.cell_ids, worker.slots
    cells, counters = forest.cells, worker.counters
    worker.aspiration[0] = np.inf
    began, most_leaders = _work(counters), leaders.used[0] + ROOM
    while _may_go_on(worker, round_, _work(counters) - began) and leaders.used[0] < most_leaders:
        # A node of the batch is bounded afresh, as its bound was only as tight as it had to be.
        from_batch = stack.used[0] == 0
        if from_batch and position >= batch.used[0]:
            round_.someone_idle[0] = 1
            break
        if from_batch:
            source, index, split = batch, position, -1
            position += round_.stride
        else:
            stack.used[0] -= 1
            source, index, split = stack, stack.used[0], worker.splits[stack.used[0]]
        ticks, estimate = source.ticks[index], source.estimates[index]
        cutoff = round_.cutoffs[worker.number] = leaders.table[last_wanted(leaders), TICKS]
        for other in range(len(round_.cutoffs)):
            cutoff = min(cutoff, round_.cutoffs[other])
        if ticks > cutoff:
            _park(worker, round_, source.cell_ids[index], ticks, estimate)
            continue
        if counters[CACHED] + len(cell_ids) + 4 > forest.cache_slots:
            counters[CACHED] = 0
        for i in range(len(cell_ids)):
            cell_ids[i] = source.cell_ids[index, i]
            slots[i] = _slot_of(forest, worker, i)
            for column in range(4 if from_batch else 0):
                worker.scope[i, column] = cells.spans[slots[i], column]
        if from_batch:
            list_nearby(leaders, worker.scope, worker.parts)
        elif not may_beat(
            leaders, rival_of(leaders, cells.spans, slots), ticks, cells.spans, slots
        ):
            _park(worker, round_, cell_ids, ticks, estimate)
            continue

        parent_slot = -1 if from_batch else slots[split]
        is_group = not from_batch and cells.keys[parent_slot] == GROUP
        parent = Parent(ticks, is_group, stack.used[0])
        for which in range(1 if from_batch else 4):
            if not from_batch:
                cell_ids[split] = _child_id(forest, parent_slot, which)
                if cell_ids[split] == _NO_CELL:
                    continue
                slots[split] = _slot_of(forest, worker, split)
                if cells.summaries[slots[split], SIZE] < 0:
                    continue
            if allows(constraints, forest.segments.frame, cells.spans, slots):
                _bound_and_file(forest, constraints, worker, leaders, round_, cutoff, parent)
    while stack.used[0]:
        index = stack.used[0] = stack.used[0] - 1
        append(worker.unfinished, stack.cell_ids[index], stack.ticks[index], stack.estimates[index])
    return position


@compiled
def find_rivals(
    forest: Forest, worker: Worker, leaders: Leaders, indices: Ints, rivals: Ints32
) -> None:
    """For these parked nodes, the leader that each cannot beat, or NO_RIVAL."""
    parked, spans, slots = worker.parked, worker.scope, worker.parts
    last = rival = last_wanted(leaders)
    run = forest.segments.run
    for index in range(last + 1):
        leaders.nearby[index] = index
    for index in indices:
        ticks = parked.ticks[index]
        for i in range(len(slots)):
            cell_id = parked.cell_ids[index, i]
            if cell_id >= 0:
                measure_span(forest.segments, cell_id, spans[i])
            for column in range(4 if cell_id < 0 else 0):
                spans[i, column] = forest.cells.spans[~cell_id, column]
        # Neighbours in the list mostly have the same rival, which spares a look at all leaders.
        if (
            rival == last
            or may_beat(leaders, rival, ticks, spans, slots)
            or not rules_out(leaders, rival, spans, slots)
        ):
            rival = rival_of(leaders, spans, slots)
        rivals[index] = NO_RIVAL if may_beat(leaders, rival, ticks, spans, slots) else rival
        if rivals[index] == NO_RIVAL and has_earlier_twin(leaders, rival, run, spans, slots):
            rivals[index] = last  # which is checked again next time


@inlined
def _work(counters: Ints) -> int:
    return int(counters[BOUNDS] + _BOUNDS_PER_SUMMARY * counters[SUMMARIES])


@inlined
def _may_go_on(worker: Worker, round_: Round, work: int) -> bool:
    return bool(
        work < (min(_LEAST_SHARE, round_.budget) if round_.someone_idle[0] else round_.budget)
        and worker.unfinished.used[0] < _DEFERRED_ROOM
        and worker.parked.used[0] + 4 < len(worker.parked.ticks)
    )


@inlined
def _child_id(forest: Forest, slot: int, which: int) -> int:
    """The id of a cell's child 0 to 3, or `_NO_CELL`."""
    key, span = forest.cells.keys[slot], forest.cells.spans[slot]
    if key == GROUP:
        member = forest.cells.members[slot, which]
        return int(~member) if member >= 0 else _NO_CELL
    child = child_key(forest.segments, tightest_key(key, span), span[HALVED], which)
    return child if child >= 0 else _NO_CELL


@inlined
def _slot_of(forest: Forest, worker: Worker, part: int) -> int:
    """Where the cell of `part` is stored, after summarising it if need be."""
    cell_id = worker.cell_ids[part]
    if cell_id < 0:
        return int(~cell_id)
    bucket = ((np.uint64(cell_id) * _HASH_FACTOR) >> np.uint64(40)) & np.uint64(
        len(worker.slot_of_hash) - 1
    )
    place = worker.slot_of_hash[bucket]
    if place >= worker.counters[CACHED] or forest.cells.keys[worker.first_slot + place] != cell_id:
        place = worker.slot_of_hash[bucket] = worker.counters[CACHED]
        worker.counters[CACHED] += 1
        worker.counters[SUMMARIES] += 1
        forest.cells.keys[worker.first_slot + place] = cell_id
        summarise_cell(forest, worker.space, part, worker.first_slot + place)
    return int(worker.first_slot + place)


@inlined
def _bound_and_file(
    forest: Forest,
    constraints: Constraints,
    worker: Worker,
    leaders: Leaders,
    round_: Round,
    cutoff: float,
    parent: Parent,
) -> None:
    """Bound the node in `worker.cell_ids`, and drop, park, put off or stack it."""
    spans, slots = forest.cells.spans, worker.slots
    worker.counters[BOUNDS] += 1
    rival = rival_of(leaders, spans, slots)
    cutoff = min(cutoff, leaders.table[rival, TICKS])
    if cutoff == -np.inf:  # a proven match
        return
    aim = min(cutoff, worker.aspiration[0]) if parent.is_group else cutoff
    limit = (aim + 1) * TOLERANCE if parent.ticks <= cutoff else -np.inf
    bound, estimate, split, distance = bound_node(
        forest, worker.space, worker.model, slots, limit, constraints.max_distance
    )
    if bound == np.inf:
        return
    ticks = ticks_of(bound) if split < 0 else max(ticks_of(bound), parent.ticks)
    is_beaten = ticks > cutoff or not may_beat(leaders, rival, ticks, spans, slots)
    if is_beaten or has_earlier_twin(leaders, rival, forest.segments.run, spans, slots):
        _park(worker, round_, worker.cell_ids, ticks, estimate)
    elif split < 0:
        admit(leaders, ticks, bound, distance, spans, slots)
        list_nearby(leaders, worker.scope, worker.parts)
        _park(worker, round_, worker.cell_ids, ticks, estimate)  # in case it loses its place
    elif parent.is_group and (estimate < np.inf or ticks > aim):
        # Nodes of tiles are put off, to be searched best first. So are groups that cannot reach
        # the round's best estimate, the aspiration, which also limits how far bounds are tightened.
        aspired = min(estimate, _ASPIRED_SHARE * estimate)
        worker.aspiration[0] = min(worker.aspiration[0], ticks_of(aspired))
        append(worker.unfinished, worker.cell_ids, ticks, estimate)
    else:
        _push(worker, ticks, estimate, split, parent.first_child)


@inlined
def _park(worker: Worker, round_: Round, cell_ids: Ints, ticks: float, estimate: float) -> None:
    if ticks < round_.horizon:
        append(worker.parked, cell_ids, ticks, estimate)


@inlined
def _push(worker: Worker, ticks: float, estimate: float, split: int, first_sibling: int) -> None:
    """Put the node among its siblings on the stack, with the most promising on top."""
    stack = worker.stack
    top = place = stack.used[0]
    while place > first_sibling and (
        (stack.estimates[place - 1], stack.ticks[place - 1]) <= (estimate, ticks)
    ):
        place -= 1
        stack.used[0], worker.splits[place + 1] = place + 1, worker.splits[place]
        append(stack, stack.cell_ids[place], stack.ticks[place], stack.estimates[place])
    stack.used[0], worker.splits[place] = place, split
    append(stack, worker.cell_ids, ticks, estimate)
    stack.used[0] = top + 1
