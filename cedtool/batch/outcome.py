"""What a batch did, and what failed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Failure:
    """A part of a job that has no result, the files that it is about, and why."""

    job: str
    files: tuple[Path, ...]
    cause: str


@dataclass(frozen=True)
class BatchResult:
    """`outputs` holds the file or folder of each job that has any result.

    `computed` and `reused` count calls: a file read, a pair searched, a model fitted. `unproven`
    names the jobs that met their `time_limit`.
    """

    outputs: dict[str, Path]
    failures: list[Failure]
    computed: int
    reused: int
    unproven: list[str]


def failure_lines(failures: Sequence[Failure]) -> list[str]:
    """One line for each cause, with the jobs that it struck."""
    by_cause = defaultdict(list)
    for one in failures:
        by_cause[one.cause].append(one)
    lines = []
    for cause, struck in by_cause.items():
        jobs = ", ".join(dict.fromkeys(one.job for one in struck))
        common = [file for file in struck[0].files if all(file in one.files for one in struck)]
        is_named = not 0 < len(common) <= 2 or any(str(file) in cause for file in common)
        lines.append(f"[{jobs}] {'' if is_named else ' and '.join(map(str, common)) + ': '}{cause}")
    return lines
