"""The commands that a job may run, and the keys that each takes in a manifest."""

from collections.abc import Iterable
from typing import Any, get_args

from cedtool.api.signatures import COMMANDS
from cedtool.core.errors import UsageError
from cedtool.core.options import Option, options_of
from cedtool.io.options import ReadOptions

CED, SD, VS, ED, MOTIFS = "discover ced", "discover sd", "discover vs", "discover ed", "motifs fit"
KINDS, SYNCHRONY = "discover kinds", "synchrony"
SURVEY, READ, RESAMPLE = "survey", "read", "resample"  # the calls that come before a job's own

JOB_COMMANDS = (CED, SD, VS, ED, KINDS, SYNCHRONY, MOTIFS)
READING = options_of(ReadOptions)

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def job_options(command: str) -> list[Option]:
    """All but the reading options, and the inputs, outputs and threads that the batch sets."""
    return [
        option
        for option in options_of(COMMANDS[command].options)
        if option not in READING
        and option.name not in ("inputs", "targets")
        and (option.decides or option.name == "max_memory")
    ]


def by_key(options: Iterable[Option]) -> dict[str, Option]:
    """Under their keywords and their flags, which differ for `from` and `to`."""
    return {
        key: option
        for option in options
        for key in (option.name, option.flag.lstrip("-").replace("-", "_") or option.name)
    }


def typed(value: Any, option: Option) -> Any:
    """A TOML value as the option takes it."""
    kind = option.kind if option.kind in _KINDS else str
    listed = value if isinstance(value, list) else [value]
    if option.many and option.kind is str and all(type(one) in (str, int) for one in listed):
        return [str(one) for one in listed]
    if type(value) is kind or (type(value) is int and int in get_args(option.annotation)):
        return value
    if type(value) in (int, float) and kind in (float, str):
        return kind(value)  # for a duration, the command then says which unit it lacks
    raise UsageError(f"Give {_KINDS[kind]}{' or a list of text' * option.many}.")
