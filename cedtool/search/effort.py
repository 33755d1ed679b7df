"""The threads and time that searches may use, and running many searches within them."""

import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Effort:
    """`deadline` is on `time.monotonic`. `on_match` is told of each match, for progress.

    Searches that run at the same time on one problem each have their own `first_thread`.
    """

    threads: int = 1
    deadline: float = math.inf
    on_match: Callable[[float], None] = field(default=lambda _count: None)
    first_thread: int = 0
    cancelled: threading.Event = field(default_factory=threading.Event)

    def is_late(self) -> bool:
        """Whether time is up. Raises if nobody waits for the result any more."""
        if self.cancelled.is_set():
            raise CancelledError
        return time.monotonic() >= self.deadline


def in_parallel(
    work: Callable[[Item, Effort], Result], items: Sequence[Item], effort: Effort
) -> list[Result]:
    """`work` on each item with one thread apiece, in order. An error or Ctrl-C stops them all."""
    if effort.threads == 1 or len(items) < 2:
        return [work(item, effort) for item in items]
    cancelled, free = threading.Event(), queue.SimpleQueue[Effort]()
    for thread in range(effort.first_thread, effort.first_thread + effort.threads):
        free.put(replace(effort, threads=1, first_thread=thread, cancelled=cancelled))

    def run(item: Item) -> Result:
        share = free.get()
        try:
            return work(item, share)
        finally:
            free.put(share)

    with ThreadPoolExecutor(effort.threads) as pool:
        try:
            return list(pool.map(run, items))
        finally:
            cancelled.set()
