"""The threads and time that a job may use, and the executors that run its independent tasks."""

import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _CompileClock:
    """Counts the seconds during which some thread compiles or loads a kernel."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads, self._since, self._seconds = 0, 0.0, 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def seconds(self) -> float:
        return self._count(0)

    def _count(self, more_threads: int) -> float:
        with self._lock:
            now = time.monotonic()
            self._seconds += now - self._since if self._threads else 0.0
            self._threads, self._since = self._threads + more_threads, now
            return self._seconds


_clock = _CompileClock()
compiling, seconds_compiling = _clock.running, _clock.seconds


@dataclass(frozen=True)
class Effort:
    """`deadline` is on `time.monotonic`, and moves on while kernels compile.

    `on_match` is told of each match, for progress. Searches that run at the same time on one
    problem each have their own `first_thread`.
    """

    threads: int = 1
    deadline: float = math.inf
    on_match: Callable[[float], None] = field(default=lambda _count: None)
    first_thread: int = 0
    cancelled: threading.Event = field(default_factory=threading.Event)
    compiled_before: float = field(default_factory=seconds_compiling)

    def is_late(self) -> bool:
        """Whether time is up. Raises if nobody waits for the result any more."""
        if self.cancelled.is_set():
            raise CancelledError
        return time.monotonic() - (seconds_compiling() - self.compiled_before) >= self.deadline

    def __reduce__(self) -> tuple[Any, ...]:
        return Effort, ()  # a task on another machine has one thread, and nobody to tell


class Executor(Protocol):
    """Gives `work` of each item, in order. `work` must have all its effects in its result."""

    def __call__(
        self, work: Callable[[Item, Effort], Result], items: Sequence[Item], effort: Effort
    ) -> list[Result]: ...


class About(NamedTuple):
    """With a saved codebook or model, a result depends only on its recordings and what is `given`.

    `names` has those of each item. A batch then reuses it, whatever else the study holds.
    """

    given: tuple[Any, ...]
    names: Sequence[Sequence[str]]


class Cluster(Protocol):
    """An `Executor` whose items and results are plain data. Neighbouring items run together."""

    def __call__(
        self,
        work: Callable[[Item, Effort], Result],
        items: Sequence[Item],
        effort: Effort,
        about: About | None = None,
    ) -> list[Result]: ...

    def lazily(
        self,
        work: Callable[[int, Effort], Result],
        count: int,
        effort: Effort,
        about: About | None = None,
    ) -> Callable[[int], Result]:
        """The work is done at once, but each result waits on disk until it is asked for."""


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def cluster() -> Cluster | None:
    """In a batch, the executor that spreads long tasks over the workers and keeps their results."""
    return _cluster.get()


@contextmanager
def using_cluster(executor: Cluster | None) -> Iterator[None]:
    token = _cluster.set(executor)
    try:
        yield
    finally:
        _cluster.reset(token)


def one_blas_thread() -> Any:
    """A context in which linear algebra gives the same digits on any number of cores."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(1)
def _thread_pools(_modules: int) -> Any:
    """Finding them takes milliseconds, and only an import can bring more."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default every processor that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return jobs or len(os.sched_getaffinity(0))
    return jobs or os.cpu_count() or 1


def in_turn(
    work: Callable[[Item, Effort], Result], items: Sequence[Item], effort: Effort
) -> list[Result]:
    """An executor that gives each item all the threads."""
    return [work(item, effort) for item in items]


def each_of(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In turn, or in a batch on all workers. Here the `items` need not be plain data."""
    return (cluster() or in_turn)(lambda at, _effort: work(items[at]), range(len(items)), Effort())


def kept_results(
    work: Callable[[int, Effort], Result], count: int, effort: Effort
) -> Callable[[int], Result]:
    """Does the `work` of each number, and gives it by number. In a batch it waits on disk."""
    if count > 1 and (workers := cluster()):
        return workers.lazily(work, count, effort)
    return in_parallel(work, range(count), effort).__getitem__


def in_parallel(
    work: Callable[[Item, Effort], Result], items: Sequence[Item], effort: Effort
) -> list[Result]:
    """An executor that gives each item one thread. An error or Ctrl-C stops them all."""
    if effort.threads == 1 or len(items) < 2:
        return in_turn(work, items, effort)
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
