"""A result's timeline in a few lines of a terminal, under its table."""

import sys
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from cedtool.cli.tables import printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.text import Text

    from cedtool.report.timeline import Timeline

_MOST_LANES = 12
_MOST_LEVELS = 3
_WIDEST = 120
_NARROWEST = 30
_STROKES = "\N{BOX DRAWINGS HEAVY HORIZONTAL}\N{BOX DRAWINGS LIGHT HORIZONTAL}\N{MIDDLE DOT}"


def show_timeline(matches: "pd.DataFrame") -> None:
    """Print a lane for each recording, if standard output is a terminal."""
    if matches.empty or not sys.stdout.isatty():
        return
    from rich.console import Console

    console = Console(highlight=False)
    if console.width >= _NARROWEST:
        console.print()
        for line in timeline_lines(
            matches, min(console.width, _WIDEST), console.options.ascii_only
        ):
            console.print(line, no_wrap=True)


def timeline_lines(matches: "pd.DataFrame", width: int, ascii_only: bool = False) -> list["Text"]:
    """Each segment is a bar that begins with its match's number, in that match's colour.

    Bars of matches that are no better than chance are faint.
    Better matches are placed first. One that finds no free line in its lane is left out.
    """
    from rich.cells import cell_len, set_cell_size
    from rich.text import Text

    from cedtool.core.palette import PALETTE
    from cedtool.io.results import clocks_of
    from cedtool.report.timeline import timeline_of

    timeline = timeline_of(matches, clocks_of(matches))
    bar, faint, idle = tuple("=-." if ascii_only else _STROKES)
    used = list(dict.fromkeys(timeline.bars["lane"]))
    shown = sorted(list(dict.fromkeys([*used, *range(len(timeline.lanes))]))[:_MOST_LANES])
    names = [printable(timeline.lanes[lane].name) for lane in shown]
    margin = min(max(map(cell_len, names)), width // 4) + 1
    cells, (first, last) = width - margin, timeline.extent
    colours = {label: index for index, label in enumerate(timeline.labels)}

    def cell(time: float) -> int:
        return round((time - first) / (last - first) * cells)

    lines, hidden = [], 0
    for index, name in zip(shown, names, strict=True):
        lane, own = timeline.lanes[index], timeline.bars[timeline.bars["lane"] == index]
        levels: list[list[tuple[str, str] | None]] = [[None] * cells for _ in range(_MOST_LEVELS)]
        own = own.sort_values("match", kind="stable")[["match", "label", "start", "end", "is_weak"]]
        for number, label, start, end, is_weak in own.itertuples(index=False):
            text = str(number or "Q").ljust(cell(end) - cell(start), faint if is_weak else bar)
            left = min(cell(start), cells - len(text))
            place = slice(left, left + len(text))
            level = next((one for one in levels if _has_room(one, place, text)), None)
            if level is None:
                hidden += 1
                continue
            colour = PALETTE[colours.get(label, number - 1) % len(PALETTE)]
            style = "dim" if is_weak else f"bold {colour}" if number else "bold"
            level[place] = [(letter, style) for letter in text]
        for depth, level in enumerate(levels):
            if depth == 0 or any(level):
                inside = range(cell(lane.start), cell(lane.end)) if depth == 0 else range(0)
                line = Text(set_cell_size("" if depth else name, margin - 1) + " ")
                filled = (
                    one or (idle if at in inside else " ", "dim") for at, one in enumerate(level)
                )
                for style, run in groupby(filled, key=itemgetter(1)):
                    line.append("".join(letter for letter, _ in run), style)
                line.rstrip()
                lines.append(line)
    lines.append(Text(" " * margin + _axis(timeline, cells), "dim"))
    unseen = {"segments": hidden, "recordings": len(timeline.lanes) - len(shown)}
    if absent := " and ".join(f"{count} more {what}" for what, count in unseen.items() if count):
        lines.append(Text(f"{absent}: see cedtool report", "dim"))
    return lines


def _has_room(level: list[tuple[str, str] | None], place: slice, text: str) -> bool:
    """Two numbers must not touch, or they would read as one."""
    before = level[place.start - 1] if place.start else None
    after = level[place.stop] if place.stop < len(level) else None
    runs_on = (before and before[0].isdigit()) or (after and text[-1].isdigit())
    return not runs_on and not any(level[place])


def _axis(timeline: "Timeline", cells: int) -> str:
    from cedtool.report.timeline import ticks_of

    first, last = timeline.extent
    unit, ticks = ticks_of(timeline, most=max(cells // 12, 2))
    line = ""
    for place, number in ticks:
        at, text = round((place - first) / (last - first) * cells), f"|{number}{unit}"
        if len(line) <= at <= cells - len(text):
            line = line.ljust(at) + text
    return line
