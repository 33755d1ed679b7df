"""The exact search for the best matches, one after another.

Threads work through the open nodes in short rounds, and between rounds Python sees signals and
the clock. A node that cannot hold the present match is parked for the later ones. Parked nodes
have bounded memory: when it fills, those beyond a horizon are forgotten, and a later match that
lies beyond it is proven by searching from the root again.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.core.effort import Effort
from cedtool.engine.constraints import Constraints
from cedtool.engine.depth_first import BOUNDS, COST, DISTANCE, TICKS, Round, Worker, search_batch
from cedtool.engine.forest import Forest
from cedtool.engine.nodes import Nodes, drop_clashing
from cedtool.engine.objective import TOLERANCE

_PARKING_BYTES = 96 << 20
_BINS_PER_ROUND = 30_000_000  # some tens of milliseconds
_BATCH = 1 << 15
_SEEDS = 8
_LATE_BOUNDS = 4000  # spent on each match after the deadline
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
        self._forest, self._effort, self._pool = forest, effort, pool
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
        self.finished = True

    @property
    def bounds_evaluated(self) -> int:
        return sum(int(worker.counters[BOUNDS]) for worker in self._workers)

    def matches(
        self,
        constraints: Constraints,
        top: int | None,
        max_cost: float = np.inf,
    ) -> Iterator[Found]:
        """Yield up to `top` matches, best first.

        `finished` turns false if the deadline leaves a match, or the end of the list, unproven.
        """
        self._constraints, self.finished = constraints, True
        self._ceiling = float(np.rint(max_cost / TOLERANCE)) + 1
        self._horizon = -np.inf  # every node below these ticks is open or parked
        self._open: list[Nodes] = []
        for worker in self._workers:
            worker.parked.used[0] = 0
        count = 0
        while count != top:
            count += 1
            found = self._next(is_last=count == top)
            if found is None:
                return
            yield found
            self._take(found.rows)

    def _next(self, is_last: bool) -> Found | None:
        self._best: Found | None = None
        self._best_ticks = self._ceiling
        self._is_last, self._late_bounds = is_last, 0
        known_below, seeds = self._horizon, _SEEDS
        while self._best is None and self._reopen_promising(seeds) and self._search_open():
            seeds *= 8
        self._reopen(self._best_ticks)
        if self._search_open() and min(self._best_ticks, self._ceiling - 1) >= known_below:
            for worker in self._workers:
                worker.parked.used[0] = 0
            self._horizon = known_below = self._ceiling
            self._open = [self._root]
            self._search_open()
        unsearched = min((part.ticks.min(initial=np.inf) for part in self._open), default=np.inf)
        if self._open:
            self.finished = False
        if self._best is None or self.finished:
            return self._best
        least = (min(unsearched, known_below, self._best_ticks) - 0.5) * TOLERANCE
        return replace(self._best, exact=False, gap=float(self._best.cost - least))

    def _take(self, rows: Ints) -> None:
        taken = np.concatenate([self._constraints.taken, rows[None]])
        self._constraints = self._constraints._replace(taken=taken)
        spans, slots = np.empty((len(rows), 4), np.int32), np.arange(len(rows))
        one_to_one, stored = self._constraints.one_to_one, self._forest.cells.spans
        for worker in self._workers:
            drop_clashing(worker.parked, rows, one_to_one, stored, spans, slots)

    def _reopen_promising(self, count: int) -> bool:
        """Open the parked nodes with the best estimates, for a first match to prune against."""
        parts = []
        for worker in self._workers:
            size = worker.parked.size
            estimates = worker.parked.estimates[:size]
            chosen = np.argpartition(estimates, count)[:count] if count < size else np.arange(size)
            parts.append(_withdraw(worker.parked, chosen[worker.parked.ticks[chosen] < np.inf]))
        self._add_open(parts)
        return bool(self._open)

    def _reopen(self, ticks: float) -> None:
        parts = []
        for worker in self._workers:
            bounds = worker.parked.ticks[: worker.parked.size]
            parts.append(_withdraw(worker.parked, np.flatnonzero(bounds <= min(ticks, 1e300))))
        self._add_open(parts)

    def _add_open(self, parts: list[Nodes]) -> None:
        """Sort the nodes into batches, with the most promising batch last."""
        nodes = Nodes.joined(parts)
        order = np.argsort(nodes.estimates)
        for first in reversed(range(0, len(order), _BATCH)):
            self._open.append(nodes.at(order[first : first + _BATCH]))

    def _search_open(self) -> bool:
        """Work until no node is open, or (returning False) until time is up."""
        while self._open:
            budget = self._budget
            if self._effort.is_late():
                if self._late_bounds >= _LATE_BOUNDS * (1 if self._best else 25):
                    return False
                budget = min(budget, _LATE_BOUNDS)
                self._late_bounds += budget
            self._run_round(self._open.pop(), budget)
            self._warn_if_long()
        return True

    def _warn_if_long(self) -> None:
        usual = self._usual_bounds * max(len(self._constraints.taken) / 10, 1)
        if not self._has_warned and self.bounds_evaluated > usual:
            self._has_warned = True
            _log.warning(
                "This search will be long: very many candidates nearly tie, as in periodic, still "
                "or featureless data. A coarser --step or narrower lengths shorten it, and "
                "--time-limit gives the best so far with a proven gap."
            )

    def _run_round(self, batch: Nodes, budget: int) -> None:
        self._make_room()
        workers = self._workers[: max(batch.size, 1)]
        for worker in workers:
            worker.unfinished.used[0] = 0
            worker.best[TICKS] = self._best_ticks
            worker.best_rows[:] = self._best.rows if self._best else -1
        round_ = Round(
            batch,
            len(workers),
            budget,
            -np.inf if self._is_last else self._horizon,
            np.full(len(workers), np.inf),
            np.array([len(workers) < len(self._workers)], np.int64),
        )
        shared = self._forest, self._constraints
        others = [
            self._pool.submit(search_batch, *shared, worker, round_, worker.number)
            for worker in workers[1:]
        ]
        stops = [search_batch(*shared, workers[0], round_, 0), *(one.result() for one in others)]
        for worker in workers:
            if round_.best_ticks[worker.number] < np.inf:
                self._offer(worker)
        left = np.concatenate([np.arange(stop, batch.size, len(workers)) for stop in stops])
        self._add_open([batch.at(left), *(worker.unfinished for worker in workers)])

    def _offer(self, worker: Worker) -> None:
        ticks, rows = float(worker.best[TICKS]), worker.best_rows.copy()
        if not self._best or (ticks, rows.tolist()) < (self._best_ticks, self._best.rows.tolist()):
            cost, distance = float(worker.best[COST]), float(worker.best[DISTANCE])
            is_cost = self._forest.objective.cost_is_distance
            self._best, self._best_ticks = Found(rows, cost, cost if is_cost else distance), ticks

    def _make_room(self) -> None:
        for index, worker in enumerate(self._workers):
            parked = worker.parked
            if parked.size >= self._parking:
                sample = parked.ticks[: parked.size : 1 + parked.size // 1000]
                self._horizon = min(self._horizon, float(np.sort(sample)[len(sample) // 2]))
                for one in self._workers:
                    one.parked.keep_below(self._horizon)
            elif parked.size + 8 >= len(parked.ticks):
                room = min(4 * parked.size, self._parking + 16)
                self._workers[index] = worker._replace(parked=parked.moved_to(room))


def _withdraw(parked: Nodes, indices: Ints) -> Nodes:
    """Take parked nodes out. `drop_clashing` reclaims their places."""
    nodes = parked.at(indices)
    parked.ticks[indices] = parked.estimates[indices] = np.inf
    return nodes
