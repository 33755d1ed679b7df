"""What the columns of any table hold: keypoints, or plain features."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.table import capture_of
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.columns import Columns
from cedtool.io.tables.dates import in_zone
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.layout import Row
from cedtool.io.tables.recordings import Table
from cedtool.io.tables.stated import stated_rate
from cedtool.io.tables.tools import Tool, tool_of

_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def text_columns(file: DelimitedFile, options: ReadOptions) -> tuple[Columns, Tool]:
    """The columns below a text table's header, with the rate that stands above it."""
    tool, first = tool_of([row.cells for row in file.head])
    try:
        header = tool.header(file.head[first:]) if tool.name else file.header()
    except _DAMAGE:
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
    if above and above[-1].cells == header.names:  # a name such as `fs 1` states nothing
        above[-1] = Row(0, [name for name in header.names if "=" in name or ":" in name])
    below = [row for row in file.head if row.line >= header.first_line]
    fps = header.fps or stated_rate(table.where, above, below, file.separator, options.decimal)
    table = replace(table, start_s=header.start_s, date_order=header.date_order, rates=header.rates)
    return replace(table, fps=fps if fps and fps > 0 else None), tool


def contents_of(
    where: Path | str, format: str, options: ReadOptions, table: Columns, tool: Tool | None = None
) -> Contents:
    table, tool = replace(table, decimal=options.decimal), tool or tool_of([table.names])[0]
    if not table.rows:
        raise InputError(f"{table.where}: it has no rows of data. Check the step that wrote it.")
    if table.date_order and not options.date_order:
        options = replace(options, date_order=table.date_order)
    if tool.mend:
        table = tool.mend(table) or table
        if not table.rows:
            raise InputError(f"{where}: it holds no measurement. Export it again.")
    if options.timezone and table.start_s > 1e8 and tool.name != "empatica":  # it writes UTC
        (start_s,) = in_zone(np.array([table.start_s]), options.timezone, where)
        table = replace(table, start_s=float(start_s))
    format = tool.name or format
    if (capture := capture_of(table, tool, options)) is None:
        return Table(where, format, options, table, tool)
    bodies = Bodies(where, format, options, capture)
    bodies.takes |= Table.takes - {"columns"}
    return bodies
