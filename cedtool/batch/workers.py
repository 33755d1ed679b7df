"""Where calls run: in this process, in local processes, or on a Dask cluster."""

import functools
import itertools
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from cedtool.core.errors import CedtoolError, UsageError
from cedtool.core.memory import usual_bytes

if TYPE_CHECKING:
    from distributed import Client

_log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_UNPAUSED_SHARE = 0.75  # Dask pauses a worker at 0.8 of its limit
_UNSTATED_MEMORY = 2 * 10**9
_LEAVE_CTRL_C_TO_US = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.tick.interval": "1s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.worker-ttl": None,  # a nanny sees at once when its worker dies
    # Without Dask's MALLOC_TRIM_THRESHOLD_, under which every large array needs fresh pages.
    "distributed.nanny.pre-spawn-environ": {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1},
    "logging.distributed": "critical",
}


class WorkerDied(Exception):
    """A task ended every worker that tried it."""


class Workers(ExitStack):
    """`processes` local ones, or those of a `scheduler`. They start with the first task."""

    def __init__(self, scheduler: str | None, processes: int, wait_s: float) -> None:
        super().__init__()
        self._scheduler, self._processes, self._wait_s = scheduler, processes, wait_s
        self._client: Client | None = None
        self.is_this_process = scheduler is None and processes == 1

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

    def memory(self) -> int:
        """The bytes that each task should keep to."""
        if self._scheduler is None:
            return usual_bytes() // self._processes
        self.count()
        workers = self._connected().scheduler_info(n_workers=-1)["workers"].values()
        limits = [one["memory_limit"] / one["nthreads"] for one in workers if one["memory_limit"]]
        return int(_UNPAUSED_SHARE * min(limits)) if limits else _UNSTATED_MEMORY

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        if self.is_this_process:
            future.set_result(_unheard(function, *arguments))
            return future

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
                    "batch needs Dask for more than one process. Run "
                    "pip install 'cedtool[cluster]', or give --jobs 1."
                ) from None
            try:
                client = distributed.Client(self._scheduler or self._local(), set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError, RuntimeError) as error:
                raise _lost(error) from None
            self._client = self.enter_context(client)
        return self._client

    def _local(self) -> Any:
        import dask.config
        from distributed import LocalCluster

        scratch = self.enter_context(TemporaryDirectory(prefix="cedtool-"))
        self.enter_context(dask.config.set(_LOCAL_SETTINGS | {"temporary-directory": scratch}))
        cluster = LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=self._processes,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",  # by default it listens on every interface
            scheduler_kwargs={"dashboard": False},
            security=True,  # or any user of this machine could send the workers code
            memory_limit=0,  # searches keep their own limit, and Dask would only pause them
            preload=[_LEAVE_CTRL_C_TO_US],
            silence_logs=logging.CRITICAL,
        )
        return self.enter_context(cluster)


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
