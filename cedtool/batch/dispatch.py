"""Getting calls done: long ones alone, and short ones in bundles."""

import logging
import math
import queue
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from cedtool.batch.calls import Call, Reply, perform
from cedtool.batch.commands import SURVEY
from cedtool.batch.store import Store
from cedtool.batch.tasks import DIED, WorkerDied
from cedtool.batch.workers import Workers
from cedtool.core import progress
from cedtool.features.resampling import RESAMPLING

_log = logging.getLogger(__name__)

_SECONDS_PER_TASK = 1.0  # far above Dask's cost of a task
_TASKS_PER_WORKER = 3  # under way at a time
_COUNT_EVERY_S = 5.0  # as a cluster may grow
_MOST_MESSAGES = 40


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
        self._suspects = deque[Call]()  # of a bundle whose workers died
        self._bundle, counted, under_way = 1.0, -math.inf, 0
        workers = self._workers
        site = workers.site(self._store.folder, len(calls))
        ended = queue.SimpleQueue[tuple[list[Call], Future[tuple[list[Reply], float]]]]()
        with progress.task(description, len(calls)) as advance:
            while self._calls or self._suspects or under_way:
                if time.monotonic() > counted + _COUNT_EVERY_S:
                    self._count, counted = workers.count(), time.monotonic()
                room = 1 if workers.is_this_process else _TASKS_PER_WORKER * self._count
                while (self._calls or self._suspects) and under_way < room:
                    future = workers.submit(perform, site, bundle := self._next())
                    future.add_done_callback(lambda one, own=bundle: ended.put((own, one)))  # type: ignore[misc]
                    under_way += 1
                with suppress(queue.Empty):
                    advance(self._settle(*ended.get(timeout=1)))
                    under_way -= 1

    def _next(self) -> list[Call]:
        if self._suspects:
            return [self._suspects.popleft()]
        # Bundles shrink toward the end, so that the workers finish together.
        size = min(self._bundle, len(self._calls) / (_TASKS_PER_WORKER * self._count))
        count = 1 if self._calls[0].has_parts else max(int(size), 1)
        return [self._calls.popleft() for _ in range(count)]

    def _settle(self, bundle: list[Call], future: Future[tuple[list[Reply], float]]) -> int:
        """Note the replies, and count the calls that have ended."""
        try:
            replies, seconds = future.result()
        except WorkerDied:
            if len(bundle) > 1:
                self._suspects += bundle
                return 0
            replies, seconds = [Reply(DIED)], _SECONDS_PER_TASK
        size = min(_SECONDS_PER_TASK * len(replies) / max(seconds, 1e-3), 2 * self._bundle)
        self._bundle = max(size, 1.0)
        for call, reply in zip(bundle, replies, strict=True):
            if reply.error:
                self.errors[call.key] = reply.error
            self.done += not reply.error
            self._say(reply, is_alone=call.has_parts or call.command == SURVEY)
        return len(bundle)

    def _say(self, reply: Reply, is_alone: bool) -> None:
        """Each message once. The notes of a call that is one of many would bury the warnings."""
        for level, text in reply.messages:
            topic = text if is_alone or not text.startswith(RESAMPLING) else RESAMPLING
            is_said = is_alone or level >= logging.WARNING or topic == RESAMPLING
            if is_said and topic not in self._said:
                self._said.add(topic)
                if len(self._said) <= _MOST_MESSAGES:
                    _log.log(level, "%s", text)
                elif len(self._said) == _MOST_MESSAGES + 1:
                    _log.warning("Further messages are left out.")
