"""`cedtool info`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from cedtool.cli.options import AsJson
from cedtool.cli.reading_options import reading_options
from cedtool.cli.running import command

_MOST_ITEMS = 12


def register(app: Typer) -> None:
    app.command()(info)


@command(reading_options)
def info(
    file: Annotated[Path, Argument(metavar="FILE", help="Any file that cedtool reads or writes.")],
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Show what a file holds, and how a result was made.

    \b
    Example:
      cedtool info take1.bvh --json
    """
    from cedtool import api

    facts = api.info(file, **reading)
    print(json.dumps(facts) if as_json else "\n".join(_lines(facts, "")))


def _lines(facts: dict[str, Any], indent: str) -> Iterator[str]:
    for key, value in facts.items():
        label = f"{indent}{_text(key)}:"
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict) and value:
            yield label
            yield from _lines(value, indent + "  ")
        else:
            yield f"{label} {_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, list) and value:
        more = f" ... ({len(value)} in all)" if len(value) > _MOST_ITEMS else ""
        return ", ".join(map(_text, value[:_MOST_ITEMS])) + more
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.15g}"
    if value in (None, "", [], {}):
        return "-"
    return str(value) if str(value).isprintable() else repr(value)
