"""The executor for the independent tasks of one long call, such as pairs, surrogates or chains."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cedtool.batch.parcels import Parcel, parcel_of
from cedtool.batch.store import Stamps, Store, code_version, key_of
from cedtool.core import progress
from cedtool.core.effort import About, Effort, one_blas_thread, using_cluster
from cedtool.core.errors import CedtoolError
from cedtool.core.memory import usually

DIED = "Every worker that tried this died, perhaps for lack of memory. Lower max_memory."
LOST = "Its finished work is missing or damaged. Run again."

_SHARES_PER_WORKER = 2  # of the tasks that are left, so that the workers finish together
_MOST_IN_SHARE = 500

_log = logging.getLogger(__name__)
_thread = threading.local()

Work = Callable[[Any, Effort], Any]
Task = tuple[str, Any]  # a key and an item
Share = Callable[[], str | None]  # gives the cause if it fails


class WorkerDied(Exception):
    """A task ended every worker that tried it."""


class Sharing(NamedTuple):
    """`run` gives the result of each share, in order."""

    workers: int
    run: Callable[[Sequence[Share]], Iterator[str | None]]


@dataclass(frozen=True)
class Site:
    """What all workers of a batch share. `memory` is their default of `max_memory`.

    A call may use `threads` for what it does not share out.
    """

    folder: Path
    version: str
    memory: int
    threads: int
    sharing: Callable[[], AbstractContextManager[Sharing]] | None

    @contextmanager
    def entered(self) -> Iterator[Store]:
        if self.version != code_version():
            raise CedtoolError("a worker runs another version of cedtool")
        if not self.folder.is_dir():
            raise CedtoolError(f"a worker cannot see {self.folder}")
        with one_blas_thread(), progress.reporting_to(None), usually(self.memory):
            yield Store(self.folder)


@dataclass(frozen=True, eq=False)
class KeptTasks:
    """Runs the tasks that are not in the store yet, on all workers, and keeps each result.

    Their keys follow from the `key` of the call. With a saved codebook or model, those that are
    `About` some recordings follow only from their `identities`, by name.
    """

    site: Site
    key: str
    stamps: Stamps
    identities: Mapping[str, str]
    stages: Counter[str] = field(default_factory=Counter)

    def __call__(
        self, work: Work, items: Sequence[Any], effort: Effort, about: About | None = None
    ) -> list[Any]:
        if len(items) < 2 and not about:
            return [work(item, effort) for item in items]
        tasks, results = self._tasks(work, items, about), dict[str, Any]()
        self._finish(work, tasks, effort, results.__setitem__)
        return [results[key] for key, _ in tasks]

    def lazily(
        self, work: Work, count: int, effort: Effort, about: About | None = None
    ) -> Callable[[int], Any]:
        tasks = self._tasks(work, range(count), about)
        self._finish(work, tasks, effort, lambda _key, _result: None)
        return partial(_result_at, Store(self.site.folder), [key for key, _ in tasks])

    def _tasks(self, work: Work, items: Sequence[Any], about: About | None) -> list[Task]:
        if about and self.identities:
            given, each = key_of(about.given), zip(about.names, items, strict=True)
            return [(key_of(given, [*map(self.identities.get, own)]), item) for own, item in each]
        self.stages[name := getattr(work, "func", work).__qualname__] += 1
        stage = key_of(self.key, name, self.stages[name])
        return [(key_of(stage, item), item) for item in items]

    def _finish(
        self, work: Work, tasks: list[Task], effort: Effort, take: Callable[[str, Any], None]
    ) -> None:
        store = Store(self.site.folder)

        def is_taken(key: str) -> bool:
            if kept := store.get(key):
                take(key, kept[0])
                for level, text in kept[1]:
                    _log.log(level, "%s", text)
            return bool(kept)

        todo = [task for task in tasks if not is_taken(task[0])]
        for key, _ in self._done(work, todo, effort):
            if not is_taken(key):
                raise CedtoolError(LOST)

    def _done(self, work: Work, todo: list[Task], effort: Effort) -> Iterator[Task]:
        """Each task, once its result is in the store."""
        site = self.site
        if len(todo) < 2 or not site.sharing:
            for key, item in todo:  # here a task may have tasks of its own
                own = replace(self, key=key, stages=Counter()) if len(todo) < 2 else None
                with using_cluster(own):
                    _keep(site, self.stamps, work, (key, item), effort)
                yield key, item
            return
        with parcel_of(work, site.folder) as parcel, site.sharing() as (workers, run):
            parts = list(_shrinking(todo, workers))
            shares = [partial(_share, site, self.stamps, parcel, part) for part in parts]
            for part, error in zip(parts, run(shares), strict=False):
                if error:
                    raise CedtoolError(error)
                yield from part


def _result_at(store: Store, keys: list[str], at: int) -> Any:
    if not (kept := store.recent(keys[at])):
        raise CedtoolError(LOST)
    return kept[0]


def _shrinking(tasks: list[Task], workers: int) -> Iterator[list[Task]]:
    first = 0
    while left := len(tasks) - first:
        size = min(max(left // (_SHARES_PER_WORKER * workers), 1), _MOST_IN_SHARE)
        yield tasks[first : (first := first + size)]


def _share(site: Site, stamps: Stamps, parcel: Parcel, tasks: list[Task]) -> str | None:
    """A worker keeps the latest work, and with it what that has made for earlier shares."""
    try:
        if getattr(_thread, "parcel", None) != parcel:
            vars(_thread).clear()
            _thread.work, _thread.parcel = parcel.opened(), parcel
        with site.entered(), using_cluster(None):
            for task in tasks:
                _keep(replace(site, threads=1), stamps, _thread.work, task, Effort())
    except Exception as error:
        return cause_of(error)
    return None


def _keep(site: Site, stamps: Stamps, work: Work, task: Task, effort: Effort) -> None:
    with listening(site) as messages:
        result = work(task[1], effort)
    Store(site.folder).put_if_unchanged(task[0], [result, messages], stamps)


def cause_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "A worker ran out of memory. Lower max_memory, or use fewer workers."
    if isinstance(error, CedtoolError | OSError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error}"


@contextmanager
def listening(site: Site) -> Iterator[list[tuple[int, str]]]:
    """Collect the notes and warnings of one call or task. Others may run in other threads."""
    messages, log, thread = [], logging.getLogger("cedtool"), threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread or site.threads > 1:
                messages.append((record.levelno, record.getMessage()))

    log.setLevel(logging.INFO)
    log.addHandler(handler := Collector())
    try:
        yield messages
    finally:
        log.removeHandler(handler)
