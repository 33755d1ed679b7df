"""`cedtool batch`: a whole study from one manifest."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cedtool.cli.running import NOT_PROVEN, command
from cedtool.cli.tables import printable
from cedtool.core.errors import InputError

_MOST_LINES = 20


def register(app: Typer) -> None:
    app.command()(batch)


@command()
def batch(
    manifest: Annotated[
        Path, Argument(metavar="MANIFEST", help="A TOML file of recordings and jobs.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the results and finished work.")
    ],
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A running Dask scheduler, such as tcp://head:8786."),
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Local processes. Default: all processors.")
    ] = None,
    wait: Annotated[
        str, Option(metavar="D", help="How long the scheduler may be without workers.")
    ] = "1m",
) -> None:
    """Run many jobs, on this machine or a cluster. A rerun does only what is new.

    \b
    Example:
      cedtool batch study.toml -o results

    \b
    where study.toml holds:
      [recordings.takes]
      files = "data/*.csv"
      fps = 25

    \b
      [jobs.pairs]
      command = "discover ced"
      all_pairs = true
    """
    from cedtool.batch import run_batch
    from cedtool.batch.results import failure_lines

    result = run_batch(manifest, output=output, scheduler=scheduler, jobs=jobs, wait=wait)
    if lines := failure_lines(result.failures):
        shown = "".join(f"\n  {printable(line)}" for line in lines[:_MOST_LINES])
        raise InputError(
            f"Some work failed, and the rest is written. {output / 'failures.csv'} lists all "
            f"{len(result.failures)}:{shown}"
        )
    if result.unproven:
        raise Exit(NOT_PROVEN)
