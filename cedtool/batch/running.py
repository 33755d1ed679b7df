"""`batch`: from a manifest to a folder of results."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cedtool.batch import parcels
from cedtool.batch.calls import Call, folder_digests
from cedtool.batch.commands import MOTIFS
from cedtool.batch.dispatch import Dispatcher
from cedtool.batch.manifest import read_manifest
from cedtool.batch.options import Batch
from cedtool.batch.outcome import BatchResult
from cedtool.batch.planning import Planner
from cedtool.batch.results import Publisher, earlier_results
from cedtool.batch.store import Store, release_recent
from cedtool.batch.workers import Workers
from cedtool.core.atomic import STANDARD_STREAM
from cedtool.core.durations import clock_time
from cedtool.core.effort import thread_count
from cedtool.core.errors import UsageError
from cedtool.core.memory import allowed_bytes
from cedtool.io.provenance import call_of

_log = logging.getLogger(__name__)

WORK = ".work"
_BYTES_PER_PROCESS = 10**9


def run_jobs(options: Batch) -> BatchResult:
    manifest, output, jobs = options.manifest, options.output, options.jobs
    folder = Path(output).absolute()
    if Path(output) == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
        raise UsageError(f"{output} is not a folder. Give -o a folder to write into.")
    processes, store = thread_count(jobs), Store(folder / WORK)
    if jobs is None:
        processes = min(processes, max(allowed_bytes() // _BYTES_PER_PROCESS, 1))
    wanted = read_manifest(Path(manifest), earlier_results(store, folder))
    with _turn(store.folder) as has_waited:
        if has_waited:
            wanted = read_manifest(Path(manifest), earlier_results(store, folder))
        planner, needed = Planner(wanted, store, folder), set[str]()
        publisher = Publisher(
            store, folder, wanted, [*planner.files, Path(manifest)], call_of(options)
        )

        shutil.rmtree(store.folder / parcels.FOLDER, ignore_errors=True)  # of a run that was killed
        with Workers(options.scheduler, processes, clock_time(options.wait, "--wait")) as workers:
            dispatcher = Dispatcher(store, workers)
            workers.callback(release_recent)

            def do(calls: Iterable[Call], description: str) -> dict[str, str]:
                distinct = {call.key: call for call in calls}
                needed.update(distinct)
                todo = [call for call in distinct.values() if not _is_done(store, call)]
                dispatcher.run(todo, description)
                return dispatcher.errors

            plans = planner.plans(do)
            do((call for one in plans for call in one.calls), "Computing")
        for plan in plans:
            publisher.publish(plan, dispatcher.errors)
        publisher.finish()
    reused = len(needed) - dispatcher.done - len(dispatcher.errors)
    _log.info("%d calls computed, and %d reused.", dispatcher.done, reused)
    return BatchResult(
        publisher.outputs, publisher.failures, dispatcher.done, reused, publisher.unproven
    )


def _is_done(store: Store, call: Call) -> bool:
    result = store.get(call.key)
    if result and call.command == MOTIFS:  # it writes its own files, which may have changed since
        return bool(
            result["files"].items() <= folder_digests(store, call.options["output"]).items()
        )
    return bool(result)


@contextmanager
def _turn(folder: Path) -> Iterator[bool]:
    """Wait for an earlier run on this folder, and tell whether there was one.

    Runs side by side would do no harm, but the same work twice. The lock ends with its process.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        lock, has_waited = FileLock(folder / "lock"), False
        try:
            held.enter_context(lock.acquire(blocking=False))
        except Timeout:
            _log.info("Another run is writing %s. Waiting for it to end.", folder.parent)
            has_waited = bool(held.enter_context(lock.acquire()))
        except (NotImplementedError, OSError):  # a file system without locks
            pass
        yield has_waited
