"""The actograms of recordings that run for days."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cedtool.core.arrays import Ints
from cedtool.core.clock import DAY_S, Clock, local_texts
from cedtool.core.segments import Segment
from cedtool.group.summary import Observation
from cedtool.io.results import segments_in
from cedtool.report.colours import COLOURS, colour_of
from cedtool.report.drawing import THEME, Plot, add_legend, plain
from cedtool.report.timeline import Timeline

_CELLS = 480  # of a day
_MOST_RECORDINGS, _MOST_DAYS = 60, 366


def actogram_plots(matches: pd.DataFrame, timeline: Timeline, seen: Observation) -> list[Plot]:
    clocks = seen.of_days
    names = [lane.name for lane in timeline.lanes if lane.name in clocks]
    caption = "Each row is a day and the next, by the local clock."
    if len(names) > _MOST_RECORDINGS:
        caption += f" These are the first {_MOST_RECORDINGS} of {len(names):,} recordings."
    if any(np.ptp(one.seconds([0, one.frames])) > _MOST_DAYS * DAY_S for one in clocks.values()):
        caption += f" It ends after {_MOST_DAYS} days."
    shown = {name: clocks[name] for name in names[:_MOST_RECORDINGS]}
    draw = partial(_draw, segments_in(matches), seen.gaps, timeline, shown)
    return [Plot("actogram", "Actogram", caption, draw)] if names else []


def _draw(
    events: list[Segment],
    gaps: list[Segment],
    timeline: Timeline,
    clocks: dict[str, Clock],
    figure: Figure,
) -> None:
    colours = {label: colour_of(number) for label, number in timeline.colours.items()}
    colours = colours or {"": COLOURS[0]}
    codes = {label: code for code, label in enumerate(colours, 3)}
    shades = to_rgba_array(
        ["none", (THEME["quiet"], 0.08), (THEME["quiet"], 0.5), *colours.values()]
    )
    spans: dict[str, list[tuple[int, int, int]]] = {name: [] for name in clocks}
    marked = [(one, 2) for one in gaps] + [(one, codes.get(one.label, 1)) for one in events]
    for one, code in marked:
        spans.get(one.recording, []).append((one.start, one.end, code))
    columns = min(math.ceil(math.sqrt(len(clocks))), 4)
    rows = math.ceil(len(clocks) / columns)
    figure.set_figheight(0.4 + rows * max(3.2 / columns, 1.2))
    for at, (name, clock) in enumerate(clocks.items()):
        first_day, cells = _cells(clock, spans[name])
        axes = figure.add_subplot(rows, columns, at + 1)
        doubled = shades[np.hstack([cells[:-1], cells[1:]])]
        extent = (0, 48, len(doubled) + 0.5, 0.5)
        axes.imshow(doubled, aspect="auto", interpolation="none", extent=extent)
        hours = range(0, 49, 6 if columns == 1 else 12)
        axes.set_xticks(hours, [f"{hour % 24:02}" for hour in hours])
        days = np.arange(0, len(doubled), math.ceil(len(doubled) * columns / 16))
        dates = local_texts((first_day + days) * DAY_S, "D")
        axes.set_yticks(days + 1, [date[5 * (columns > 1) :] for date in dates])
        axes.set_title(plain(name, 24), pad=2)
    figure.supxlabel("hour of day", size=8)
    keys = {label or "match": colours[label] for label in list(colours)[: len(COLOURS)]}
    patches = [Patch(color=one) for one in keys.values()] + [Patch(color=shades[2], lw=0)]
    count = len(keys) + bool(gaps)
    add_legend(figure, patches[:count], [*keys, "missing"][:count])


def _cells(clock: Clock, spans: list[tuple[int, int, int]]) -> tuple[int, Ints]:
    """The first day, and days x cells of codes, with a spare day. Brief spans are on top."""
    rows = np.array([(0, clock.frames, 1), *sorted(spans, key=lambda one: one[0] - one[1])])
    places = clock.local(clock.seconds(rows[:, :2])) / DAY_S
    first = math.floor(places[0, 0])
    cells = np.zeros((min(math.ceil(places[0, 1]) - first, _MOST_DAYS) + 1) * _CELLS, np.int64)
    edges = np.rint((places - first) * _CELLS).astype(int).tolist()
    for (start, end), code in zip(edges, rows[:, 2], strict=True):
        cells[start : max(end, start + 1)] = code
    return first, cells.reshape(-1, _CELLS)
