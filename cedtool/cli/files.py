"""The help of `extract`, `quantize`, `batch`, `info` and `compile`, and what they print."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from cedtool.batch import BatchResult
from cedtool.batch.outcome import failure_lines
from cedtool.cli.running import NOT_PROVEN, REQUIRED, AsJson, Given, command
from cedtool.cli.tables import printable
from cedtool.core.errors import InputError

_MOST_ITEMS = 12
_MOST_FAILURES = 20


@command("extract", output="-")
def _extract(_recordings: object, _given: Given) -> None:
    """Turn recordings into per-frame features.

    Takes tables, video, sound, motion capture, and face or pose tracks. Each output has a row per
    frame: frame, time_s, then the features.

    \b
    Example:
      cedtool extract take1.csv take2.csv --fps 25 -o features/
    """


@command("quantize", output=REQUIRED)
def _quantize(_words: object, _given: Given) -> None:
    """Turn recordings into words of one codebook.

    Give the --min-length of the search to come: it sets how much context describes a frame.

    \b
    Example:
      cedtool quantize take1.csv take2.csv --min-length 4s -o words/
    """


@command("batch")
def _batch(result: BatchResult, given: Given) -> None:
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
    if lines := failure_lines(result.failures):
        shown = "".join(f"\n  {printable(line)}" for line in lines[:_MOST_FAILURES])
        raise InputError(
            f"Some work failed, and the rest is written. {Path(given['output'], 'failures.csv')} "
            f"lists all {len(result.failures)}:{shown}"
        )
    if result.unproven:
        raise typer.Exit(NOT_PROVEN)


@command("info")
def _info(facts: dict[str, Any], _given: Given, as_json: AsJson = False) -> None:
    """Show what a file holds, and the command that remakes a result.

    \b
    Example:
      cedtool info take1.bvh --json
    """
    print(json.dumps(facts) if as_json else "\n".join(_lines(facts, "")))


@command("compile")
def _compile(folder: Path, _given: Given) -> None:
    """Compile the code of every command now, for an image or a cluster.

    Otherwise each command compiles what it needs on its first run. Prints the folder that holds
    the code, which NUMBA_CACHE_DIR can set.

    \b
    Example:
      cedtool compile
    """
    print(folder)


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
