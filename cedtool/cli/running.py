"""From a function of the API to a command: its flags, `--quiet`, and errors as exit codes."""

import glob
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from cedtool.api.signatures import COMMANDS
from cedtool.cli.terminal import messages
from cedtool.core.errors import CedtoolError
from cedtool.core.options import Option, options_of

NOT_PROVEN, ALARM = 3, 4
_FIRST = ("min_length", "max_length", "top", "measure", "max_lag", "fps")  # in the help
_INTERRUPTED = 130
_READER_LEFT = 141  # what a shell reports for SIGPIPE, as after `| head`

Show = Callable[..., None]
Given = Mapping[str, Any]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print errors only.")]

REQUIRED = inspect.Parameter.empty
SHOWS: dict[str, Callable[[], Show]] = {}
"""For each command, what makes the function that typer takes."""


def command(name: str, **defaults: Any) -> Callable[[Show], Show]:
    """Declare a command. The function shows what the API returned, and its docstring is the help.

    It takes the result, the options as given, and any flags of its own. `defaults` are those that
    differ from Python's.
    """

    def decorate(show: Show) -> Show:
        SHOWS[name] = lambda: _runner(name, show, defaults)
        return show

    return decorate


def _runner(name: str, show: Show, defaults: Given) -> Show:
    group, function = COMMANDS[name]
    own = list(inspect.signature(show).parameters.values())[2:]

    def run(*, quiet: bool, **given: Any) -> None:
        flags = {one.name: given.pop(one.name) for one in own}
        try:
            with messages(quiet):
                result = function(**{key: _expanded(value) for key, value in given.items()})
                show(result, given, **flags)
                sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_READER_LEFT) from None
        except KeyboardInterrupt:
            raise typer.Exit(_INTERRUPTED) from None
        except CedtoolError as error:
            _fail(error.with_flags, error.exit_code)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
        except MemoryError:
            _fail("out of memory. Use shorter recordings, or lower the rate with --resample.", 1)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [_parameter(option, defaults) for option in options_of(group)]
    parameters += [one.replace(kind=keyword) for one in own]
    parameters.append(inspect.Parameter("quiet", keyword, default=False, annotation=_Quiet))
    run.__doc__ = show.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(option: Option, defaults: Given) -> inspect.Parameter:
    default = defaults.get(option.name, REQUIRED if option.is_required else option.default)
    # An output stays text, as a Path would drop the slash that marks a new folder.
    kind: Any = str if option.kind is Path and not option.decides else option.kind
    kind = list[kind] if option.many else kind
    looks: dict[str, Any] = {"metavar": option.metavar or None, "help": option.help}
    if option.is_positional:
        declared = typer.Argument(**looks)
    else:
        flags = [option.flag, "-o"] if option.name == "output" else [option.flag]
        section = "" if option.name in _FIRST else option.section
        declared = typer.Option(
            *flags, show_default=bool(option.default), rich_help_panel=section, **looks
        )
    annotation = Annotated[kind | None if default is None else kind, declared]  # type: ignore[valid-type]
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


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
