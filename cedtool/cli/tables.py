"""Results on standard output: a table for a person, CSV for a pipe."""

import shutil
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def show_table(table: "pd.DataFrame") -> None:
    """Print a result that was given no `-o`."""
    if not sys.stdout.isatty():
        from cedtool.core.atomic import STANDARD_STREAM
        from cedtool.io.result_tables import write_table

        write_table(table, STANDARD_STREAM, {})
    elif not table.empty:
        from rich.console import Console

        head, *rows = table_lines(table, shutil.get_terminal_size().columns)
        Console().out(head, style="bold", highlight=False)
        print(*rows, sep="\n")


def table_lines(table: "pd.DataFrame", width: int) -> list[str]:
    """The head and the rows. To fit `width`, columns that others imply go; no cell is ever cut."""
    from rich.cells import cell_len

    table = table.dropna(axis="columns", how="all")
    columns = {}
    for name, values in table.items():
        cells = [printable(str(name)), *(_rounded(str(name), value) for value in values.tolist())]
        sizes = list(map(cell_len, cells))
        widest, is_number = max(sizes), values.dtype.kind in "iuf"
        columns[name] = [
            " " * (widest - size) + cell if is_number else cell + " " * (widest - size)
            for cell, size in zip(cells, sizes, strict=True)
        ]

    def fits(gap: int) -> bool:
        return sum(cell_len(cells[0]) + gap for cells in columns.values()) - gap <= width

    for names in _implied(table):
        if not fits(1):
            columns = {name: cells for name, cells in columns.items() if name not in names}
    gap = "  " if fits(2) else " "
    return [gap.join(row).rstrip() for row in zip(*columns.values(), strict=True)]


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _implied(table: "pd.DataFrame") -> list[tuple[str, ...]]:
    def is_complete(name: str) -> bool:
        return name in table and bool(table[name].notna().all())

    candidates = {
        ("exact",): is_complete("exact") and bool(table["exact"].all()),
        ("lag_frames",): is_complete("lag_s"),
        ("start_frame", "end_frame"): is_complete("start_s") and is_complete("end_s"),
    }
    return [names for names, is_implied in candidates.items() if is_implied]


def _rounded(column: str, value: Any) -> str:
    import pandas as pd

    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return ""
    if not isinstance(value, float):
        return printable(str(value))
    if column.endswith("_s"):
        return f"{value:.2f}"
    if 1e4 <= abs(value) < 1e12:
        return f"{value:.0f}"
    return f"{value:.3g}" if abs(value) < 0.01 else f"{value:.4g}"
