"""Running independent jobs side by side, so that an interrupt ends them promptly."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from cedtool.core.arrays import Bools

Item = TypeVar("Item")
Result = TypeVar("Result")

_WAKE_SECONDS = 0.1


def run_all(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    stop: Bools | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> list[Result]:
    """`job` of each item, in order. On any error `stop[0]` is set, and jobs must then return."""
    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(job, item) for item in items]
            waiting = set(futures)
            while waiting:
                done, waiting = wait(waiting, _WAKE_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                meanwhile()
        except BaseException:
            if stop is not None:
                stop[0] = True
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]
