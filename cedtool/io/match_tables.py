"""Reading a match table back: a row per segment, in any format that we write."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.io.provenance import Provenance, stored_source
from cedtool.io.tables.intervals import IntervalTable, read_table

_NEEDED = ("recording", "start_frame", "end_frame")
PLACE_COLUMNS = (*_NEEDED, "start_s", "end_s", "label", "source_fps", "observed_frames")
"""Where and what a segment is. The other columns are the values of its match."""
_TEXT = ("recording", "label", "leader", "query", "review")
_NUMBERS = ("start_s", "end_s", "distance", "score", "source_fps", "observed_frames")
_TRUTH = {"true": True, "false": False}
_LAYOUT = (
    "A result has the columns match, recording, start_frame and end_frame. "
    "Give what discover, motifs or group wrote."
)


def read_matches(path: Path) -> pd.DataFrame:
    table = read_table(path, lambda names: all(name in names for name in _NEEDED))
    if table is None:
        raise InputError(f"{path}: this is not a table of results. {_LAYOUT}")
    return matches_of(table, table.provenance)


def matches_of(table: IntervalTable, provenance: Provenance | None) -> pd.DataFrame:
    """The checked and typed table. With no `match` column, each row is a match of its own."""
    if not table.names:  # JSON Lines has no header, so a result with no match is an empty file
        table = IntervalTable(table.where, list(_NEEDED), [[] for _ in _NEEDED])
    if missing := [name for name in _NEEDED if name not in table.names]:
        raise InputError(f"{table.where}: it has no column {missing[0]}. {_LAYOUT}")
    columns: dict[str, Any] = {"match": np.arange(1, len(table) + 1)}
    for index, name in enumerate(table.names):
        if name and table.names.index(name) < index:
            raise InputError(f"{table.where}: two columns are called {name}. Delete one.")
        if name in ("match", "start_frame", "end_frame"):
            columns[name] = table.whole_numbers(index)
        elif name in _NUMBERS:
            columns[name] = table.numbers(index)
        elif name in _TEXT:
            columns[name] = pd.Series(table.text(index), dtype="str")
        elif name:
            columns[name] = _further_column(table, index)
    matches = pd.DataFrame(columns)
    for is_bad, cause in (
        (matches["recording"] == "", "the recording is empty"),
        (matches["end_frame"] <= matches["start_frame"], "end_frame is not after start_frame"),
    ):
        if is_bad.any():
            raise InputError(f"{table.place(int(is_bad.argmax()))}: {cause}. Correct that row.")
    if "review" in matches:
        observed = matches.reindex(columns=["recording", "observed_frames"]).dropna()
        matches = _upheld(matches)
        # Also of the recordings that keep no row.
        matches.attrs["observed_frames"] = dict(observed.itertuples(index=False, name=None))
    if not _is_sound(provenance or {}):
        raise InputError(f"{table.where}: its cedtool metadata is damaged. Write it again.")
    matches.attrs["cedtool"] = provenance or {}
    return matches


def _upheld(review: pd.DataFrame) -> pd.DataFrame:
    """A review's events: not those rejected nor, once some have names, those nobody touched."""
    verdicts = review["review"].str.strip().str.casefold()
    is_kept = ~verdicts.isin(("rejected", "empty"))
    if "label" in review and (is_named := review["label"] != "")[is_kept].any():
        is_kept &= is_named | (verdicts != "unreviewed")
    return review[is_kept].reset_index(drop=True)


def _further_column(table: IntervalTable, index: int) -> Any:
    if not isinstance(table.columns[index], list):
        return table.columns[index]
    cells = table.text(index)
    if all(cell.lower() in _TRUTH for cell in cells):
        return np.array([_TRUTH[cell.lower()] for cell in cells], dtype=bool)
    with suppress(InputError):
        if all(cell.removeprefix("-").isdigit() for cell in cells):
            return table.whole_numbers(index)
    with suppress(InputError):
        return table.numbers(index)
    return pd.Series(cells, dtype="str")


def _is_sound(provenance: Provenance) -> bool:
    """Whether the facts that readers of a result rely on have the right types."""
    try:
        query = provenance.get("query")
        if query and [type(query[name]) for name in _NEEDED] != [str, int, int]:
            return False
        for entry in provenance.get("recordings", []):
            stored_source(entry)
        for spans in (provenance.get("unobserved") or {}).values():
            if not all(
                type(start) is type(end) is int and 0 <= start < end for start, end in spans
            ):
                return False
        return isinstance(provenance.get("parameters", {}), dict) and all(
            isinstance(entry["name"], str)
            and isinstance(entry["frames"], int)
            and (entry["fps"] is None or 0 < entry["fps"] < math.inf)
            and math.isfinite(entry["start_s"] or 0)
            and (not entry["origin"] or isinstance(entry["origin"]["path"], str))
            for entry in provenance.get("recordings", [])
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return False


def occurrence_table(
    rows: Sequence[tuple[str, int, int, str, float]], clocks: Mapping[str, Clock]
) -> pd.DataFrame:
    """A match table of (recording, start, end, label, score). Each label's first row is typical."""
    types = dict(
        zip((*_NEEDED, "label", "score"), ("str", "int64", "int64", "str", "float64"), strict=True)
    )
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    frames, seconds = table[["start_frame", "end_frame"]].to_numpy(), np.empty((len(table), 2))
    for name, own in table.groupby("recording").indices.items():
        seconds[own] = clocks[str(name)].seconds(frames[own])
    table.insert(0, "match", np.arange(1, len(table) + 1))
    table.insert(4, "start_s", seconds[:, 0])
    table.insert(5, "end_s", seconds[:, 1])
    table["typical"] = ~table["label"].duplicated()
    return with_source_rates(table, clocks)


def with_source_rates(table: pd.DataFrame, clocks: Mapping[str, Clock]) -> pd.DataFrame:
    """`table` with `source_fps` if a recording was resampled; it is 0 for uneven frames.

    Text formats keep no provenance, and labels in frames cannot be placed without that rate.
    """
    rates = {name: clock.source.fps or 0.0 for name, clock in clocks.items() if clock.source}
    return table.assign(source_fps=table["recording"].map(rates).astype(float)) if rates else table
