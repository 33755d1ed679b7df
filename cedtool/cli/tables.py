"""Results on standard output: a table for a person, CSV for a pipe."""

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def show_table(table: "pd.DataFrame") -> None:
    """Print a result that was given no `-o`."""
    if sys.stdout.isatty():
        _draw(table)
    else:
        from cedtool.formats.atomic import STANDARD_STREAM
        from cedtool.formats.result_tables import write_table

        write_table(table, STANDARD_STREAM, {})


def _draw(table: "pd.DataFrame") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if table.empty:
        return
    table = table.dropna(axis="columns", how="all")
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in table:
        is_number = table[name].dtype.kind in "iuf"
        drawn.add_column(Text(str(name)), justify="right" if is_number else "left", overflow="fold")
    for row in table.itertuples(index=False, name=None):
        cells = zip(table.columns, row, strict=True)
        drawn.add_row(*(Text(_rounded(name, value)) for name, value in cells))
    Console().print(drawn)


def _rounded(column: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return ""
    return f"{value:.2f}" if column.endswith("_s") else f"{value:.4g}"
