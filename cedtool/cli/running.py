"""What every command shares: option groups, `--quiet`, and errors as messages and exit codes."""

import functools
import glob
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from cedtool.cli.terminal import messages
from cedtool.core.errors import CedtoolError

NOT_PROVEN = 3
_INTERRUPTED = 130
_READER_LEFT = 141  # what a shell reports for SIGPIPE, as after `| head`

_QUIET = inspect.Parameter(
    "quiet",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--quiet", "-q", help="Print errors only.")],
)

Command = Callable[..., None]


def command(*groups: Command) -> Callable[[Command], Command]:
    """Make a command of a function. The options of `groups` arrive in its `**keywords`.

    A group is a function whose signature declares options that several commands share.
    """

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def run(*, quiet: bool, **arguments: Any) -> None:
            try:
                with messages(quiet):
                    function(**{name: _expanded(value) for name, value in arguments.items()})
                    sys.stdout.flush()
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                raise typer.Exit(_READER_LEFT) from None
            except KeyboardInterrupt:
                raise typer.Exit(_INTERRUPTED) from None
            except CedtoolError as error:
                _fail(str(error), error.exit_code)
            except OSError as error:
                _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
            except MemoryError:
                _fail(
                    "out of memory. Use shorter recordings, or lower the rate with --resample.", 1
                )

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for source in (function, *groups)
            for parameter in inspect.signature(source).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ] + [_QUIET]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _expanded(value: Any) -> Any:
    """A list of paths with its patterns expanded, which the shells of Windows leave to programs."""
    if not (isinstance(value, list) and all(isinstance(one, Path) for one in value)):
        return value
    return [
        Path(name)
        for path in value
        for name in (not path.exists() and sorted(glob.glob(str(path)))) or [path]  # noqa: PTH207
    ]


def _fail(message: str, exit_code: int) -> None:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(exit_code)
