"""Motifs as maps of words by lag, and their occurrences as a timeline, in SVG."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cedtool.core.arrays import Floats, Ints
from cedtool.core.palette import PALETTE
from cedtool.motifs.inputs.documents import Documents
from cedtool.motifs.model import MotifModel, Motifs
from cedtool.motifs.occurrences import Occurrences, ranges

_STYLE: Any = {
    "font.size": 10,
    "ytick.labelsize": 9,
    "ytick.left": False,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # titles and labels at fixed places spare the measuring of all ticks
    "image.aspect": "auto",
    "image.interpolation": "none",
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "cedtool",
}
_BESIDE: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderpad": 0}
_ROW_INCHES, _LETTER_INCHES = 0.135, 0.08
_MOST_WORDS, _SHOWN_MASS = 80, 0.99
_MOST_LANES, _MOST_MOTIFS, _COLUMNS = 240, 40, 1000  # of a timeline
_LEAST_PEAK = 20.0  # of the surprise axis, so that ordinary noise looks small
_MOST_ANIMATIONS = 8
_drawing = threading.Lock()  # matplotlib's settings are global


def motif_pictures(model: MotifModel) -> dict[str, bytes]:
    """A map of each motif; for a video also the scene, and for the largest motifs an animation."""
    motifs, scene, pictures = model.motifs, model.vocabulary.scene, {}
    with _style():
        maps = list(_maps(model))
    for k, table in enumerate(motifs.tables):
        name = f"pictures/motif_{k + 1}"
        pictures[f"{name}.svg"] = maps[k]
        if scene:
            from cedtool.motifs.scene_pictures import animate_motif, draw_motif

            by_lag = table.T[slice(*motifs.extents[k])]
            pictures[f"{name}.png"] = draw_motif(scene, by_lag)
            if k < _MOST_ANIMATIONS:
                pictures[f"{name}.gif"] = animate_motif(scene, by_lag)
    return pictures


def _maps(model: MotifModel) -> Iterator[bytes]:
    """One figure serves all motifs, as making axes takes as long as drawing them."""
    figure, step_s, lags = Figure(), model.vocabulary.step_s, model.motifs.tables.shape[2]
    axes, bar = figure.add_subplot(121), figure.add_subplot(122)
    axes.set(xlabel="lag (s)" if step_s else "lag (steps)", ylabel="word")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=not step_s))
    image = axes.imshow([[1]], norm=PowerNorm(0.5, 0))
    figure.colorbar(image, bar, label="probability", ticks=MaxNLocator(4, steps=[1, 2, 5, 10]))
    bar.yaxis.set_label_coords(6, 0.5)
    for k, table in enumerate(model.motifs.tables):
        shown = _main_words(table)
        names = [_label(word) for word in model.vocabulary.words[shown]]
        left, tall = 0.4 + _LETTER_INCHES * max(map(len, names)), max(_ROW_INCHES * len(names), 1.8)
        figure.set_size_inches(left + 5, tall + 0.85)
        inches = np.tile(figure.get_size_inches(), 2)
        axes.set_position([left, 0.5, 3.9, tall] / inches)
        bar.set_position([left + 4, tall - 1.3, 0.12, 1.8] / inches)
        axes.xaxis.set_label_coords(0.5, -0.28 / tall)
        axes.yaxis.set_label_coords((0.2 - left) / 3.9, 0.5)
        axes.set_yticks(range(len(names)), names)
        axes.set_title(f"Motif {k + 1}: {model.motifs.share[k]:.1%} of the data")
        colours = LinearSegmentedColormap.from_list("", ["white", PALETTE[k % len(PALETTE)]], 24)
        extent = (0, lags * (step_s or 1), len(names) - 0.5, -0.5)
        image.set(data=table[shown], extent=extent, cmap=colours, clim=(0, table[shown].max()))
        axes.axis(extent)
        yield _svg(figure)


def _main_words(table: Floats) -> Ints:
    """In order of time."""
    mass = table.sum(axis=1)
    order = np.argsort(-mass, kind="stable")
    shown = order[: min(np.searchsorted(np.cumsum(mass[order]), _SHOWN_MASS) + 1, _MOST_WORDS)]
    centres = table[shown] ** 2 @ np.arange(table.shape[1]) / (table[shown] ** 2).sum(axis=1)
    return shown[np.argsort(centres, kind="stable")]


def timeline(
    documents: Documents, motifs: Motifs, found: Occurrences, surprise: Floats | None = None
) -> bytes:
    """A lane for each motif in each document, and under them the surprise if there is one."""
    corpus, step_s = documents.corpus, documents.vocabulary.step_s
    lanes = min(len(motifs.tables), _MOST_MOTIFS) + 1  # the last one parts the documents
    lengths = corpus.lengths[: _MOST_LANES // max(lanes, 3)]
    found = found.take((found.document < len(lengths)) & (found.motif < lanes - 1))
    columns, colours = min(lengths.max(), _COLUMNS), np.resize(PALETTE, lanes)
    spans = found.start[:, None] + motifs.extents[found.motif] / motifs.speeds[found.speed, None]
    low, high = spans.T.clip(0, lengths[found.document]) * columns / lengths.max()
    own, column = ranges(low.astype(np.int64), np.ceil(high).astype(np.int64).clip(0, columns))
    pixels = np.zeros((len(lengths), lanes, columns, 4))
    pixels[..., :3] = np.array(list(map(to_rgb, colours)))[:, None]
    pixels[:, :-1, :, 3] = 0.07 * (
        np.arange(columns) / columns < lengths[:, None, None] / lengths.max()
    )
    opacity = (0.25 + 0.5 * found.size / motifs.size[found.motif]).clip(0, 1)
    lane = (found.document * lanes + found.motif)[own]
    np.maximum.at(pixels.reshape(-1, 4)[:, 3], lane * columns + column, opacity[own])

    unit, names = "s" if step_s else "steps", []
    for source, first in zip(
        documents.sources[: len(lengths)], documents.first_steps, strict=False
    ):
        begins = source.clock.start_s + first * (step_s or 1)
        names.append(_label(source.name) + (f"\nfrom {begins:.12g}" if begins else ""))
    heights = [max(0.12 * max(lanes, 3) * len(lengths), 0.22 * lanes, 1)]
    heights += [] if surprise is None else [1.1]
    with _style():
        figure = Figure((11, height := sum(heights) + 1))
        margins = {"left": 0.16, "right": 0.83, "bottom": 0.55 / height, "top": 1 - 0.35 / height}
        layout = margins | {"height_ratios": heights, "hspace": 0.2 / height}
        panels = figure.subplots(len(heights), sharex=True, squeeze=False, gridspec_kw=layout)[:, 0]
        extent = (0, lengths.max() * (step_s or 1), len(lengths), 0)
        panels[0].imshow(pixels.reshape(-1, columns, 4), extent=extent)
        panels[0].set_yticks(np.arange(len(lengths)) + 0.5 - 0.5 / lanes, names)
        title = "Occurrences, darker when larger"
        if len(lengths) < len(corpus.lengths) or lanes <= len(motifs.tables):
            title += f": the first {lanes - 1} motifs, in the first {len(lengths)} documents"
        panels[0].set(title=title, ylabel="document")
        keys = [Patch(color=colours[k], label=f"motif {k + 1}") for k in range(lanes - 1)]
        panels[0].legend(handles=keys, **_BESIDE)
        panels[-1].set_xlabel(f"time from the start of the document ({unit})")
        if surprise is not None:
            for origin, steps in zip(corpus.origins(), lengths, strict=False):
                opens = np.arange(0, steps, -(-lengths.max() // columns))
                peaks = np.fmax.reduceat(surprise[origin : origin + steps], opens)
                panels[1].plot(opens * (step_s or 1), peaks, lw=0.8, ds="steps-post")
            panels[1].legend(panels[1].lines[:5], names[:5], **_BESIDE)
            panels[1].set(
                ylabel="surprise (nats)", ylim=(0, max(panels[1].get_ylim()[1], _LEAST_PEAK))
            )
        return _svg(figure)


@contextmanager
def _style() -> Iterator[None]:
    """Our settings in place of the user's, so that the same fit gives the same bytes."""
    with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the viewer draws the text
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def _svg(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return stream.getvalue()


def _label(name: object) -> str:
    """A name of at most 18 letters, without the characters that XML lacks."""
    text = re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", str(name))
    return text if len(text) <= 18 else f"{text[:8]}…{text[-9:]}"
