"""Checks on the keyword options of the API."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cedtool.core.errors import UsageError


def refuse_unknown(options: Collection[str], known: Collection[str]) -> None:
    """A misspelt keyword must never be dropped in silence."""
    if unknown := sorted(set(options) - set(known)):
        raise TypeError(f"unexpected keyword {unknown[0]!r}; known are {', '.join(sorted(known))}")


def given(options: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """The entries of `options` under `keys` that ask for something."""
    return {
        key: value
        for key, value in options.items()
        if key in keys and value is not None and value is not False
    }


def one_of(value: str | None, choices: Sequence[str], option: str) -> str:
    """`value` in lower case, or for None the first choice."""
    choice = choices[0] if value is None else str(value).lower()
    if choice not in choices:
        raise UsageError(f"{option}: {value!r} is unknown. Choose from {', '.join(choices)}.")
    return choice
