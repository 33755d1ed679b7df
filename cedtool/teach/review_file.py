"""The answers on disk. Rows that an earlier run wrote are kept byte for byte."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from cedtool.core.atomic import writing
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, OutputError
from cedtool.io.match_tables import occurrence_table
from cedtool.io.result_tables import write_table_to

Row = tuple[str, int, int, str]


class ReviewFile:
    def __init__(self, path: Path, clocks: Mapping[str, Clock]) -> None:
        self.path, self._clocks = path, clocks
        self._written, header = self._on_disk(), self._text([])
        self._before = (self._written.rstrip(b"\r\n") + b"\n") if self._written.strip() else header
        lines = self._before.decode("utf-8-sig", "replace").splitlines()
        if lines[0] != header.decode().strip():
            raise InputError(
                f"{path}: its columns are not those that teach writes, so it is left as it is. "
                "Give it as --labels, and a new file for --output."
            )
        self.has_rows = len(lines) > 1

    def save(self, rows: Sequence[Row]) -> None:
        """All answers of this run."""
        if self._on_disk() != self._written:
            raise OutputError(
                f"{self.path} was changed by another program, and this answer is not saved. "
                "Run teach again to go on from the file as it is."
            )
        text = self._before + self._text(rows).partition(b"\n")[2]
        with writing(self.path) as stream:
            stream.write(text)
        self._written = text

    def table(self, rows: Sequence[Row]) -> pd.DataFrame:
        table = occurrence_table([(*row, 1.0) for row in rows], self._clocks)
        return table.drop(columns=["match", "score", "typical"]).assign(review="accepted")

    def _text(self, rows: Sequence[Row]) -> bytes:
        write_table_to(stream := io.BytesIO(), self.table(rows), self.path, {})
        return stream.getvalue()

    def _on_disk(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""
