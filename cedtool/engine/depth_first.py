"""The inner loop of branch and bound: depth first, for a bounded amount of work."""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.core.jit import by_reference
from cedtool.engine.bounds import QuadraticModel, bound_node, evaluate
from cedtool.engine.cells import (
    FIRST_END,
    FIRST_START,
    GROUP,
    HALVED,
    SIZE,
    child_key,
    tightest_key,
)
from cedtool.engine.compiling import compiled, inlined
from cedtool.engine.constraints import Constraints, allows
from cedtool.engine.forest import MOST_DEPTH, Forest
from cedtool.engine.nodes import Nodes, append
from cedtool.engine.objective import TOLERANCE, ticks_of
from cedtool.engine.summaries import Workspace, summarise_cell

TICKS, COST, DISTANCE, ASPIRATION = range(4)  # of `Worker.best`
BOUNDS, SUMMARIES, CACHED = range(3)  # of `Worker.counters`

_BOUNDS_PER_SUMMARY = 2  # their rough ratio of time
_LEAST_SHARE = 1500  # bounds before a worker stops to share its nodes with an idle one
_ASPIRED_GAIN = 0.8  # the share by which a match is assumed to beat the estimate of its tiles
_DEFERRED_ROOM = 1 << 15
_FIRST_PARKING = 1 << 16
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@by_reference
class Worker(NamedTuple):
    """One thread's state."""

    number: int  # within its search
    first_slot: int
    slot_of_hash: Ints32
    counters: Ints
    best: Floats
    best_rows: Ints  # segments x (start, end)
    stack: Nodes
    splits: Ints
    unfinished: Nodes  # must be searched before the best match is proven
    parked: Nodes  # cannot hold this match, but may hold a later one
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
            np.empty(4),
            np.zeros((segments, 2), np.int64),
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
    best_ticks: Floats  # one for each worker
    someone_idle: Ints


class Parent(NamedTuple):
    """The node that is being split."""

    ticks: float
    is_group: bool
    first_child: int  # on the stack


@compiled
def search_batch(
    forest: Forest, constraints: Constraints, worker: Worker, round_: Round, position: int
) -> int:
    """Search the batch from `position` on. Returns the position of the first node not taken."""
    batch, stack, cell_ids, slots = round_.batch, worker.stack, worker.cell_ids, worker.slots
    cells, counters = forest.cells, worker.counters
    worker.best[ASPIRATION] = np.inf
    began = _work(counters)
    while _may_go_on(worker, round_, _work(counters) - began):
        # A node of the batch is bounded afresh, as the cutoff and the earlier matches have changed.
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
        ticks, estimate, cutoff = source.ticks[index], source.estimates[index], worker.best[TICKS]
        for other in round_.best_ticks:
            cutoff = min(cutoff, other)
        if ticks > cutoff:
            _park(worker, round_, source.cell_ids[index], ticks, estimate)
            continue
        if counters[CACHED] + len(cell_ids) + 4 > forest.cache_slots:
            counters[CACHED] = 0
        for i in range(len(cell_ids)):
            cell_ids[i] = source.cell_ids[index, i]
            slots[i] = _slot_of(forest, worker, i)

        parent_slot = -1 if from_batch else slots[split]
        is_group = not from_batch and cells.keys[parent_slot] == GROUP
        parent = Parent(ticks, is_group, stack.used[0])
        for which in range(1 if from_batch else 4):
            if not from_batch:
                if not _child_id(forest, parent_slot, which, cell_ids[split:]):
                    continue
                slots[split] = _slot_of(forest, worker, split)
                if cells.summaries[slots[split], SIZE] < 0:
                    continue
            if allows(constraints, forest.segments.frame, cells.spans, slots):
                _bound_and_file(forest, constraints, worker, round_, cutoff, parent)
    for index in range(stack.used[0] - 1, -1, -1):
        append(worker.unfinished, stack.cell_ids[index], stack.ticks[index], stack.estimates[index])
    stack.used[0] = 0
    return position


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
def _child_id(forest: Forest, slot: int, which: int, cell_id: Ints) -> bool:
    """Write the id of a cell's child 0 to 3, if there is one."""
    key, span = forest.cells.keys[slot], forest.cells.spans[slot]
    if key == GROUP:
        cell_id[0] = ~forest.cells.members[slot, which]
        return bool(cell_id[0] < 0)
    cell_id[0] = child_key(forest.segments, tightest_key(key, span), span[HALVED], which)
    return bool(cell_id[0] >= 0)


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
        segments, fits, objective, cells = (
            forest.segments,
            forest.fits,
            forest.objective,
            forest.cells,
        )
        slot = worker.first_slot + place
        cells.keys[slot], span, summary = cell_id, cells.spans[slot], cells.summaries[slot]
        summarise_cell(
            segments, fits, objective, worker.space, part, cell_id, span, summary, np.False_
        )
    return int(worker.first_slot + place)


@inlined
def _bound_and_file(
    forest: Forest,
    constraints: Constraints,
    worker: Worker,
    round_: Round,
    cutoff: float,
    parent: Parent,
) -> None:
    """Bound the node in `worker.cell_ids`, and drop, park, put off or stack it."""
    worker.counters[BOUNDS] += 1
    aim = min(cutoff, worker.best[ASPIRATION]) if parent.is_group else cutoff
    bound, estimate, split = bound_node(
        forest,
        worker.space,
        worker.model,
        worker.slots,
        (aim + 1) * TOLERANCE,
        constraints.max_distance,
    )
    if bound == np.inf:
        return
    ticks = ticks_of(bound) if split < 0 else max(ticks_of(bound), parent.ticks)
    if ticks > cutoff or not _precedes_best(worker, ticks, forest.cells.spans):
        _park(worker, round_, worker.cell_ids, ticks, estimate)
    elif split < 0:
        _record_best(forest, worker, ticks)
        round_.best_ticks[worker.number] = ticks
        _park(worker, round_, worker.cell_ids, ticks, estimate)
    elif parent.is_group and (estimate < np.inf or ticks > aim):
        # Nodes of tiles are put off, to be searched best first. So that their bounds stay cheap
        # before any match is known, those are tightened only up to an aspiration: a likely cost.
        aspiration = (
            ticks_of(estimate - _ASPIRED_GAIN * abs(estimate)) if estimate < np.inf else aim
        )
        worker.best[ASPIRATION] = min(worker.best[ASPIRATION], aspiration)
        append(worker.unfinished, worker.cell_ids, ticks, estimate)
    else:
        _push(worker, ticks, estimate, split, parent.first_child)


@inlined
def _precedes_best(worker: Worker, ticks: float, spans: Ints32) -> bool:
    """Of equal costs the earliest start wins, then the earliest end, segment by segment."""
    if ticks != worker.best[TICKS]:
        return bool(ticks < worker.best[TICKS])
    for i in range(len(worker.slots)):
        for side in range(2):
            row = spans[worker.slots[i], FIRST_END if side else FIRST_START]
            if row != worker.best_rows[i, side]:
                return bool(row < worker.best_rows[i, side])
    return False


@inlined
def _record_best(forest: Forest, worker: Worker, ticks: float) -> None:
    spans, slots = forest.cells.spans, worker.slots
    distance, cost = evaluate(
        forest.segments.prefixes,
        forest.segments.frame,
        forest.objective,
        spans,
        slots,
        worker.space.histograms,
    )
    worker.best[TICKS], worker.best[COST], worker.best[DISTANCE] = ticks, cost, distance
    for i in range(len(slots)):
        worker.best_rows[i, 0] = spans[slots[i], FIRST_START]
        worker.best_rows[i, 1] = spans[slots[i], FIRST_END]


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
