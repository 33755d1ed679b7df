"""The commands that a job may run, and the options that each takes."""

import functools
from collections.abc import Callable, Sequence
from os import PathLike
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from cedtool import api
from cedtool.core.errors import UsageError
from cedtool.core.read_options import PathName, ReadOptions

CED, SD, VS, ED, MOTIFS = "discover ced", "discover sd", "discover vs", "discover ed", "motifs fit"
READ = "read"

COMMANDS = (CED, SD, VS, ED, MOTIFS)
READ_FOR_THEMSELVES = (VS, MOTIFS)  # the others get recordings that were read once
REQUIRED = {SD: "max_lag", VS: "query", ED: "model", MOTIFS: "length"}
READING: dict[str, Any] = get_type_hints(ReadOptions)
KEYWORDS = {"from": "start", "to": "end"}  # where Python's names differ from the command line's

_SET_BY_THE_BATCH = {"inputs", "targets", "output", "summary", "stats", "jobs", "return"}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def function_of(command: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(api, command.replace(" ", "_"))
    return function


@functools.cache
def options_of(command: str) -> dict[str, Any]:
    """The type of each option but those of reading, as the command's function declares it."""
    hints = dict(function_of(command).__annotations__)
    hints |= get_type_hints(get_args(hints.pop("options"))[0], localns={"LabelSource": PathName})
    hints |= {"query": PathName} if command == VS else {}
    return {key: hints[key] for key in hints.keys() - _SET_BY_THE_BATCH - READING.keys()}


def names_a_file(hint: Any) -> bool:
    return any(get_origin(one) is PathLike for one in _choices(hint))


def typed(value: Any, hint: Any) -> Any:
    """A TOML value as an option of this type takes it."""
    choices = _choices(hint)
    takes_list = any(get_origin(one) is Sequence for one in choices)
    is_number = type(value) in (int, float)
    if type(value) in choices:
        return value
    if is_number and float in choices:
        return float(value)
    if is_number and str in choices:
        return str(value)  # the command then says which unit a duration lacks
    listed = value if isinstance(value, list) else [value]
    if takes_list and all(type(one) in (str, int) for one in listed):
        return [str(one) for one in listed]
    kinds = [text for kind, text in _KINDS.items() if kind in choices]
    raise UsageError(f"Give {' or '.join(kinds + ['a list of text'] * takes_list)}.")


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
