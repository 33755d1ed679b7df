"""A study's design: the group of each recording, and which recordings are one subject."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.errors import InputError
from cedtool.io.input_files import regular_file
from cedtool.io.preview import plain
from cedtool.io.recording_names import RecordingNames, bare_name, folded, listed
from cedtool.io.results import ResultSource
from cedtool.io.tables.intervals import IntervalTable, read_table

_RECORDING = "recording"
_NO_VALUE = ("", "na", "n/a", "nan", "#n/a")
_YES = ("yes", "y", "true", "1", "x")

_log = logging.getLogger(__name__)


class Design:
    """`rows` has `recording`, `group`, `subject`, `start_s`, `duration_s` and `coded`.

    `groups` are in their order.
    """

    def __init__(self, source: ResultSource, by: str, within: str | None) -> None:
        table = self._table = _read(source)
        self.where = table.where
        names = self._cells(_RECORDING, "a design")
        rows = pd.DataFrame(
            {
                "recording": names,
                "group": self._cells(by, "--by"),
                "subject": names if within is None else self._cells(within, "--within"),
                "coded": [folded(cell) in _YES for cell in table.text(table.find("coded"))],
            }
        ).astype({"recording": "str", "group": "str", "subject": "str"})
        for name in ("start_s", "duration_s"):
            rows[name] = np.nan if (column := table.find(name)) is None else table.numbers(column)
        rows = rows[rows["recording"] != ""].drop_duplicates()
        for is_bad, fault in (
            (
                rows["recording"].duplicated(),
                "has another row with other values. Keep one row for each recording.",
            ),
            (
                (rows["duration_s"] <= 0)
                | (rows[["start_s", "duration_s"]].abs() > 1e11).any(axis=1),
                "has an impossible duration_s or start_s. Give the seconds that were observed.",
            ),
        ):
            if is_bad.any():
                row = int(rows.index[is_bad][0])
                raise InputError(f"{table.place(row)}: {names[row]!r} {fault}")
        is_blank = (rows["group"] == "") | (rows["subject"] == "")
        if is_blank.all():
            raise InputError(
                f"{self.where}: no row names a recording and its {within or by}. "
                "Add a row for each recording."
            )
        if is_blank.any():
            blank = listed(rows["recording"][is_blank])
            _log.warning("%s: leaving out %s, with no group or subject.", self.where, blank)
        self.rows = rows[~is_blank].reset_index(drop=True)
        self.groups = list(self.rows["group"].unique())
        self.bare_names = list(dict.fromkeys(map(bare_name, rows["recording"])))
        self._unlisted: set[str] = set()  # typed names that no row has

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
        first = dict.fromkeys(_NO_VALUE, "")
        return [first.setdefault(folded(cell), cell) for cell in cells]

    def spellings(self, names: Iterable[str], where: str) -> dict[str, str]:
        """The design's own names for recordings that someone typed, by the rule of labels."""
        known = RecordingNames(self.bare_names)
        with self._naming():
            found = known.find_each(names)
        if rivals := [name for name, own in found.items() if not own and known.find(name)]:
            raise InputError(
                f"{where}: {listed(rivals)} could be {listed(known.find(rivals[0]))} of "
                f"{self.where}, which has rows under that name too. Spell each recording one way."
            )
        self._unlisted |= {name for name, own in found.items() if not own}
        return {
            name: own[0]
            for name, own in found.items()
            if len(own) == 1 and (":" in own[0]) == (":" in name[2:])  # individuals stay apart
        }

    def rows_of(self, aliases: Mapping[str, Sequence[str]], may_lack: bool = False) -> pd.DataFrame:
        """The design's row for each recording or pair that goes by these names.

        The individuals of one file share that file's row. With `may_lack`, the caller sees to the
        rows that are left over.
        """
        known = RecordingNames(dict.fromkeys(name for own in aliases.values() for name in own))
        with self._naming():
            found = known.find_each(self.rows["recording"])
        rows_named = defaultdict(list)
        for row, names in enumerate(found.values()):
            for name in names:
                rows_named[name].append(row)
        chosen = {}
        for key, own in aliases.items():
            rows = sorted({row for name in own for row in rows_named[name]})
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
        if not may_lack and (unused := [text for text, names in found.items() if not names]):
            _log.warning("Leaving out %s, of which the result says nothing.", listed(unused))
        return self.rows.iloc[list(chosen.values())].set_axis(list(chosen))

    def without_rows(self, used: pd.DataFrame, where: str) -> pd.DataFrame:
        """The recordings that a text table lacks, which count only if they were `coded`."""
        names = set(map(folded, map(bare_name, used["recording"])))
        rows = self.rows[~self.rows["recording"].map(bare_name).map(folded).isin(names)]
        if not rows["coded"].all():
            raise InputError(
                f"{where} has no row for {listed(rows['recording'][~rows['coded']])}. If nobody "
                f"coded them, take them out of {self.where}. If nothing happened in them, write "
                "yes for them in a column called coded."
            )
        if len(rows) and self._unlisted:
            raise InputError(
                f"{where} has no row for {listed(rows['recording'])}, but has "
                f"{listed(sorted(self._unlisted))}, which {self.where} lacks. Correct the names, "
                "or add those with no group."
            )
        return rows.set_axis(rows["recording"].tolist())

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None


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
