"""How every figure looks, and its bytes as SVG, PDF or PNG. A page embeds the same bytes."""

import io
import logging
import math
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cedtool.report.timeline import Timeline, ticks_of

CHART_INCHES, LETTER_INCHES = 2.2, 0.068
PAGE_INCHES = 8.5  # the height that rows share once there are many

# The page's light theme. In the dark, assets/figures.js swaps each for the colour of its name.
THEME = {
    "card": "#ffffff",
    "ink": "#17212b",
    "quiet": "#566370",
    "rule": "#dde2e7",
    "well": "#f3f5f7",
    "truth": "#d3d9df",
    "weak": "#8fbcd6",
}

_USUAL_WIDTH_MM, _MM_PER_INCH = 180.0, 25.4  # two columns of a journal
_NAME_INCHES = 0.11  # the least height of a row that has a name
_RENAMED_LETTERS = 12
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # or each drawing would search for its place
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 300,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "cedtool",
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "grid.color": THEME["rule"],
    "axes.axisbelow": True,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), THEME["ink"]),
    "axes.edgecolor": THEME["quiet"],
}
_STYLES: Any = ["default", _STYLE]
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

_log = logging.getLogger(__name__)


class Plot(NamedTuple):
    """`name` is for `export --figure`. `draw` fills a figure of the right width, and sets its
    height."""

    name: str
    title: str
    caption: str
    draw: Callable[[Figure], None]


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """IPython shows a plain figure only once pyplot has been used."""
        self.savefig(stream := io.BytesIO(), format="png", dpi=130)
        return stream.getvalue()


def drawn(plot: Plot, width_mm: float | None = None) -> Figure:
    width = (width_mm or _USUAL_WIDTH_MM) / _MM_PER_INCH
    with matplotlib.style.context(_STYLES), warnings.catch_warnings(action="ignore"):
        figure = _NotebookFigure((width, 3), layout="constrained")
        plot.draw(figure)
        lay_out(figure)
    return figure


def rendered(figure: Figure, extension: str, warns: bool = True) -> bytes:
    """A figure that was `drawn`, as a file."""
    with matplotlib.style.context(_STYLES), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.savefig(stream := io.BytesIO(), format=extension, metadata=_NO_DATE[extension])
    if warns and extension != "svg" and any("Glyph" in str(one.message) for one in caught):
        _log.warning(
            "The figure's font lacks some letters of the names. An .svg keeps them as text."
        )
    return stream.getvalue()


def lay_out(figure: Figure) -> None:
    """Fix the places of the axes, which saving would work out again."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def add_legend(figure: Figure, keys: Sequence[Artist], names: Sequence[str]) -> None:
    """Above the axes, in as many columns as fit. The figure grows to hold it."""
    names = [plain(name) for name in names]
    room = room_to_rename(names)
    column_inches = 0.36 + LETTER_INCHES * max(map(len, names)) + room
    rows = math.ceil(len(keys) / max(int(figure.get_figwidth() / column_inches), 1))
    columns, spacing = math.ceil(len(keys) / rows), 1.2 + 9 * room  # in heights of the font
    figure.legend(keys, names, loc="outside upper center", ncols=columns, columnspacing=spacing)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.17 * rows)


def name_rows(axes: Axes, places: Any, names: Sequence[str], noun: str, inches: float) -> None:
    """Names down the left side of axes that are `inches` high, as many as there is room for."""
    step = max(math.ceil(len(names) * _NAME_INCHES / inches), 1)
    axes.set_yticks(places[::step], [plain(name) for name in names[::step]])
    title = noun if step == 1 else f"{noun} (1 in {step} is named)"
    axes.set_ylabel(title, labelpad=4 + 72 * room_to_rename(names))
    axes.tick_params(axis="y", length=0 if step == 1 else 2)
    if len(names) * 1.3 * _NAME_INCHES > inches:
        axes.tick_params(axis="y", labelsize=7)


def room_to_rename(names: Sequence[str]) -> float:
    """Inches for the names that a review gives, which assets/figures.js writes over "kind 1"."""
    is_unnamed = any(re.fullmatch(r"(kind|motif|group) \d+", name) for name in names)
    return LETTER_INCHES * max(_RENAMED_LETTERS - max(map(len, names)), 0) if is_unnamed else 0


def time_axis(axes: Axes, timeline: Timeline, most: int) -> None:
    unit, ticks = ticks_of(timeline, max(most, 3))
    axes.set_xticks([place for place, _ in ticks], [text for _, text in ticks])
    axes.set_xlim(*timeline.extent)
    axes.set_xlabel(f"time ({unit}) {timeline.origin}".strip() if timeline.in_seconds else "frame")


def plain(text: str, most: int = 32) -> str:
    """Short, and without the control characters that XML cannot hold."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[-most // 2 :]}"
