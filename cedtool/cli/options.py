"""Options that commands of every kind share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[Path],
    Argument(metavar="INPUT...", help="Recordings, or files of an earlier stage; - is stdin."),
]
TableOutput = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .parquet, .csv, .tsv or .jsonl file. Default: standard output.",
    ),
]
Seed = Annotated[int, Option(metavar="S", min=0, help="The seed of all random choices.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads. Default: all processors.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
