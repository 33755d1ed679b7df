"""Motifs as word-by-lag maps, and their occurrences as a timeline. Both are plain SVG."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from cedtool.core.arrays import Floats, Ints
from cedtool.core.palette import PALETTE

_MOST_WORDS = 80
_SHOWN_MASS = 0.99
_MOST_LANES = 240
_MOST_LANES_PER_TRACK = 40
_MARGIN = 110  # for the names at the left
_TIMELINE_WIDTH = 1000
_LANE = 12
_SURPRISE_HEIGHT = 36
_LEAST_PEAK = 20.0  # of the surprise axis, so that a calm document looks calm


@dataclass(frozen=True)
class Track:
    """One document. It `begins` at this second, or at this step where steps have no duration."""

    name: str
    steps: int
    begins: float
    motif: Ints
    span: Floats  # occurrences x (first step, last step)
    strength: Floats  # 1 for a typical occurrence
    surprise: Floats | None


def draw_map(
    table: Floats, words: Sequence[str], title: str, motif: int, step_s: float | None
) -> bytes:
    """A words x lags table, with its main words from top to bottom in order of time."""
    mass, lags = table.sum(axis=1), table.shape[1]
    order = np.argsort(-mass, kind="stable")
    shown = order[: min(int(np.searchsorted(np.cumsum(mass[order]), _SHOWN_MASS)) + 1, _MOST_WORDS)]
    centres = table[shown] ** 2 @ np.arange(lags) / (table[shown] ** 2).sum(axis=1)
    shown = shown[np.argsort(centres, kind="stable")]
    width, height, top = min(40, 640 / lags), 18 if len(shown) < 30 else 11, 30
    bottom = top + height * len(shown)
    parts = [_text(_MARGIN, 18, title, 'font-size="13"')]
    parts.append(_box(_MARGIN, top, width * lags, bottom - top, 'fill="#f6f6f6"'))
    for row, word in enumerate(shown):
        y = top + row * height
        parts.append(_name(y + height / 2 + 3.5, words[word]))
        for lag in np.flatnonzero(table[word] > 0.005 * table.max()).tolist():
            style = _paint(motif, math.sqrt(table[word, lag] / table.max()))
            parts.append(_box(_MARGIN + lag * width, y, width, height, style))
    parts += _axis(bottom, 0, lags * (step_s or 1), width * lags, step_s is None)
    parts.append(_text(_MARGIN, bottom + 32, "lag (s)" if step_s else "lag (steps)"))
    return _picture(_MARGIN + max(width * lags, 220) + 24, bottom + 42, parts)


def draw_timeline(tracks: Sequence[Track], motifs: int, step_s: float | None) -> bytes:
    """A lane for each motif in each document, and under them the surprise if there is one."""
    lanes = min(motifs, _MOST_LANES_PER_TRACK)
    shown = tracks[: _MOST_LANES // (lanes + 3)]
    per_step = _TIMELINE_WIDTH / max(track.steps for track in shown)
    curves = [track.surprise for track in shown if track.surprise is not None]
    peak = max([_LEAST_PEAK, *(np.nan_to_num(curve).max() for curve in curves)])
    title = f"Occurrences, by {'seconds' if step_s else 'steps'}"
    if len(shown) < len(tracks):
        title += f", in the first {len(shown)} of {len(tracks)} documents"
    parts, y = [_text(_MARGIN, 18, title, 'font-size="13"')], 30.0
    for track in shown:
        width = track.steps * per_step
        parts.append(_text(_MARGIN, y + 10, track.name, 'font-weight="bold"'))
        y += 16
        for k in range(lanes):
            parts += [
                _name(y + 9, f"motif {k + 1}"),
                _box(_MARGIN, y, width, _LANE - 1, 'fill="#f6f6f6"'),
            ]
            parts += _lane(track, k, y, per_step)
            y += _LANE
        if track.surprise is not None:
            y += _SURPRISE_HEIGHT
            parts += [
                _name(y - 12, f"surprise to {peak:.0f}"),
                _curve(track.surprise / peak, y, width),
            ]
        parts += _axis(y, track.begins, track.steps * (step_s or 1), width, step_s is None)
        y += 26
    return _picture(_MARGIN + _TIMELINE_WIDTH + 30, y, parts)


def _lane(track: Track, motif: int, y: float, per_step: float) -> Iterator[str]:
    own = track.motif == motif
    edges = np.clip(track.span[own], 0, track.steps) * per_step
    _, distinct = np.unique(edges[:, 0].round(), return_index=True)  # one to a pixel is enough
    for (left, right), strength in zip(edges[distinct], track.strength[own][distinct], strict=True):
        style = _paint(motif, 0.2 + 0.5 * min(strength, 1.4))
        yield _box(_MARGIN + left, y, max(right - left, 1), _LANE - 1, style)


def _curve(values: Floats, bottom: float, width: float) -> str:
    """Values from 0 to 1; where they are denser than pixels, the peaks."""
    opens = np.arange(0, len(values), math.ceil(len(values) / _TIMELINE_WIDTH))
    peaks = np.maximum.reduceat(np.nan_to_num(values).clip(0), opens)
    rights = _MARGIN + np.append(opens[1:], len(values)) * width / len(values)
    tops = bottom - peaks * (_SURPRISE_HEIGHT - 4)
    outline = "".join(f"V{top:.1f}H{right:.1f}" for top, right in zip(tops, rights, strict=True))
    return f'<path d="M{_MARGIN} {bottom}{outline}V{bottom}Z" fill="#c00"/>'


def _axis(y: float, begin: float, span: float, width: float, is_whole: bool) -> Iterator[str]:
    least = span * (44 + 6 * len(f"{begin:.0f}")) / width
    power = 10.0 ** math.floor(math.log10(least))
    every = max(next(m * power for m in (1, 2, 5, 10) if m * power >= least), is_whole)
    yield _box(_MARGIN, y, width, 0.7, 'fill="#444"')
    for tick in range(math.ceil(begin / every), math.floor((begin + span) / every) + 1):
        x = _MARGIN + (tick * every - begin) / span * width
        yield _box(x - 0.35, y, 0.7, 4, 'fill="#444"')
        yield _text(x, y + 15, f"{tick * every:.12g}", 'text-anchor="middle"')


def _paint(motif: int, opacity: float) -> str:
    return f'fill="{PALETTE[motif % len(PALETTE)]}" fill-opacity="{opacity:.2f}"'


def _box(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.2f}" height="{height:.1f}" {style}/>'


def _name(y: float, name: str) -> str:
    short = name if len(name) <= 18 else name[:8] + "…" + name[-9:]
    return _text(_MARGIN - 6, y, short, 'text-anchor="end"')


def _text(x: float, y: float, text: str, style: str = "") -> str:
    printable = re.sub(
        "[\0-\x1f\ud800-\udfff\ufffe\uffff]", " ", text
    )  # XML has no such characters
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(printable)}</text>'


def _picture(width: float, height: float, parts: Sequence[str]) -> bytes:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}"'
            ' font-family="sans-serif" font-size="10">',
            f'<rect {size} fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    ).encode()
