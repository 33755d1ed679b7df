"""Getting calls done: short ones in bundles, and the parts of long ones spread over the workers."""

import logging
import math
import queue
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import timedelta

from cedtool.batch.calls import Call, Reply, perform
from cedtool.batch.store import Store, code_version
from cedtool.batch.workers import WorkerDied, Workers
from cedtool.core import progress

_log = logging.getLogger(__name__)

_SECONDS_PER_TASK = 1.0  # far above Dask's cost of a task
_TASKS_PER_WORKER = 3  # under way at a time
_SHARES_PER_WORKER = 2  # each share repeats the start of its call
_COUNT_EVERY_S = 5.0  # as a cluster may grow
_ESTIMATE_AFTER_S = 20.0
_MOST_MESSAGES = 40
_DIED = "Every worker that tried this died, perhaps for lack of memory. Lower max_memory."
_STUCK = "The workers do not see each other's files. Give -o a folder that all of them share."


@dataclass(frozen=True, eq=False)
class _Task:
    calls: Sequence[Call]
    share: frozenset[str] | None


class Dispatcher:
    """`errors` holds the cause for each key whose call failed; `done` counts the other calls."""

    def __init__(self, store: Store, workers: Workers) -> None:
        self._store, self._workers = store, workers
        self.errors: dict[str, str] = {}
        self.done = 0
        self._said: set[str] = set()

    def run(self, calls: Sequence[Call], description: str) -> None:
        if not calls:
            return
        self._calls = deque(sorted(calls, key=lambda call: not call.has_parts))
        self._tasks = deque[_Task]()
        self._open_shares: dict[str, int] = {}
        self._waited_for = set[tuple[str, ...]]()
        self._bundle, counted = 1.0, -math.inf
        shared = self._store.folder, code_version(), self._workers.memory()
        ended = queue.SimpleQueue[tuple[_Task, Future[tuple[list[Reply], float]]]]()
        under_way, left, began, has_estimated = 0, len(calls), time.monotonic(), False
        with progress.task(description, len(calls)) as advance:
            while self._calls or self._tasks or under_way:
                if time.monotonic() > counted + _COUNT_EVERY_S:
                    self._count, counted = self._workers.count(), time.monotonic()
                room = 1 if self._workers.is_this_process else _TASKS_PER_WORKER * self._count
                while (self._calls or self._tasks) and under_way < room:
                    task = self._next()
                    future = self._workers.submit(perform, *shared, task.calls, task.share)
                    future.add_done_callback(lambda one, task=task: ended.put((task, one)))  # type: ignore[misc]
                    under_way += 1
                try:
                    settled = self._settle(*ended.get(timeout=1))
                except queue.Empty:
                    continue
                under_way, left = under_way - 1, left - settled
                advance(settled)
                elapsed = time.monotonic() - began
                if (
                    not has_estimated
                    and elapsed > _ESTIMATE_AFTER_S
                    and left > len(calls) - left > 9
                ):
                    rest = timedelta(seconds=round(elapsed * left / (len(calls) - left)))
                    _log.info("%s: at this pace the other %d take %s.", description, left, rest)
                    has_estimated = True

    def _next(self) -> _Task:
        if self._tasks:
            return self._tasks.popleft()
        if self._calls[0].has_parts:
            return self._leading(self._calls.popleft())
        # Bundles shrink toward the end, so that the workers finish together.
        size = min(self._bundle, len(self._calls) / (_TASKS_PER_WORKER * self._count))
        return _Task([self._calls.popleft() for _ in range(max(int(size), 1))], None)

    def _leading(self, call: Call) -> _Task:
        """The task that takes a call as far as its kept parts allow."""
        return _Task([call], None if self._workers.is_this_process else frozenset())

    def _settle(self, task: _Task, future: Future[tuple[list[Reply], float]]) -> int:
        """Queue what follows from a task, and count the calls that it ends."""
        try:
            replies, seconds = future.result()
        except WorkerDied:
            if len(task.calls) > 1:  # only one of them is to blame
                self._tasks += [_Task([call], None) for call in task.calls]
                return 0
            replies, seconds = [Reply(_DIED)], _SECONDS_PER_TASK
        self._bundle = min(_SECONDS_PER_TASK * len(replies) / max(seconds, 1e-3), 2 * self._bundle)
        self._bundle = max(self._bundle, 1.0)
        each = zip(task.calls, replies, strict=True)
        return sum(self._is_settled(call, reply, bool(task.share)) for call, reply in each)

    def _is_settled(self, call: Call, reply: Reply, is_share: bool) -> bool:
        if reply.error:
            self.errors[call.key] = reply.error
        if is_share:
            self._open_shares[call.key] -= 1
            if not self._open_shares[call.key] and call.key not in self.errors:
                self._tasks.append(self._leading(call))
            return not self._open_shares[call.key] and call.key in self.errors
        if reply.missing in self._waited_for:
            self.errors[call.key] = _STUCK
        elif reply.missing:
            self._waited_for.add(reply.missing)
            shares = min(len(reply.missing), _SHARES_PER_WORKER * self._count)
            self._open_shares[call.key] = shares
            self._tasks += [
                _Task([call], frozenset(reply.missing[n::shares])) for n in range(shares)
            ]
            return False
        self.done += call.key not in self.errors
        self._say(reply, is_alone=call.has_parts)
        return True

    def _say(self, reply: Reply, is_alone: bool) -> None:
        """Each message once. The notes of a call that is one of many would bury the warnings."""
        for level, text in reply.messages:
            if (is_alone or level >= logging.WARNING) and text not in self._said:
                self._said.add(text)
                if len(self._said) <= _MOST_MESSAGES:
                    _log.log(level, "%s", text)
                elif len(self._said) == _MOST_MESSAGES + 1:
                    _log.warning("Further messages are left out.")
