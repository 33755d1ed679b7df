"""The options of `batch`."""

import math
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from cedtool.core.durations import clock_time
from cedtool.core.errors import UsageError
from cedtool.core.options import Option, Options, PathName, destination


class Batch(Options):
    COMMAND: ClassVar[str] = "batch"

    manifest: Annotated[PathName, Option("MANIFEST", "A TOML file of recordings and jobs.")]
    _: KW_ONLY
    output: Annotated[PathName, destination("DIR", "For the results and finished work.")]
    scheduler: Annotated[
        str | None,
        Option("ADDRESS", "A running Dask scheduler, such as tcp://head:8786.", decides=False),
    ] = None
    jobs: Annotated[
        int | None,
        Option(
            "N",
            "Local processes. Default: one for each processor and GB.",
            within=(1, math.inf),
            decides=False,
        ),
    ] = None
    wait: Annotated[
        str,
        Option(
            "D", "How long the scheduler may be without workers.", check=clock_time, decides=False
        ),
    ] = "1m"

    def check(self) -> None:
        if self.scheduler is not None and self.jobs is not None:
            raise UsageError(
                "--jobs counts local processes, and --scheduler has its own. Give one."
            )
