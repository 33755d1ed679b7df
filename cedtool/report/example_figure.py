"""The best examples of each kind side by side, as a still figure."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.durations import describe_span
from cedtool.core.palette import PALETTE
from cedtool.report.colours import ink_on
from cedtool.report.drawing import PAGE_INCHES, THEME, Plot, add_legend, lay_out, name_rows, plain
from cedtool.report.samples import envelope
from cedtool.report.skeletons import TONES, Skeleton
from cedtool.report.views import Film, Raster, SoundView, Traces, View, own_frames
from cedtool.signal.axes import principal_axes

_COLUMNS = 4
_POSES, _STILLS, _TRACES, _TRACE_SAMPLES, _WORDS = 4, 2, 3, 100, 40
_ROW_INCHES = (0.5, 0.85)
_CAPTION_INCHES, _PIXELS_PER_INCH = 0.13, 200
_KEYS = {
    SoundView: "frequency rises upwards, and louder is brighter",
    Raster: "a dot for each count, with words from the top in order of their mean time",
}
_TONES = [(THEME | {"blue": PALETTE[0], "orange": PALETTE[5]}).get(one, one) for one in TONES]
_FAINT = 0.4


class Example(NamedTuple):
    recording: str
    view: View
    clock: Clock
    frames: Ints


class _Cell(NamedTuple):
    """In inches from the axes' lower left corner."""

    left: float
    bottom: float
    width: float
    height: float

    def place(self, across: Any, up: Any) -> Floats:
        """Points from shares of the width and the height."""
        return np.stack([self.left + across * self.width, self.bottom + up * self.height], axis=-1)


def examples_plot(
    matches: pd.DataFrame,
    examples: Mapping[str, Sequence[int]],
    clocks: Mapping[str, Clock],
    views: Mapping[str, Sequence[View]],
    noun: str,
) -> list[Plot]:
    """No plot if none of the rows in `examples` has a recording to show."""
    names, frames = matches["recording"].tolist(), matches[["start_frame", "end_frame"]].to_numpy()
    kinds = {
        label: [
            Example(names[row], views[names[row]][0], clocks[names[row]], frames[row])
            for row in rows
            if views.get(names[row])
        ][:_COLUMNS]
        for label, rows in examples.items()
    }
    if not any(kinds.values()):
        return []
    caption = "The best of each kind, each stretched to the same width."
    return [Plot("examples", "Examples", caption, partial(_draw, kinds, noun))]


def _draw(kinds: Mapping[str, list[Example]], noun: str, figure: Figure) -> None:
    inches = len(kinds) * float(np.clip(PAGE_INCHES / len(kinds), *_ROW_INCHES))
    figure.set_figheight(inches + 0.4)
    axes, columns = figure.add_subplot(), max(map(len, kinds.values()))
    types = {type(one.view) for own in kinds.values() for one in own}
    liveliest = {label: _liveliest_columns(own) for label, own in kinds.items()}
    axes.spines[:].set_visible(False)
    keys = [key for view, key in _KEYS.items() if view in types]
    meaning = "\n".join(["examples, the best first; in each, time runs to the right", *keys])
    axes.set(xticks=[], xlabel=meaning)
    middles = 1 - (np.arange(len(kinds)) + 0.5) / len(kinds)
    name_rows(axes, middles, list(kinds), noun, inches)
    skeletons = (
        one.view for own in kinds.values() for one in own if isinstance(one.view, Skeleton)
    )
    if meanings := next((one.tones()[1] for one in skeletons), None):
        lines = [Line2D([], [], color=_TONES[tone]) for tone in meanings]
        add_legend(figure, lines, list(meanings.values()))
    for row, names in enumerate(liveliest.values()):  # the key to each row's traces
        for at, name in enumerate(names):
            middle = 1 - (row + (at + 1) / (len(names) + 1)) / len(kinds)
            look: Any = {"size": 6, "va": "center", "color": PALETTE[at]}
            axes.text(1, middle, plain(name, 20), transform=axes.transAxes, **look)
    lay_out(figure)
    width, height = (float(side) / figure.dpi for side in axes.get_window_extent().size)
    across, down = width / columns, height / len(kinds)
    name_rows(axes, height * middles, list(kinds), noun, inches)
    cells = []
    for row, (label, own) in enumerate(kinds.items()):
        bottom, room = height - (row + 1) * down + 0.03, down - _CAPTION_INCHES - 0.03
        places = [_Cell(at * across, bottom, across - 0.06, room) for at in range(len(own))]
        _draw_traces(axes, own, places, liveliest[label])
        _draw_rasters(axes, own, places)
        for example, cell in zip(own, places, strict=True):
            above = bottom + room + 0.025
            axes.text(cell.left, above, _caption(example), size=6, color=THEME["quiet"])
            if isinstance(example.view, Skeleton):
                _draw_poses(axes, example, example.view, cell)
            elif isinstance(example.view, Film):
                _draw_stills(axes, example, example.view, cell)
            elif isinstance(example.view, SoundView):
                _draw_spectrogram(axes, example, example.view, cell)
        cells += places
    boxes = [cell.place(np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1])) for cell in cells]
    axes.add_collection(PolyCollection(boxes, facecolor=THEME["well"], zorder=-1))
    axes.set(xlim=(0, width), ylim=(0, height))


def _caption(example: Example) -> str:
    clock, frames = example.clock, example.frames
    seconds = np.ptp(clock.seconds(frames))
    length = describe_span(seconds, 1) if clock.fps else f"{np.ptp(frames)} frames"
    return f"{plain(example.recording, 16)}, {length}"


def _values(example: Example, view: Traces) -> pd.DataFrame:
    own = slice(*own_frames(view, example.clock, example.frames))
    return pd.DataFrame(view.recording.values[own], columns=view.recording.columns)


def _liveliest_columns(examples: list[Example]) -> list[str]:
    """Those that move most in these examples, for columns of their unit."""
    movements = []
    for one in examples:
        if isinstance(one.view, Traces):
            values = _values(one, one.view)
            movements.append((values.max() - values.min()) / one.view.scales)
    return (
        list(pd.concat(movements, axis=1).mean(axis=1).nlargest(_TRACES).index) if movements else []
    )


def _draw_traces(axes: Axes, examples: list[Example], cells: list[_Cell], names: list[str]) -> None:
    """A column has one scale along the row, and is centred in each example."""
    tables = {
        cell: _values(one, one.view).reindex(columns=names)
        for one, cell in zip(examples, cells, strict=True)
        if isinstance(one.view, Traces)
    }
    if not tables:
        return
    ranges = pd.concat([own.max() - own.min() for own in tables.values()], axis=1).max(axis=1)
    middles = 1 - (np.arange(len(names)) + 0.5) / len(names)
    for cell, table in tables.items():
        if len(table) > 1:
            scaled = (table - (table.max() + table.min()) / 2) / ranges.where(ranges > 0, 1)
            heights = envelope(scaled.to_numpy(), max(len(table) // _TRACE_SAMPLES, 1))
            along = np.linspace(0, 1, len(heights))
            lines = [cell.place(along, own) for own in (middles + 0.9 * heights / len(names)).T]
            axes.add_collection(LineCollection(lines, colors=PALETTE[: len(names)], lw=0.7))


def _draw_rasters(axes: Axes, examples: list[Example], cells: list[_Cell]) -> None:
    """The row's most frequent words, in the order of their mean time."""
    parts = []
    for index, one in enumerate(examples):
        if isinstance(one.view, Raster):
            start, end = own_frames(one.view, one.clock, one.frames)
            frame, word, _ = one.view.between(start, end).T
            along = (frame + 0.5 - start) / max(end - start, 1)
            parts.append(pd.DataFrame({"example": index, "along": along, "word": word}))
    if not any(map(len, parts)):
        return
    counts = pd.concat(parts)
    words = counts.groupby("word")["along"].agg(["size", "mean"]).nlargest(_WORDS, "size")
    heights = 1 - (words["mean"].rank(method="first") - 0.5) / len(words)
    size = float(np.clip(70 * cells[0].height / len(words), 1.5, 3))
    for index, cell in enumerate(cells):
        own = counts[counts["example"] == index]
        points = cell.place(own["along"].to_numpy(), own["word"].map(heights).to_numpy())
        axes.plot(*points.T, "s", color=PALETTE[0], ms=size, mew=0)


def _draw_poses(axes: Axes, example: Example, view: Skeleton, cell: _Cell) -> None:
    """A few poses in a row, seen from the side on which the body is widest."""
    start, end = own_frames(view, example.clock, example.frames)
    frames = np.arange(start, end)
    frames = frames[np.isfinite(view.points[frames].sum(axis=2)).any(axis=1)]
    if not len(frames):
        return
    shown = frames[((np.arange(_POSES) + 0.5) / _POSES * len(frames)).astype(int)]
    poses = view.points[shown]
    centres = (
        np.nanmax(poses, axis=1, keepdims=True) + np.nanmin(poses, axis=1, keepdims=True)
    ) / 2
    if poses.shape[2] == 3:
        centres[..., 1] = (np.nanmax(poses[..., 1]) + np.nanmin(poses[..., 1])) / 2
        ground = (poses - centres)[..., [0, 2]]
        widest = principal_axes(np.nan_to_num(ground.reshape(-1, 2)), 1)[1][:, 0]
        flat = np.stack([ground @ widest, (poses - centres)[..., 1]], axis=-1)
    else:
        flat = poses - centres
    room = np.array([cell.width / _POSES, cell.height])
    scale = 0.46 / max(np.nanmax(np.abs(flat) / room), 1e-12)
    middles = cell.place((np.arange(_POSES) + 0.5) / _POSES, np.full(_POSES, 0.5))
    points, first = middles[:, None] + scale * flat, 0
    for body, tones in zip(view.bodies, view.tones()[0], strict=True):
        bones, head = np.array(body.bones, int).reshape(-1, 2), body.head
        alphas = np.where(view.is_sure[shown, first:], 1, _FAINT)
        own, first = points[:, first : first + len(tones)], first + len(tones)
        colours = [_TONES[tones[b] if tones[b] in (1, 2) else tones[a]] for a, b in bones] * _POSES
        if colours:
            look: Any = {"lw": 0.7, "capstyle": "round", "alpha": alphas[:, bones].min(2).ravel()}
            axes.add_collection(
                LineCollection(list(np.vstack(own[:, bones])), color=colours, **look)
            )
        dots, area = (own.reshape(-1, 2), 1) if head is None else (own[:, head], 7)
        if head is not None or not colours:
            axes.scatter(dots[:, 0], dots[:, 1], area, _TONES[tones[head or 0]], linewidths=0)


def _draw_stills(axes: Axes, example: Example, film: Film, cell: _Cell) -> None:
    from cedtool.report.clips import Cut, stills

    shape = film.size[1] / film.size[0]
    count = max(round(cell.width / cell.height * shape), _STILLS)
    height = min(cell.height, cell.width / count * shape)
    cut = Cut(film, *film.seconds(example.clock, example.frames).clip(0).tolist())
    strip = np.hstack(stills(cut, count, round(height * _PIXELS_PER_INCH)))
    right, top = cell.left + height * strip.shape[1] / len(strip), cell.bottom + cell.height
    extent = (cell.left, right, top - height, top)
    axes.imshow(strip[..., ::-1], extent=extent, aspect="auto", interpolation="none")


def _draw_spectrogram(axes: Axes, example: Example, sound: SoundView, cell: _Cell) -> None:
    from cedtool.report import sounds

    start_s, end_s = sound.seconds(example.clock, example.frames).clip(0).tolist()
    stretch = sounds.read_stretch(sound.path, start_s, end_s)
    levels = sounds.levels_of(stretch, round(cell.width * _PIXELS_PER_INCH / 2), end_s - start_s)
    extent = (cell.left, cell.left + cell.width, cell.bottom, cell.bottom + cell.height)
    picture = sounds.shaded([levels])[0][..., ::-1]
    axes.imshow(picture, extent=extent, aspect="auto", interpolation="none")
    top = f"{stretch.rate / 2000:.3g} kHz"
    axes.text(cell.left + 0.02, extent[3] - 0.02, top, size=5, va="top", color=ink_on("#000000"))
