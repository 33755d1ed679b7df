"""Tables of numbers as text: CSV, TSV and their kin."""

from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.columns import some_of
from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from cedtool.io.contents import Contents
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.registry import SAVE_AS_TABLE
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.reading import contents_of, text_columns
from cedtool.io.unread import refuse_binary


class _Events(Contents):
    """A row per event, which only `motifs` takes."""

    kind = "events"

    def facts(self) -> dict[str, Any]:
        from cedtool.io.tables.events import read_word_rows

        if (rows := read_word_rows(self.files[0], None, self.options)) is None:
            raise self._refusal()
        return {"events": len(rows.word), "words": len(rows.words)}

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        raise self._refusal()

    def _refusal(self) -> InputError:
        return _not_frames(self.where, "events", "Give them to `motifs fit`")


def recognises(file: Preview) -> bool:
    refuse_binary(file)
    if file.has(r'\A\s*\{\s*"version".{,40}"people"'):
        raise InputError(f"{file.path}: this is one frame from OpenPose. Give its folder instead.")
    if file.has(r"\A\s*\{"):
        raise InputError(f"{file.path}: this JSON layout is not read. {SAVE_AS_TABLE}")
    return True


def read(file: Preview, options: ReadOptions) -> Contents:
    path = file.path
    if len(names := file.main_sheets) > 1:
        raise InputError(
            f"{path}: it has several sheets of data: {some_of(names, 20)}. Choose one with --table."
        )
    table, tool = text_columns(DelimitedFile(file.text), options)
    listed = _list_kind(table) if options.time_column is None and not tool.name else None
    if listed == "intervals":
        cure = "Give labels a header (recording, label, start_frame, end_frame)"
        raise _not_frames(path, listed, cure)
    if listed:
        return _Events(path, "table", options)
    return contents_of(path, "table", options, table, tool)


def _not_frames(where: Path | str, listed: str, cure: str) -> InputError:
    return InputError(
        f"{where}: its rows look like {listed}, not frames. "
        f"{cure}, or give --time-column none if they are frames."
    )


def _list_kind(table: Columns) -> str | None:
    """What the rows are, in a headerless table that lists intervals or events instead of frames."""
    width = len(table.names)
    if any(table.names) or not 2 <= width <= 8 or table.rows < 20:
        return None
    if not all(table.is_numeric(index) for index in (width - 2, width - 1)):
        return None
    first, last = table.numbers([width - 2, width - 1]).T
    if not np.isfinite([first, last]).all() or np.any(first % 1):
        return None
    if np.all(first < last) and np.mean(first[1:] >= last[:-1]) > 0.8:
        return "intervals"
    steps = np.diff(first)  # of an id, while times rise within each id
    is_grouped = width == 2 and 0 < np.mean(steps != 0) < 0.2
    if not is_grouped:
        return None
    rises = np.diff(last) > 0
    return "events" if rises[steps == 0].all() and rises[steps != 0].mean() < 0.5 else None
