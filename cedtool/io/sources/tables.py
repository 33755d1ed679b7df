"""Numeric and sensor tables as recordings."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.columns import matching, some_of
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import hold
from cedtool.core.recording import Origin, Recording
from cedtool.features.gaps import count_missing_frames, fill_slow_columns
from cedtool.features.units import guess_units
from cedtool.io.formats.binary_tables import read_npy, read_parquet
from cedtool.io.formats.column_roles import (
    LABELS,
    ROW_NUMBERS,
    Role,
    Roles,
    find_hidden_clocks,
    find_roles,
    list_kind,
)
from cedtool.io.formats.columns import Columns
from cedtool.io.formats.count_tables import read_word_rows
from cedtool.io.formats.delimited import DelimitedFile
from cedtool.io.formats.individuals import MOST_INDIVIDUALS, find_individuals
from cedtool.io.formats.kinds import NPY_START, PARQUET_START
from cedtool.io.formats.text import read_start, stem_of, without_compression
from cedtool.io.options import ReadOptions
from cedtool.io.sources.table_clocks import read_row_times
from cedtool.io.stage_files import has_words_layout

log = logging.getLogger(__name__)

_MOST_SPACER_ROWS = 2
_PLACING = ("time", "frame", "individual")


class EventListError(InputError):
    """The rows are events, which only `motifs` takes."""


def load(path: Path, kind: str, options: ReadOptions) -> list[Recording]:
    """One recording, or one per individual where a column tells several apart."""
    recordings = []
    for one in from_columns(_read(path, options), stem_of(path), options)[0]:
        individual = one.name.removeprefix(stem_of(path))[1:]
        origin = Origin(path, kind, {"individual": [individual]} if individual else {})
        recordings.append(replace(one, files=(path,), origin=origin))
    return recordings


def describe(path: Path, kind: str, options: ReadOptions) -> dict[str, Any]:
    """`frames` counts the frames that hold data, and `missing_frames` those that lack some."""
    try:
        recordings, roles = from_columns(_read(path, options), stem_of(path), options)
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
        "other_columns": {name: f"{kind} ({reason})" for name, (kind, reason) in roles.items()},
    }
    individuals = [one.name.removeprefix(stem_of(path))[1:] for one in recordings]
    return facts | ({"individuals": individuals} if any(individuals) else {})


def from_columns(
    table: Columns, name: str, options: ReadOptions
) -> tuple[list[Recording], dict[str, Role]]:
    """The recordings in a table, which is used up, and the columns that are no features."""
    if not table.rows:
        raise InputError(f"{table.where}: it has no rows of data. Check the step that wrote it.")
    if has_words_layout(table.names):
        log.warning(
            "%s: these look like words, but the metadata that says so is gone, so they count as "
            "features. To search them as they are, use quantize --as-words.",
            table.where,
        )
    named = _parts(options.columns)
    kept = {index for index, name in enumerate(table.names) if name and name.casefold() in named}
    roles = find_roles(table, options.time_column, kept)
    times = read_row_times(table, roles, options)
    ids = find_individuals(table, roles, times.values, are_asked_for=options.individual is not None)
    find_hidden_clocks(table, roles, None if times.is_count else times.values)
    chosen, columns = _feature_columns(table, roles, options)
    values = table.numbers(chosen)
    table.release()
    _refuse_infinities(table, chosen, values)
    slow: set[int] = set()

    def fill(rows: Floats, row_times: Floats) -> None:
        if Duration.parse(options.max_gap or "1f", "--max-gap").amount:
            slow.update(fill_slow_columns(rows, row_times))

    units, recordings = guess_units(columns), []
    for individual, rows in _row_groups(table, ids, options):
        if times.values is None:
            rows = _without_spacers(table, rows, options)
        grid, clock = times.place(values if len(rows) == len(values) else values[rows], rows, fill)
        hold(grid)
        own_name = f"{name}:{individual}" if individual else name
        recordings.append(Recording(own_name, grid, columns, units, clock))
    if slow:
        log.info(
            "%s: columns with fewer samples than the rest are filled in between them: %s.",
            table.where,
            some_of([columns[index] for index in sorted(slow)]),
        )
    return recordings, {_shown(table, index): roles.of[index] for index in sorted(roles.of)}


def _read(path: Path, options: ReadOptions) -> Columns:
    start, extension = read_start(path, 4096), without_compression(path).suffix.lower()
    if start.startswith(PARQUET_START) or extension == ".parquet":
        return replace(read_parquet(path), decimal=options.decimal)
    if start.startswith(NPY_START) or extension == ".npy":
        return read_npy(path)
    table = DelimitedFile(path).table(decimal=options.decimal, keep_empty=True)
    if options.time_column is None and (listed := list_kind(table)):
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
    globs = options.columns
    for index, role in list(roles.of.items()):
        is_wanted = index in roles.kept or (globs and role == LABELS)
        if is_wanted and role.kind not in _PLACING and table.is_numeric(index):
            del roles.of[index]
    names, nameless, seen = {}, 0, set()
    for index, name in enumerate(table.names):
        if index in roles.of and roles.of[index].kind != "text":
            continue
        name = "" if name == str(nameless) and "0" in table.names else name  # pandas' default
        nameless += not name
        names[index] = stem = name or f"column{nameless}"
        copy = 1
        while names[index].casefold() in seen:
            copy += 1
            names[index] = f"{stem}.{copy}"
        seen.add(names[index].casefold())
    if globs:
        kept = set(matching(list(names.values()), globs, table.where))
        names = {index: name for at, (index, name) in enumerate(names.items()) if at in kept}
    names = {index: name for index, name in names.items() if index not in roles.of}
    left_out = [
        f"{_shown(table, index)} ({role.reason})"
        for index, role in sorted(roles.of.items())
        if role.kind not in (*_PLACING, "empty")
        and role != ROW_NUMBERS
        and (
            not globs
            or any(fnmatchcase(table.names[index].casefold(), glob) for glob in _parts(globs))
        )
    ]
    listed = some_of(left_out, most=30, longest=80)
    note = f"not features: {listed}" if left_out else ""
    if left_out and any(
        role.kind not in (*_PLACING, "empty", "text") for role in roles.of.values()
    ):
        note += ". Name one in --columns to keep it"
    if all(map(table.is_empty, names)):
        raise InputError(
            f"{table.where}: it has no column of numbers besides time, frame and labels"
            f"{note and '; '}{note}. "
            "Give a table with a row per frame and a column per feature."
        )
    if note:
        log.info("%s: %s.", table.where, note)
    return list(names), tuple(names.values())


def _parts(globs: Sequence[str] | None) -> set[str]:
    return {part.strip().casefold() for glob in globs or () for part in (glob, *glob.split(","))}


def _shown(table: Columns, index: int) -> str:
    return table.names[index][:40] or table.label(index)


def _refuse_infinities(table: Columns, chosen: list[int], values: Floats) -> None:
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{table.where}, {table.place(int(row))}: {table.label(chosen[column])} is infinite. "
            "Correct it, or empty the cell to mark it as missing."
        )


def _row_groups(
    table: Columns, ids: tuple[Ints, list[str]] | None, options: ReadOptions
) -> Iterator[tuple[str, Ints]]:
    """Each individual and its rows; "" and all rows for a table of one."""
    if ids is None:
        yield "", np.arange(table.rows)
        return
    codes, names = ids
    if len(names) > MOST_INDIVIDUALS:
        raise InputError(f"{table.where}: it holds over {MOST_INDIVIDUALS} individuals. Split it.")
    rows = np.delete(np.arange(table.rows), table.empty_rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    split = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
    groups = {names[codes[own[0]]] or "unnamed": own for own in split}
    present = list(groups)
    wanted = [str(label) for label in options.individual or present]
    if unknown := [label for label in wanted if label not in present]:
        raise InputError(
            f"{table.where}: it has no individual {unknown[0]!r}. Choose from {some_of(present)}."
        )
    if len(wanted) > 1:
        log.info("%s: each individual is a recording: %s.", table.where, some_of(wanted))
    for label in dict.fromkeys(wanted):
        yield label, groups[label]


def _without_spacers(table: Columns, rows: Ints, options: ReadOptions) -> Ints:
    """In a table with no clock, rows of bare separators are either layout or missing frames."""
    is_empty = np.isin(rows, table.empty_rows)
    filled = np.flatnonzero(~is_empty)
    runs = np.diff(filled) - 1
    choice = options.empty_rows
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
