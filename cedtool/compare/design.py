"""A study's design: the group of each recording, and which recordings are one subject."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.errors import InputError
from cedtool.io.input_files import regular_file
from cedtool.io.preview import plain
from cedtool.io.recording_names import RecordingNames, listed
from cedtool.io.results import ResultSource
from cedtool.io.tables.intervals import IntervalTable, read_table

_RECORDING = "recording"
_NO_VALUE = ("", "na", "n/a", "nan", "#n/a")

_log = logging.getLogger(__name__)


class Design:
    """`rows` has `recording`, `group`, `subject` and `duration_s`. `groups` are in their order."""

    def __init__(self, source: ResultSource, by: str, within: str | None) -> None:
        table = self._table = _read(source)
        self.where = table.where
        names = self._cells(_RECORDING, "a design")
        groups = self._cells(by, "--by")
        duration = table.find("duration_s")
        rows = pd.DataFrame(
            {
                "recording": names,
                "group": groups,
                "subject": names if within is None else self._cells(within, "--within"),
                "duration_s": np.nan if duration is None else table.numbers(duration),
            }
        )
        rows = rows[rows["recording"] != ""].drop_duplicates()
        if (twice := rows["recording"].duplicated()).any():
            row = int(rows.index[twice][0])
            raise InputError(
                f"{table.place(row)}: {names[row]!r} has "
                "another row with other values. Keep one row for each recording."
            )
        is_blank = rows["group"].str.casefold().isin(_NO_VALUE) | (rows["subject"] == "")
        if is_blank.any():
            blank = listed(rows["recording"][is_blank])
            _log.warning("%s: leaving out %s, with no group or subject.", self.where, blank)
        self.rows = rows[~is_blank].reset_index(drop=True)
        self.groups = list(self.rows["group"].unique())

    def _cells(self, column: str, asked_by: str) -> list[str]:
        """Cells that differ only in letter case or blanks take their first spelling."""
        if plain(column) not in self._table.names:
            raise InputError(
                f"{self.where}: {asked_by} needs a column {column!r}, and it has "
                f"{listed(self._table.headings, 20)}. Name one of those, or add the column."
            )
        cells = [cell.strip() for cell in self._table.text(self._table.names.index(plain(column)))]
        if column == _RECORDING:
            return cells
        first: dict[str, str] = {}
        return [first.setdefault(cell.casefold(), cell) for cell in cells]

    def rows_of(self, aliases: Mapping[str, Sequence[str]]) -> pd.DataFrame:
        """The design's row for each recording or pair of a result, which may go by several names.

        The individuals of one file share that file's row.
        """
        known = RecordingNames(dict.fromkeys(name for own in aliases.values() for name in own))
        found = known.find_each(self.rows["recording"])
        row_of = {name: row for row, text in enumerate(found) for name in found[text]}
        chosen = {}
        for key, own in aliases.items():
            rows = sorted({row_of[name] for name in own if name in row_of})
            if self.rows["group"].iloc[rows].nunique() > 1:
                raise InputError(
                    f"{self.where}: {listed(self.rows['recording'].iloc[rows])} were recorded "
                    "together, but are in different groups. Give them one group."
                )
            if rows:
                chosen[key] = rows[0]
        if not chosen:
            raise InputError(
                f"{self.where} names {listed(found)}, but the result has {listed(aliases)}. "
                "Write those names in its recording column."
            )
        if absent := [key for key in aliases if key not in chosen]:
            _log.warning("Leaving out %s, which %s gives no group.", listed(absent), self.where)
        if unused := [text for text, names in found.items() if not names]:
            _log.warning("%s names %s, which the result lacks.", self.where, listed(unused))
        return self.rows.iloc[list(chosen.values())].set_axis(list(chosen))


def _read(source: ResultSource) -> IntervalTable:
    if isinstance(source, pd.DataFrame):
        return IntervalTable.of_frame(source, "design")
    with regular_file(Path(source)) as file:
        table = read_table(file, lambda names: _RECORDING in names)
    if table is None:
        raise InputError(
            f"{source}: a design needs a column called recording, with the name of each recording, "
            "and a column of groups. Add them."
        )
    return table
