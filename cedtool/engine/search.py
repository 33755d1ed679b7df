"""The exact search for the best matches, as many as possible in one sweep over the nodes.

Threads work through the open nodes in short rounds, and between rounds Python sees signals and the
clock. A node that cannot beat the leaders is parked. A better match may later push out the leader
that ruled it out, so at the end the parked nodes are checked, and those that matter again are
opened. When none is, the leaders are proven: each is the best that no earlier one clashes with.

Parked nodes have bounded memory. When it fills, those beyond a horizon are forgotten. The sweep
then proves only the leaders within it, or else the first, and another sweep finds the rest.

A sweep that turns out long may hand over to a `Scan`.
"""

import logging
import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.effort import Effort, seconds_compiling
from cedtool.engine.cells import are_single
from cedtool.engine.constraints import NO_LAG_LIMIT, Constraints
from cedtool.engine.depth_first import BOUNDS, Round, Worker, find_rivals, search_batch
from cedtool.engine.leaders import COST, DISTANCE, NO_RIVAL, ROWS, TICKS, Leaders, merged, places_in
from cedtool.engine.nodes import Nodes
from cedtool.engine.objective import TOLERANCE
from cedtool.engine.scan import Scan, suits_scan
from cedtool.engine.summaries import Forest

_PARKING_BYTES = 96 << 20
_BINS_PER_ROUND = 10_000_000  # about a tenth of a second
_BATCH = 1 << 15
_SPARES = 8  # former leaders, which move up when one match pushes out two
_ALL = 1 << 60
_LATE_BOUNDS = 4000  # spent on each match after the deadline
_LATE_ROUNDS_FOR_FIRST = 25
_FIRST_REPORT_S, _REPORT_GROWTH = 5.0, 1.5
_GAP_REPORT = "After %.0f s of a search, its match %d scores %.4g, with a proven gap of %.2g."
_USUAL_BOUNDS = 2_000_000  # with _USUAL_BOUNDS_PER_ROW, several times what ten matches take
_USUAL_BOUNDS_PER_ROW = 10

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Found:
    """A match. No allowed candidate costs less than `cost - gap`."""

    rows: Ints  # segments x (start, end)
    cost: float
    distance: float
    exact: bool = True
    gap: float = 0.0


class Search:
    """Finds matches that take one segment from each of `trees`."""

    def __init__(
        self,
        forest: Forest,
        trees: Sequence[int],
        effort: Effort,
        pool: Executor,
    ) -> None:
        segments = len(trees)
        self._parking = _PARKING_BYTES // (effort.threads * 8 * (segments + 2))
        bins = (forest.cells.boxes.shape[1] + 32) * max(segments * (segments - 1) // 2, 1)
        self._forest, self._trees, self._effort, self._pool = forest, trees, effort, pool
        self._workers = [
            Worker.create(forest, effort.first_thread + index, index, segments)
            for index in range(effort.threads)
        ]
        self._budget = max(_BINS_PER_ROUND // bins, 64)
        roots = forest.roots[list(trees)]
        self._root = Nodes(
            ~roots[None], np.array([-np.inf]), np.array([np.inf]), np.array([int(roots.min() >= 0)])
        )
        self._usual_bounds = _USUAL_BOUNDS + _USUAL_BOUNDS_PER_ROW * len(forest.segments.frame)
        self._has_warned = effort.deadline < math.inf
        self._late_bounds, self.finished = 0, True
        self._began, self._next_report = _clock(), _FIRST_REPORT_S

    @property
    def bounds_evaluated(self) -> int:
        return sum(int(worker.counters[BOUNDS]) for worker in self._workers)

    def matches(
        self,
        constraints: Constraints,
        top: int | None,
        max_cost: float,
        one_to_one: bool,
        taken: Ints,
    ) -> list[Found]:
        """Up to `top` matches, best first, that clash with no rows in `taken`.

        `finished` turns false if the deadline leaves a match, or the end of the list, unproven.
        """
        self._constraints, self._one_to_one = constraints, one_to_one
        has_rewards = len(self._forest.objective.start_rewards) > 0
        self._may_move = constraints.max_lag == NO_LAG_LIMIT and not has_rewards
        self._ceiling = float(np.rint(max_cost / TOLERANCE)) + 1
        self._most = min(len(taken) + (top or _ALL), _ALL)
        self._entries = np.hstack([np.full((len(taken), ROWS), -np.inf), taken])
        self._proven = self._taken = len(taken)
        self._progress = _Progress(self._effort, top)
        found: list[Found] = []
        while self._proven < self._most:
            self._sweep()
            new = self._entries[self._proven : self._most]
            if self._open:
                self.finished = False
                return found + self._unproven(new)
            is_last = len(self._entries) < self._top and self._horizon >= self._ceiling
            new = new[: max(self._within_horizon() - self._proven, 1)]
            found += map(self._found, new)
            new[:, TICKS], self._proven = -np.inf, self._proven + len(new)
            if is_last or not len(new):
                break
        self._progress.reach(len(found))
        return found

    def _within_horizon(self) -> int:
        """The number of wanted leaders."""
        return int(np.count_nonzero(self._entries[: self._top, TICKS] < self._horizon))

    def _leaders(self, spares: int = 0) -> Leaders:
        rules = self._one_to_one, self._may_move
        return Leaders.of(self._entries, self._ceiling, self._top + spares, *rules)

    def _found(self, entry: Floats) -> Found:
        cost, is_cost = float(entry[COST]), self._forest.objective.cost_is_distance
        rows = entry[ROWS:].astype(np.int64).reshape(-1, 2)
        return Found(rows, cost, cost if is_cost else float(entry[DISTANCE]))

    def _unproven(self, entries: Floats) -> list[Found]:
        """The leaders of a sweep that was stopped. Those below all that it left are still exact."""
        least = min(part.ticks.min() for part in self._open)
        found = []
        for number, entry in enumerate(entries, self._proven):
            own = self._found(entry)
            if number == self._proven + 1:  # no forgotten node could beat the first
                least = min(least, self._horizon)
            if entry[TICKS] >= least or number >= self._top:
                least = min(least, self._entries[min(number, self._top - 1), TICKS])
                own = replace(own, exact=False, gap=float(own.cost - (least - 0.5) * TOLERANCE))
            found.append(own)
        return found

    def _sweep(self) -> None:
        """Search from the root. Nodes stay open only if time is up."""
        for worker in self._workers:
            worker.parked.used[0] = 0
        self._open, self._top, in_time = [self._root][: self._root.size], self._most, True
        # A single leader only gets better, so what it rules out never matters again.
        self._horizon = self._ceiling if self._most > self._proven + 1 else -np.inf
        self._scan: Scan | None = None
        if suits_scan(self._forest, self._trees, self._constraints):
            self._scan = Scan(self._forest, self._trees, self._constraints.in_order)
            self._steps = self._scan.steps(self._pool.map, len(self._workers))
        self._forget_rivals()
        while self._open and in_time:
            in_time = self._search_open()
            self._reopen_unsettled()

    def _forget_rivals(self) -> None:
        self._rivals = [np.empty(0, np.int32) for _ in self._workers]
        self._checked_against = self._entries[:0]

    def _reopen_unsettled(self) -> None:
        """Open the parked nodes that can beat the leaders. One whose rival still leads cannot."""
        if not any(worker.parked.size for worker in self._workers):
            return
        leaders, opened = self._leaders(), []
        last = min(self._top - 1, len(self._entries))
        places = places_in(self._entries[:last], self._checked_against)
        for worker, former in zip(self._workers, self._rivals, strict=True):
            parked, rivals = worker.parked, np.full(worker.parked.size, NO_RIVAL, np.int32)
            rivals[: len(former)] = places[former]
            is_low = parked.ticks[: parked.size] <= leaders.table[last, TICKS]
            doubtful = np.flatnonzero(is_low & (rivals == NO_RIVAL))
            find_rivals(self._forest, worker, leaders, doubtful, rivals)
            unsettled = doubtful[rivals[doubtful] == NO_RIVAL]
            opened.append(parked.at(unsettled))
            parked.ticks[unsettled], self._rivals[worker.number] = np.inf, rivals
        self._checked_against = self._entries[:last]
        self._add_open(opened)

    def _add_open(self, parts: list[Nodes]) -> None:
        """Sort the nodes into batches, the most promising last. Those without an estimate go by
        their bounds, after all others.
        """
        nodes = Nodes.joined(parts)
        order = np.argsort(np.where(nodes.estimates < np.inf, nodes.estimates, _ALL + nodes.ticks))
        for first in reversed(range(0, len(order), _BATCH)):
            self._open.append(nodes.at(order[first : first + _BATCH]))

    def _search_open(self) -> bool:
        """Work until no node is open, or (returning False) until time is up."""
        while self._open:
            if self._effort.is_late():
                allowed = _LATE_BOUNDS * (len(self._entries) or _LATE_ROUNDS_FOR_FIRST)
                if self._late_bounds >= allowed or len(self._entries) >= self._top:
                    return False
                self._late_bounds += (budget := min(self._budget, _LATE_BOUNDS))
                self._run_round(self._open.pop(), budget)
            elif self._scan and self._scan.is_due(
                self._reach(), self.bounds_evaluated, self._progress.searched
            ):
                self._scan_on(self._scan)
            else:
                taken = self._run_round(self._open.pop(), self._budget)
                self._progress.estimate(taken, sum(part.size for part in self._open))
            self._tell_if_long()
        return True

    @property
    def _spares(self) -> int:
        return _SPARES // 2 * (self._top > self._proven + 1)

    def _reach(self) -> float:
        """The ticks from which no match is likely to be wanted."""
        ticks = self._entries[self._top - 1 : self._top + self._spares, TICKS]
        return float(min(ticks[-1], 2 * ticks[0]) + 1 if len(ticks) else self._ceiling)

    def _scan_on(self, scan: Scan) -> None:
        """Search its next pairs. After the last, its crowded cells replace the open ones."""
        pairs, others, self._open = next(self._steps, None), self._open, []
        if scan.has_begun:
            self._horizon = min(self._horizon, scan.reach)
        if pairs is None:
            self._scan = None
            crowded = self._root.at(np.zeros(len(scan.crowded), np.int64))
            crowded.cell_ids[:, 0] = scan.crowded
            nodes = Nodes.joined(others)  # which hold any of its pairs that were opened again
            self._add_open([crowded, nodes.at(np.flatnonzero(are_single(nodes.cell_ids).all(1)))])
            return
        self._add_open([pairs])
        while self._open:
            self._run_round(self._open.pop(), self._budget, self._spares)
        self._open = others

    def _tell_if_long(self) -> None:
        if (seconds := _clock() - self._began) > self._next_report:
            self._next_report = _REPORT_GROWTH * seconds
            self._reopen_unsettled()
            leaders = self._unproven(self._entries[self._proven : self._most]) if self._open else []
            for rank, one in enumerate(leaders, self._proven - self._taken + 1):
                if not one.exact:
                    _log.info(_GAP_REPORT, seconds, rank, -one.cost, one.gap)
                    break
        usual = self._usual_bounds * max(min(len(self._entries), self._top) / 10, 1)
        if not self._has_warned and self.bounds_evaluated > usual:
            self._has_warned = True
            _log.warning(
                "This search will be long: very many candidates nearly tie, as in periodic, still "
                "or featureless data. A coarser --step or narrower lengths shorten it, and "
                "--time-limit gives the best so far with a proven gap."
            )

    def _run_round(self, batch: Nodes, budget: int, spares: int = 0) -> int:
        """Returns how many nodes of the batch it took up."""
        self._make_room()
        workers = self._workers[: batch.size]
        for worker in workers:
            worker.unfinished.used[0] = 0
        round_ = Round(
            batch,
            len(workers),
            budget,
            self._horizon,
            np.full(len(workers), np.inf),
            np.array([len(workers) < len(self._workers)], np.int64),
        )
        leaders = [self._leaders(spares) for _ in workers]

        def work(number: int) -> int:
            own = workers[number], leaders[number]
            return search_batch(self._forest, self._constraints, *own, round_, number)

        others = [self._pool.submit(work, number) for number in range(1, len(workers))]
        stops = [work(0), *(one.result() for one in others)]
        changed = [one.entries for one in leaders if not np.array_equal(one.entries, self._entries)]
        if changed:
            entries = merged(changed, self._one_to_one) if changed[1:] else changed[0]
            self._entries = entries[: self._most + _SPARES]
            if len(entries) >= self._most + _SPARES:
                self._horizon = min(self._horizon, self._entries[-1, TICKS] + 1)
        left = np.concatenate([np.arange(stop, batch.size, len(workers)) for stop in stops])
        self._add_open([batch.at(left), *(worker.unfinished for worker in workers)])
        return batch.size - len(left)

    def _make_room(self) -> None:
        for index, worker in enumerate(self._workers):
            parked = worker.parked
            if parked.size >= self._parking:
                sample = parked.ticks[: parked.size : 1 + parked.size // 1000]
                self._horizon = min(self._horizon, float(np.sort(sample)[len(sample) // 2]))
                self._top = max(self._within_horizon(), self._proven + 1)
                for one in self._workers:
                    one.parked.keep_below(self._horizon)
                self._forget_rivals()
            elif parked.size + 8 >= len(parked.ticks):
                room = min(4 * parked.size, self._parking + 16)
                self._workers[index] = worker._replace(parked=parked.moved_to(room))


def _clock() -> float:
    return time.monotonic() - seconds_compiling()


class _Progress:
    """Tells of matches, which are proven only at the end, by the share of the nodes searched."""

    def __init__(self, effort: Effort, top: int | None) -> None:
        self._tell, self._top = effort.on_match, top or 0
        self.searched, self._told = 0, 0.0

    def estimate(self, searched: int, still_open: int) -> None:
        self.searched += searched
        self.reach(self._top * self.searched / (self.searched + 2 * still_open + _BATCH / 8))

    def reach(self, matches: float) -> None:
        if matches > self._told:
            self._tell(matches - self._told)
            self._told = matches
