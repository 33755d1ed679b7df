"""Writing an experiment's tables and plots."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def save_table(table: pd.DataFrame, path: Path, title: str) -> None:
    """Write the table as CSV, and print it."""
    table.to_csv(path, index=False)
    text = table.to_string(index=False, na_rep="", float_format="{:.3f}".format)
    print(f"\n{title} ({path})\n\n{text}", flush=True)


@contextmanager
def figure(path: Path, columns: int = 1) -> Iterator[list[Axes]]:
    """Panels side by side, saved when the block ends."""
    drawing = Figure(figsize=(5.5 * columns, 4.2), layout="constrained")
    panels = list(drawing.subplots(1, columns, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    yield panels
    drawing.savefig(path, dpi=120)
