"""Where calls run: in this process, in local processes, or on a Dask cluster."""

import functools
import itertools
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cedtool.batch.processes import Processes, among_processes
from cedtool.batch.store import code_version
from cedtool.batch.tasks import DIED, Share, Sharing, Site, WorkerDied
from cedtool.core.errors import CedtoolError, UsageError
from cedtool.core.memory import usual_bytes

if TYPE_CHECKING:
    from distributed import Client

_log = logging.getLogger(__name__)

_UNPAUSED_SHARE = 0.75  # Dask pauses a worker at 0.8 of its limit
_UNSTATED_MEMORY = 2 * 10**9


class Workers(ExitStack):
    """`processes` local ones, or those of a `scheduler`. They start with the first task."""

    def __init__(self, scheduler: str | None, processes: int, wait_s: float) -> None:
        super().__init__()
        self._scheduler, self._processes, self._wait_s = scheduler, processes, wait_s
        self._client: Client | None = None
        self.is_this_process = scheduler is None and processes == 1
        self._local = Processes(processes)
        self.callback(self._local.close)

    def site(self, folder: Path, calls: int) -> Site:
        """For so many calls. Local ones may use the processors that no other call does."""
        if self._scheduler is not None:
            return Site(folder, code_version(), self._memory(), 1, _on_cluster)
        count, sharing = self._processes, functools.partial(among_processes, self._processes)
        memory, threads = usual_bytes() // count, max(count // calls, 1)
        return Site(folder, code_version(), memory, threads, sharing if count > 1 else None)

    def count(self) -> int:
        """The threads that take tasks. A cluster that has none is given `wait_s` to get one."""
        if self._scheduler is None:
            return self._processes
        client, deadline = self._connected(), time.monotonic() + self._wait_s
        for attempt in itertools.count():
            if threads := sum(client.nthreads().values()):  # type: ignore[no-untyped-call]
                break
            if time.monotonic() >= deadline:
                raise CedtoolError(
                    f"The cluster at {self._scheduler} has had no worker for {self._wait_s:g}s. "
                    "Start one with `dask worker`, or give --wait 1h if they are queued. "
                    "Finished work is kept."
                )
            if not attempt:
                _log.warning("%s has no workers. Waiting for %gs.", self._scheduler, self._wait_s)
            time.sleep(0.2)
        return int(threads)

    def _memory(self) -> int:
        """The bytes that each task on the cluster should keep to."""
        self.count()
        workers = self._connected().scheduler_info(n_workers=-1)["workers"].values()
        limits = [one["memory_limit"] / one["nthreads"] for one in workers if one["memory_limit"]]
        return int(_UNPAUSED_SHARE * min(limits)) if limits else _UNSTATED_MEMORY

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        if self.is_this_process:
            future.set_result(_unheard(function, *arguments))
            return future
        if self._scheduler is None:
            return self._local.submit(functools.partial(function, *arguments))

        def pass_on(task: Any) -> None:
            from distributed import KilledWorker

            try:
                future.set_result(task.result())
            except KilledWorker:
                future.set_exception(WorkerDied())
            except BaseException as error:
                future.set_exception(_lost(error))

        # As one object, which Dask does not search for its own keys.
        task = self._connected().submit(functools.partial(function, *arguments), pure=False)
        task.add_done_callback(pass_on)  # type: ignore[no-untyped-call]
        return future

    def _connected(self) -> "Client":
        if self._client is None:
            try:
                import distributed
            except ImportError:
                raise UsageError(
                    "--scheduler needs Dask. Run pip install 'cedtool[cluster]', or leave it out."
                ) from None
            try:
                client = distributed.Client(self._scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError, RuntimeError) as error:
                raise _lost(error) from None
            self._client = self.enter_context(client)
        return self._client


@contextmanager
def _on_cluster() -> Iterator[Sharing]:
    """For a worker that shares out one stage of its call. It takes tasks too while it waits."""
    from distributed import KilledWorker, worker_client

    with worker_client() as client:

        def run(shares: Sequence[Share]) -> Iterator[str | None]:
            for future in [client.submit(share, pure=False) for share in shares]:
                try:
                    yield future.result()
                except KilledWorker:
                    yield DIED

        yield Sharing(sum(client.nthreads().values()), run)


def _lost(error: BaseException) -> CedtoolError:
    return CedtoolError(
        f"The Dask cluster cannot be used ({str(error) or type(error).__name__}). Check "
        "--scheduler and that its workers have cedtool, and run again: finished work is kept."
    )


def _unheard(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it as in a worker, whose messages come back only in its result."""
    log = logging.getLogger("cedtool")
    before = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [], False
    try:
        return function(*arguments)
    finally:
        log.handlers, log.propagate = before[:2]
        log.setLevel(before[2])
