import os
import subprocess
import sys

import pandas as pd
import pytest
from rich.cells import cell_len

from cedtool.cli.tables import table_lines
from cedtool.cli.timeline import timeline_lines
from tests.label_files import match_table


def drawn(matches, width):
    return [line.plain for line in timeline_lines(matches, width, ascii_only=True)]


def test_bars_lie_at_their_times():
    matches = match_table([("a", 0, 250), ("b", 750, 1000)], [("a", 125, 500), ("b", 0, 100)])
    matches["above_chance"] = matches["match"] == 1
    assert drawn(matches, 42) == [
        "a 1=========..........",
        "       2--------------",
        "b 2---..........................1=========",
        "  |0s                 |20s",
    ]


def test_a_crowd_is_counted_and_no_line_is_too_wide():
    names = [f"[red]日本語 {number} \x1b[2J" for number in range(20)]
    lines = drawn(match_table(*([(name, 0, 50)] for name in names * 5)), 60)
    assert lines[-1] == "24 more segments and 8 more recordings: see cedtool report"
    assert lines[0].startswith("[red]日本語 0")
    assert max(map(cell_len, lines)) <= 60
    assert "\x1b" not in "".join(lines)


def test_a_narrow_table_loses_only_implied_columns():
    table = match_table([("日本\x1b", 0, 30), ("[bold]b", 20, 55)]).assign(exact=True)
    assert table_lines(table, 100)[0].split() == list(table)
    assert table_lines(table, 20) == [
        "match recording start_s end_s score",
        "    1 日本         0.00  1.20     1",
        "    1 [bold]b      0.80  2.20     1",
    ]
    assert table_lines(table.assign(exact=False), 20)[0].endswith("exact")
    assert "start_frame" in table_lines(table.assign(start_s=float("nan")), 20)[0]


def test_missing_cells_are_blank():
    table = pd.DataFrame({"n": pd.array([1, None], "Int64"), "x": [123456.7, None]})
    assert table_lines(table, 80) == ["n       x", "1  123457", ""]


def test_a_terminal_gets_the_timeline_and_a_pipe_does_not(cedtool, samples):
    pty = pytest.importorskip("pty")
    search = ["discover", "ced", samples / "take1.csv", samples / "take2.csv", "--top", "2", "-q"]
    screen, terminal = pty.openpty()
    settings = {"TERM": "xterm", "COLUMNS": "100", "PYTHONIOENCODING": "ascii"}
    program = [sys.executable, "-m", "cedtool", *search]
    subprocess.run(program, stdout=terminal, env=os.environ | settings, check=True)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert shown.index(b"start_s") < shown.index(b"1====") < shown.index(b"|0s")
    assert len(cedtool(*search).stdout.splitlines()) == 5
