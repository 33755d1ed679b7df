"""How many threads a run may use."""

import os

from cedtool.core.errors import UsageError


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default every processor that this process may run on."""
    if jobs is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if jobs < 1:
        raise UsageError(f"--jobs: {jobs} is not a number of threads. Give 1 or more.")
    return jobs
