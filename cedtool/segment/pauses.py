"""Taking the pause off a repetition. Where pauses are regular, the two look like one cycle."""

from dataclasses import replace

import numpy as np

from cedtool.segment.candidates import Candidates
from cedtool.segment.network import FORMS
from cedtool.segment.series import Series
from cedtool.segment.steps import phase_summaries
from cedtool.signal.phases import squared_norms

LEAST_PAUSE = 1.5  # seconds: more than between heartbeats or strides

_PHASES, _END = 32, 8  # the quieter end is the rest
_NOISE = 3  # times its variance is no movement
_TAIL = 0.03  # of the movement away from rest, before its core and after it
_CORE = 0.48  # of a smooth movement's length, between those tails
_MOST_KEPT = 0.65


def without_pauses(
    series: Series, cut: Candidates, least_pause: float, shortest: int
) -> Candidates:
    """Cycles that rest for a third of their time, and `least_pause` frames, keep their movement."""
    rows = np.flatnonzero(
        (cut.forms.argmax(axis=1) == FORMS.index("cycle")) & (cut.lengths > least_pause)
    )
    spans = cut.spans.copy()
    for some in np.array_split(rows, len(rows) // 1024 + 1):
        means, _ = phase_summaries(series, cut.frames[some], _PHASES)
        ends = np.stack([means[:, :_END], means[:, -_END:]])
        noises = ends.var(axis=2).sum(axis=2)
        rests = ends.mean(axis=2)[noises.argmin(axis=0), np.arange(len(some))]
        away = squared_norms(means - rests[:, None]) - _NOISE * noises.min(axis=0)[:, None]
        away = away.clip(0).cumsum(axis=1)
        first, last = ((away < one * away[:, -1:]).sum(axis=1) for one in (_TAIL, 1 - _TAIL))
        lengths = cut.lengths[some]
        middles = spans[some, 0] + (first + last + 1) / 2 / _PHASES * lengths
        kept = ((last + 1 - first) / _CORE / _PHASES * lengths).clip(shortest)
        is_paused = (kept < _MOST_KEPT * lengths) & (lengths - kept > least_pause)
        starts = (middles - kept / 2).clip(spans[some, 0], spans[some, 1] - kept).round()
        spans[some[is_paused]] = np.column_stack([starts, starts + kept.round()])[is_paused]
    return replace(cut, spans=np.minimum(spans, cut.spans[:, 1:]))
