"""Numeric and sensor tables as recordings."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.api.columns import matching, some_of
from cedtool.api.sources.table_clocks import RowTimes, read_row_times
from cedtool.core.arrays import Floats, Ints
from cedtool.core.errors import InputError
from cedtool.core.read_options import ReadOptions
from cedtool.core.recording import Origin, Recording
from cedtool.features.gaps import count_missing_frames
from cedtool.features.units import guess_units
from cedtool.formats.binary_tables import read_npy, read_parquet
from cedtool.formats.column_roles import Roles, find_roles, list_kind
from cedtool.formats.columns import Columns
from cedtool.formats.count_tables import read_word_rows
from cedtool.formats.delimited import DelimitedFile
from cedtool.formats.kinds import NPY_START, PARQUET_START
from cedtool.formats.stage_files import has_words_layout
from cedtool.formats.text import read_start, stem_of, without_compression

log = logging.getLogger(__name__)

_MOST_SPACER_ROWS = 2
_MOST_UNNAMED_INDIVIDUALS = 12
_MOST_INDIVIDUALS = 1000


class EventListError(InputError):
    """The rows are events, which only `motifs` takes."""


def load(path: Path, kind: str, options: ReadOptions) -> list[Recording]:
    """One recording, or one per individual where a column tells several apart."""
    recordings = []
    for one in from_columns(_read(path, options), stem_of(path), options):
        individual = one.name.removeprefix(stem_of(path))[1:]
        origin = Origin(path, kind, {"individual": [individual]} if individual else {})
        recordings.append(replace(one, files=(path,), origin=origin))
    return recordings


def describe(path: Path, kind: str, options: ReadOptions) -> dict[str, Any]:
    """`frames` counts the frames that hold data, and `missing_frames` those that lack some."""
    try:
        recordings = load(path, kind, options)
    except EventListError:
        if (rows := read_word_rows(path, None, options)) is None:
            raise
        return {"kind": "events", "events": len(rows.word), "words": len(rows.words)}
    first = recordings[0]
    facts = {
        "frames": max(int((~np.isnan(one.values).all(axis=1)).sum()) for one in recordings),
        "fps": first.clock.fps,
        "start_s": first.clock.start_s if first.clock.fps else None,
        "missing_frames": sum(count_missing_frames(one.values) for one in recordings),
        "columns": list(first.columns),
        "units": list(first.units),
    }
    individuals = [one.name.removeprefix(stem_of(path))[1:] for one in recordings]
    return facts | ({"individuals": individuals} if any(individuals) else {})


def from_columns(table: Columns, name: str, options: ReadOptions) -> list[Recording]:
    """The recordings in a table from any source."""
    if not table.rows:
        raise InputError(f"{table.where}: it has no rows of data. Check the step that wrote it.")
    if has_words_layout(table.names):
        log.warning(
            "%s: these look like words, but the metadata that says so is gone, so they count as "
            "features. To search them as they are, use quantize --as-words.",
            table.where,
        )
    roles = find_roles(table, options.get("time_column"))
    times = read_row_times(table, roles, options)
    ids = _individuals(table, roles, times)
    chosen, columns = _feature_columns(table, roles, options)
    values = table.numbers(chosen)
    _refuse_infinities(table, chosen, values)
    units = guess_units(columns)
    recordings = []
    for individual, rows in _row_groups(table, ids, options):
        if times.values is None:
            rows = _without_spacers(table, rows, options)
        grid, clock = times.place(values if len(rows) == len(values) else values[rows], rows)
        own_name = f"{name}:{individual}" if individual else name
        recordings.append(Recording(own_name, grid, columns, units, clock))
    return recordings


def _read(path: Path, options: ReadOptions) -> Columns:
    start, extension = read_start(path, 4096), without_compression(path).suffix.lower()
    if start.startswith(PARQUET_START) or extension == ".parquet":
        return replace(read_parquet(path), decimal=options.get("decimal"))
    if start.startswith(NPY_START) or extension == ".npy":
        return read_npy(path)
    table = DelimitedFile(path).table(decimal=options.get("decimal"), keep_empty=True)
    if "time_column" not in options and (listed := list_kind(table)):
        said = f"{path}: its rows look like {listed}, not frames."
        otherwise = "or give --time-column none if they are frames."
        if listed == "events":
            raise EventListError(f"{said} Give them to `motifs fit`, {otherwise}")
        header = "(recording, label, start_frame, end_frame)"
        raise InputError(f"{said} Give labels a header {header}, {otherwise}")
    return table


def _feature_columns(
    table: Columns, roles: Roles, options: ReadOptions
) -> tuple[list[int], tuple[str, ...]]:
    """The positions and the distinct names of the features."""
    taken = roles.not_features
    names, nameless, seen = {}, 0, set()
    for index, name in enumerate(table.names):
        if index in taken or (not name and any(table.names) and table.is_empty(index)):
            continue
        name = "" if name == str(nameless) and "0" in table.names else name  # pandas' default
        nameless += not name
        names[index] = stem = name or f"column{nameless}"
        copy = 1
        while names[index].casefold() in seen:
            copy += 1
            names[index] = f"{stem}.{copy}"
        seen.add(names[index].casefold())
    if globs := options.get("columns"):
        kept = set(matching(list(names.values()), globs, table.where))
        names = {index: name for at, (index, name) in enumerate(names.items()) if at in kept}
    left_out: dict[str, list[str]] = {}
    for index in list(names):
        if not table.is_numeric(index):
            left_out.setdefault("text", []).append(names.pop(index))
        elif index in roles.annotations and not globs:
            left_out.setdefault("label", []).append(names.pop(index))
    if all(map(table.is_empty, names)):
        raise InputError(
            f"{table.where}: it has no column of numbers besides time, frame and labels. "
            "Give a table with a row per frame and a column per feature."
        )
    for reason, dropped in left_out.items():
        log.info("%s: %s columns are left out: %s.", table.where, reason, some_of(dropped))
    return list(names), tuple(names.values())


def _refuse_infinities(table: Columns, chosen: list[int], values: Floats) -> None:
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{table.where}, {table.place(int(row))}: {table.label(chosen[column])} is infinite. "
            "Correct it, or empty the cell to mark it as missing."
        )


def _individuals(table: Columns, roles: Roles, times: RowTimes) -> list[str] | None:
    """Whose each row is, if the table holds several. Sets `roles.individual`."""
    if roles.individual is not None:
        ids = table.text(roles.individual)
        count = len(set(ids) - {""})
        if 1 < count <= table.rows / 2:
            return ids
    if times.values is None:
        return None
    known = np.flatnonzero(~np.isnan(times.values))
    moments, which = np.unique(times.values[known], return_inverse=True)
    if len(known) < 1.2 * len(moments):
        return None
    # Times repeat. A column of few values that tells the repeats apart names individuals.
    for index in range(len(table.names)):
        cells = table.cells(index)
        most = _MOST_UNNAMED_INDIVIDUALS if table.is_numeric(index) else _MOST_INDIVIDUALS
        if index in roles.not_features or cells.type.num_fields or len(cells.unique()) > most:
            continue
        ids = table.text(index)
        names, codes = np.unique(np.array(ids)[known], return_inverse=True)
        if len(np.unique(which * len(names) + codes)) == len(known) >= 2 * len(names):
            roles.others += [] if roles.individual is None else [roles.individual]
            roles.individual = index
            return ids
    return None


def _row_groups(
    table: Columns, ids: list[str] | None, options: ReadOptions
) -> Iterator[tuple[str, Ints]]:
    """Each individual and its rows; "" and all rows for a table of one."""
    if ids is None:
        yield "", np.arange(table.rows)
        return
    groups: dict[str, list[int]] = {}
    for row in np.delete(np.arange(table.rows), table.empty_rows).tolist():
        groups.setdefault(ids[row] or "unnamed", []).append(row)
    present = list(groups)
    if len(present) > _MOST_INDIVIDUALS:
        raise InputError(f"{table.where}: it holds over {_MOST_INDIVIDUALS} individuals. Split it.")
    wanted = [str(label) for label in options.get("individual") or present]
    if unknown := [label for label in wanted if label not in present]:
        raise InputError(
            f"{table.where}: it has no individual {unknown[0]!r}. Choose from {some_of(present)}."
        )
    if len(wanted) > 1:
        log.info("%s: each individual is a recording: %s.", table.where, some_of(wanted))
    for label in dict.fromkeys(wanted):
        yield label, np.array(groups[label])


def _without_spacers(table: Columns, rows: Ints, options: ReadOptions) -> Ints:
    """In a table with no clock, rows of bare separators are either layout or missing frames."""
    is_empty = np.isin(rows, table.empty_rows)
    filled = np.flatnonzero(~is_empty)
    runs = np.diff(filled) - 1
    choice = options.get("empty_rows")
    if choice is None and runs.any():
        is_missing = runs.max() > _MOST_SPACER_ROWS or len(table.names) == 1
        choice, other = ("missing", "skip") if is_missing else ("skip", "missing")
        log.warning(
            "%s: %d empty rows between the data are %s. If that is wrong, give --empty-rows %s.",
            table.where,
            runs.sum(),
            "missing frames" if is_missing else "skipped, not counted as frames",
            other,
        )
    elif choice is None:
        choice = "skip"
    return rows[filled] if choice == "skip" else rows
