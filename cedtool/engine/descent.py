"""The inner loop of branch and bound: depth first, for a bounded amount of work."""

from typing import NamedTuple, Self

import numpy as np

from cedtool.core.arrays import Floats, Ints, Ints32
from cedtool.engine.appraisal import Model, appraise, evaluate
from cedtool.engine.cells import FIRST_END, FIRST_START, GROUP, HALVED, SIZE, fitted, part_of
from cedtool.engine.compiling import compiled, inlined
from cedtool.engine.constraints import Constraints, allows
from cedtool.engine.enclosure import Workspace, enclose
from cedtool.engine.forest import MOST_DEPTH, Forest
from cedtool.engine.nodes import Nodes, append
from cedtool.engine.objective import TOLERANCE, level_of

LEVEL, COST, DISTANCE, HOPE = range(4)  # of `Worker.best`
BOUNDS, ENCLOSED, CACHED = range(3)  # of `Worker.tallies`

_BOUNDS_PER_ENCLOSURE = 2  # their rough ratio of time
_LEAST_SHARE = 1500  # bounds before a worker stops to share its nodes with an idle one
_HOPED_GAIN = 0.8  # by how much a match may undercut the estimate of its tiles
_DEFERRED_ROOM = 1 << 15
_FIRST_PARKING = 1 << 16
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Worker(NamedTuple):
    """One thread's state."""

    number: int  # within its search
    first_slot: int
    slot_of_hash: Ints32
    tallies: Ints
    best: Floats
    best_rows: Ints  # segments x (start, end)
    stack: Nodes
    splits: Ints
    unfinished: Nodes  # must be searched before the best match is proven
    parked: Nodes  # cannot hold this match, but may hold a later one
    names: Ints
    slots: Ints
    space: Workspace
    model: Model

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
            Model.create(segments),
        )


class Round(NamedTuple):
    """What the threads share while they work through a batch of nodes."""

    batch: Nodes
    stride: int  # a worker takes every stride-th node
    budget: int  # bounds
    horizon: float  # nodes from this level on are not worth parking
    best_levels: Floats  # one for each worker
    someone_idle: Ints


class Origin(NamedTuple):
    """The node that is being split."""

    level: float
    is_group: bool
    first_child: int  # on the stack


@compiled
def descend(
    forest: Forest, constraints: Constraints, worker: Worker, round_: Round, position: int
) -> int:
    """Search the batch from `position` on. Returns the position of the first node not taken."""
    batch, stack, names, slots = round_.batch, worker.stack, worker.names, worker.slots
    cells, tallies = forest.cells, worker.tallies
    worker.best[HOPE] = np.inf
    began = _work(tallies)
    while _may_go_on(worker, round_, _work(tallies) - began):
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
        level, estimate, cutoff = source.levels[index], source.estimates[index], worker.best[LEVEL]
        for other in round_.best_levels:
            cutoff = min(cutoff, other)
        if level > cutoff:
            _park(worker, round_, source.names[index], level, estimate)
            continue
        if tallies[CACHED] + len(names) + 4 > forest.cache_slots:
            tallies[CACHED] = 0
        for i in range(len(names)):
            names[i] = source.names[index, i]
            slots[i] = _slot_of(forest, worker, i)

        parent = -1 if from_batch else slots[split]
        is_group = not from_batch and cells.keys[parent] == GROUP
        origin = Origin(level, is_group, stack.used[0])
        for which in range(1 if from_batch else 4):
            if not from_batch:
                if not _name_part(forest, parent, which, names[split:]):
                    continue
                slots[split] = _slot_of(forest, worker, split)
                if cells.numbers[slots[split], SIZE] < 0:
                    continue
            if allows(constraints, forest.segments.frame, cells.spans, slots):
                _visit(forest, constraints, worker, round_, cutoff, origin)
    for index in range(stack.used[0] - 1, -1, -1):
        append(worker.unfinished, stack.names[index], stack.levels[index], stack.estimates[index])
    stack.used[0] = 0
    return position


@inlined
def _work(tallies: Ints) -> int:
    return int(tallies[BOUNDS] + _BOUNDS_PER_ENCLOSURE * tallies[ENCLOSED])


@inlined
def _may_go_on(worker: Worker, round_: Round, work: int) -> bool:
    return bool(
        work < (min(_LEAST_SHARE, round_.budget) if round_.someone_idle[0] else round_.budget)
        and worker.unfinished.used[0] < _DEFERRED_ROOM
        and worker.parked.used[0] + 4 < len(worker.parked.levels)
    )


@inlined
def _name_part(forest: Forest, slot: int, which: int, name: Ints) -> bool:
    """Write the name of a cell's part 0 to 3, if there is one."""
    key, span = forest.cells.keys[slot], forest.cells.spans[slot]
    if key == GROUP:
        name[0] = ~forest.cells.members[slot, which]
        return bool(name[0] < 0)
    name[0] = part_of(forest.segments, fitted(key, span), span[HALVED], which)
    return bool(name[0] >= 0)


@inlined
def _slot_of(forest: Forest, worker: Worker, part: int) -> int:
    """Where the cell of `part` is stored, after enclosing it if need be."""
    name = worker.names[part]
    if name < 0:
        return int(~name)
    bucket = ((np.uint64(name) * _HASH_FACTOR) >> np.uint64(40)) & np.uint64(
        len(worker.slot_of_hash) - 1
    )
    place = worker.slot_of_hash[bucket]
    if place >= worker.tallies[CACHED] or forest.cells.keys[worker.first_slot + place] != name:
        place = worker.slot_of_hash[bucket] = worker.tallies[CACHED]
        worker.tallies[CACHED] += 1
        worker.tallies[ENCLOSED] += 1
        segments, chords, objective, cells = forest[:4]
        slot = worker.first_slot + place
        cells.keys[slot], span, numbers = name, cells.spans[slot], cells.numbers[slot]
        enclose(segments, chords, objective, worker.space, part, name, span, numbers, np.False_)
    return int(worker.first_slot + place)


@inlined
def _visit(
    forest: Forest,
    constraints: Constraints,
    worker: Worker,
    round_: Round,
    cutoff: float,
    origin: Origin,
) -> None:
    """Bound the node in `worker.names`, and put it where it belongs."""
    worker.tallies[BOUNDS] += 1
    aim = min(cutoff, worker.best[HOPE]) if origin.is_group else cutoff
    bound, estimate, split = appraise(
        forest,
        worker.space,
        worker.model,
        worker.slots,
        (aim + 1) * TOLERANCE,
        constraints.max_distance,
    )
    if bound == np.inf:
        return
    level = level_of(bound) if split < 0 else max(level_of(bound), origin.level)
    if level > cutoff or not _precedes_best(worker, level, forest.cells.spans):
        _park(worker, round_, worker.names, level, estimate)
    elif split < 0:
        _record_best(forest, worker, level)
        round_.best_levels[worker.number] = level
        _park(worker, round_, worker.names, level, estimate)
    elif origin.is_group and (estimate < np.inf or level > aim):
        # Tiles wait until they can be taken best first. Until then, a hope stands in for a match.
        hope = level_of(estimate - _HOPED_GAIN * abs(estimate)) if estimate < np.inf else aim
        worker.best[HOPE] = min(worker.best[HOPE], hope)
        append(worker.unfinished, worker.names, level, estimate)
    else:
        _push(worker, level, estimate, split, origin.first_child)


@inlined
def _precedes_best(worker: Worker, level: float, spans: Ints32) -> bool:
    """Of equal costs the earliest start wins, then the earliest end, segment by segment."""
    if level != worker.best[LEVEL]:
        return bool(level < worker.best[LEVEL])
    for i in range(len(worker.slots)):
        for side in range(2):
            row = spans[worker.slots[i], FIRST_END if side else FIRST_START]
            if row != worker.best_rows[i, side]:
                return bool(row < worker.best_rows[i, side])
    return False


@inlined
def _record_best(forest: Forest, worker: Worker, level: float) -> None:
    spans, slots = forest.cells.spans, worker.slots
    distance, cost = evaluate(
        forest.segments.prefixes,
        forest.segments.frame,
        forest.objective,
        spans,
        slots,
        worker.space.histograms,
    )
    worker.best[LEVEL], worker.best[COST], worker.best[DISTANCE] = level, cost, distance
    for i in range(len(slots)):
        worker.best_rows[i, 0] = spans[slots[i], FIRST_START]
        worker.best_rows[i, 1] = spans[slots[i], FIRST_END]


@inlined
def _park(worker: Worker, round_: Round, names: Ints, level: float, estimate: float) -> None:
    if level < round_.horizon:
        append(worker.parked, names, level, estimate)


@inlined
def _push(worker: Worker, level: float, estimate: float, split: int, first_sibling: int) -> None:
    """Put the node among its siblings on the stack, with the most promising on top."""
    stack = worker.stack
    top = place = stack.used[0]
    while place > first_sibling and (
        (stack.estimates[place - 1], stack.levels[place - 1]) <= (estimate, level)
    ):
        place -= 1
        stack.used[0], worker.splits[place + 1] = place + 1, worker.splits[place]
        append(stack, stack.names[place], stack.levels[place], stack.estimates[place])
    stack.used[0], worker.splits[place] = place, split
    append(stack, worker.names, level, estimate)
    stack.used[0] = top + 1
