"""Numeric and sensor tables as recordings."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.columns import matching, some_of
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import hold
from cedtool.core.recording import Recording
from cedtool.features.gaps import fill_slow_columns
from cedtool.features.units import guess_units
from cedtool.io.contents import Contents, Features
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.clocks import read_row_times
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.individuals import MOST_INDIVIDUALS, find_individuals
from cedtool.io.tables.roles import (
    LABELS,
    PLACING,
    Roles,
    find_hidden_clocks,
    find_roles,
    given_roles,
)
from cedtool.io.tables.tools import Tool

log = logging.getLogger(__name__)

_MOST_SPACER_ROWS = 2  # more empty rows together are missing frames, not layout


class Table(Contents):
    """Columns of numbers. Their memory is given back as they are read, so they serve once."""

    kind = "table"
    takes = frozenset({"time_column", "time_unit", "timezone", "date_order"})
    takes |= {"empty_rows", "decimal", "columns", "role"}

    def __init__(
        self, where: Path | str, format: str, options: ReadOptions, table: Columns, tool: Tool
    ) -> None:
        super().__init__(where, format, options)
        self._table, self._tool, self._roles, self._blank_rows = table, tool, Roles(()), 0
        if (options.features or "").strip().lower() == "columns":
            self.takes |= {"features"}

    def facts(self) -> dict[str, Any]:
        """`frames` counts the frames that have a row, and `missing_frames` those that lack some."""
        recordings = self.recordings()
        facts = self._signal_facts(recordings)
        filled = max(int((~np.isnan(one.values).all(axis=1)).sum()) for one in recordings)
        return facts | {
            "frames": min(filled + self._blank_rows, facts["frames"]),
            "other_columns": self._roles.described(self._table),
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        """One, or one per individual where a column tells several apart."""
        table, options = self._table, self.options
        if table.names[:3] == ("frame", "time_s", "word0"):
            log.warning(
                "%s: these look like words, but the metadata that says so is gone, so they count "
                "as features. To search them as they are, use quantize --as-words.",
                table.where,
            )
        named = options.column_globs
        kept = {
            index for index, name in enumerate(table.names) if name and name.casefold() in named
        }
        given = given_roles(table, self._tool, options)
        roles = self._roles = find_roles(table, options.time_column, kept, given)
        times = read_row_times(table, roles, options, self._tool.time_units)
        self.converts_fps = times.counts_frames and not table.fps
        ids = find_individuals(
            table, roles, times.values, are_asked_for=options.individual is not None
        )
        find_hidden_clocks(table, roles, None if times.is_count else times.values)
        chosen, columns = _feature_columns(table, roles, options)
        values = table.numbers(chosen)
        table.release()
        _refuse_infinities(table, chosen, values)
        blank = np.flatnonzero(np.isnan(values[:, 0]))
        blank = np.setdiff1d(blank[np.isnan(values[blank]).all(axis=1)], table.empty_rows)
        self._blank_rows = (
            len(blank) if times.values is None else int(np.isfinite(times.values[blank]).sum())
        )
        slow: set[int] = set()

        def fill(rows: Floats, row_times: Floats) -> None:
            if Duration.parse(options.max_gap or "1f", "--max-gap").amount:
                slow.update(fill_slow_columns(rows, row_times))

        units, recordings = guess_units(columns), []
        for individual, rows in _row_groups(table, ids, options):
            if times.values is None:
                rows = _without_spacers(table, rows, options)
            grid, clock = times.place(
                values if len(rows) == len(values) else values[rows], rows, fill
            )
            hold(grid)
            clock = replace(clock, offsets=times.offsets)
            choosing = {"individual": [individual]} if individual else {}
            features = Features(grid, columns, units)
            recordings.append(self._recording(features, clock, individual, **choosing))
            self.takes |= set(choosing)
        if slow:
            log.info(
                "%s: columns with fewer samples than the rest are filled in between them: %s.",
                table.where,
                some_of([columns[index] for index in sorted(slow)]),
            )
        return recordings


def _feature_columns(
    table: Columns, roles: Roles, options: ReadOptions
) -> tuple[list[int], tuple[str, ...]]:
    """The positions and the distinct names of the features."""
    globs = options.columns
    for index, role in list(roles.of.items()):
        is_wanted = index in roles.kept or (globs and role == LABELS)
        if is_wanted and role.kind not in PLACING and table.is_numeric(index):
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
    among = table.picked(options.column_globs) if globs else None
    if all(map(table.is_empty, names)):
        listed = roles.left_out(table, among)
        raise InputError(
            f"{table.where}: it has no column of numbers besides time, frame and labels"
            f"{listed and '; not features: '}{listed}. Give a table with a row per frame and a "
            "column per feature, or --role NAME=feature."
        )
    roles.note(table, among=among)
    return list(names), tuple(names.values())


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
