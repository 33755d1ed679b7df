"""Options of the commands that read a result."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Result = Annotated[Path, Argument(metavar="RESULT", help="A match table; - is stdin.")]
ResultFps = Annotated[
    float | None, Option(metavar="F", help="The frame rate of a result that has no seconds.")
]
