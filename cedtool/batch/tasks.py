"""The executor for the independent tasks of one long call, such as surrogates or chains."""

import functools
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cedtool.batch.store import Stamps, Store, code_version, key_of
from cedtool.core import progress
from cedtool.core.effort import Effort, using_cluster
from cedtool.core.errors import CedtoolError
from cedtool.core.memory import usually

_SHARES_PER_WORKER = 2  # each share may build the search's trees again

Work = Callable[[Any, Effort], Any]


@dataclass(frozen=True)
class Site:
    """What all workers of a batch share. `memory` is their default of `max_memory`."""

    folder: Path
    version: str
    memory: int
    uses_dask: bool

    @contextmanager
    def entered(self) -> Iterator[Store]:
        if self.version != code_version():
            raise CedtoolError("a worker runs another version of cedtool")
        if not self.folder.is_dir():
            raise CedtoolError(f"a worker cannot see {self.folder}")
        with threadpool_limits(1), progress.reporting_to(None), usually(self.memory):
            yield Store(self.folder)


class KeptTasks:
    """Runs the tasks that are not in the store yet, on all workers, and keeps each result."""

    def __init__(self, site: Site, call_key: str, stamps: Stamps) -> None:
        self._site, self._call_key, self._stamps, self._stage = site, call_key, stamps, 0

    def __call__(self, work: Work, items: Sequence[Any], effort: Effort) -> list[Any]:
        if len(items) < 2:
            return [work(item, effort) for item in items]
        self._stage += 1
        store = Store(self._site.folder)
        keys = [key_of(self._call_key, self._stage, item) for item in items]
        results = {key: kept[0] for key in keys if (kept := store.get(key))}
        todo = [(key, item) for key, item in zip(keys, items, strict=True) if key not in results]
        if todo and self._site.uses_dask:
            results |= self._on_workers(work, todo)
        else:
            results |= _compute(self._site, self._stamps, todo, work)
        return [results[key] for key in keys]

    def _on_workers(self, work: Work, todo: list[tuple[str, Any]]) -> dict[str, Any]:
        """The calling worker takes tasks too while it waits."""
        import cloudpickle
        from distributed import worker_client

        with worker_client() as client:
            shares = min(len(todo), _SHARES_PER_WORKER * sum(client.nthreads().values()))
            sent = client.submit(bytes, cloudpickle.dumps(work), pure=False)  # with its data, once
            futures = [
                client.submit(
                    functools.partial(_compute, self._site, self._stamps, todo[share::shares]),
                    sent,
                    pure=False,
                )
                for share in range(shares)
            ]
            return {key: one for share in client.gather(futures) for key, one in share.items()}


def _compute(
    site: Site, stamps: Stamps, tasks: list[tuple[str, Any]], work: Work | bytes
) -> dict[str, Any]:
    function: Work = pickle.loads(work) if isinstance(work, bytes) else work
    results = {}
    with site.entered() as store, using_cluster(None):
        for key, item in tasks:
            results[key] = function(item, Effort())
            store.put_if_unchanged(key, [results[key]], stamps)
    return results
