"""What the columns of any table hold: keypoints, or plain features."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.table import capture_of
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import Row
from cedtool.io.tables.recordings import Table
from cedtool.io.tables.tools import Tool, tool_of

_RATE = re.compile(
    r"(?i)\b(?P<name>(?:export frame|frame|sampl(?:e|ing)|update|output|data)[ _]?"
    r"(?:rate|freq(?:uency)?)|frequency|fps|fs)\W*(?:[(\[]?hz[)\]]?\W*)?"
    r"(?P<rate>\d+(?:[.,]\d+)?) ?(?P<kilo>khz)?"
)


def text_columns(file: DelimitedFile, options: ReadOptions) -> tuple[Columns, Tool]:
    """The columns below a text table's header, with the rate that stands above it."""
    tool, first = tool_of([row.cells for row in file.head])
    try:
        header = tool.header(file.head[first:]) if tool.name else file.header()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if not tool.name:
            raise
        header = None
    if header is None:
        raise InputError(
            f"{file.path}: it begins like a table from {tool.name}, but its header is incomplete "
            "or has no rows below it. Export it again."
        )
    table = file.body(
        header.first_line,
        header.names,
        decimal=options.decimal,
        keep_empty=True,
        ragged=tool.is_mocap or tool.is_ragged,
    )
    above = [row for row in file.head if row.line < header.first_line]
    fps = header.fps or _stated_rate(above)
    return replace(table, fps=fps, start_s=header.start_s, date_order=header.date_order), tool


def contents_of(
    where: Path | str, format: str, options: ReadOptions, table: Columns, tool: Tool | None = None
) -> Contents:
    table, tool = replace(table, decimal=options.decimal), tool or tool_of([table.names])[0]
    if not table.rows:
        raise InputError(f"{table.where}: it has no rows of data. Check the step that wrote it.")
    if table.date_order and not options.date_order:
        options = replace(options, date_order=table.date_order)
    if tool.mend:
        tool.mend(table)
    format = tool.name or format
    if (capture := capture_of(table, tool, options)) is None:
        return Table(where, format, options, table, tool)
    bodies = Bodies(where, format, options, capture)
    bodies.takes |= Table.takes - {"columns"}
    return bodies


def _stated_rate(rows: Sequence[Row]) -> float | None:
    """A rate in a line such as `Sample rate: 50 Hz`. An export's goes before the capture's."""
    found = [one for row in rows for one in _RATE.finditer(" ".join(row.cells))]
    found = [one for one in found if "export" in one["name"].lower()] or found
    rates = {float(one["rate"].replace(",", ".")) * (1000 if one["kilo"] else 1) for one in found}
    return (rates.pop() or None) if len(rates) == 1 else None
