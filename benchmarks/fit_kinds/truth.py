"""A labelled study as the method sees it, and how well any segment fits its true events."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from benchmarks.studies.parts import CYCLE, Labelled
from cedtool.core.effort import Effort
from cedtool.kinds.study import ProjectedStudy
from cedtool.signal.scaling import Scaling

_OTHER_PHASE = 0.6  # the worth of a whole cycle that begins elsewhere than the coded one


@dataclass(frozen=True)
class Truth:
    """`spans` are in frames of the study's series, in order. A lone event has its own kind."""

    scaling: Scaling
    study: ProjectedStudy
    spans: np.ndarray
    kinds: np.ndarray
    forms: np.ndarray

    @classmethod
    def of(cls, labelled: Labelled) -> Self:
        tables = [np.ascontiguousarray(table, float) for table in labelled.tables]
        scaling = Scaling.fit(tables, labelled.units or [""] * tables[0].shape[1])
        study, events = ProjectedStudy.of(tables, scaling, Effort()), labelled.events
        spans, edges = np.zeros((len(events), 2)), study.series.edges
        for (recording, first), start, end in zip(study.origins, edges, edges[1:], strict=False):
            own = (events[:, 1:3] - first + start).clip(start, end)
            is_better = (events[:, 0] == recording) & (np.diff(own) > np.diff(spans))[:, 0]
            spans[is_better] = own[is_better]
        kinds = np.where(events[:, 3] < 0, -1 - np.arange(len(events)), events[:, 3]).astype(int)
        kept = np.flatnonzero(spans[:, 1] > spans[:, 0])
        kept = kept[spans[kept, 0].argsort(kind="stable")]
        return cls(scaling, study, spans[kept], kinds[kept], events[kept, 4].astype(int))

    def nearest(self, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true event at each span's middle, or the last one before, and their overlap."""
        own = (self.spans[:, 0].searchsorted(spans.mean(axis=-1), "right") - 1).clip(0)
        inner = np.minimum(spans[..., 1], self.spans[own, 1])
        inner -= np.maximum(spans[..., 0], self.spans[own, 0])
        outer = np.diff(spans)[..., 0] + np.diff(self.spans[own])[..., 0] - inner
        return own, inner / outer

    def near(self, length: float) -> float:
        """How many of the true events have about this length, as a share."""
        octaves = np.log2(np.diff(self.spans) / length)
        return float(np.exp(-((octaves / 0.75) ** 4)).sum() / max(len(octaves), 1))

    def turns(self, frames: np.ndarray) -> np.ndarray:
        """The number of cycles before each frame."""
        cycles = self.spans[self.forms == CYCLE]
        if not len(cycles):
            return np.zeros(frames.shape)
        counts = np.arange(len(cycles))[:, None] + [0, 1]
        return np.interp(frames, np.maximum.accumulate(cycles.ravel()), counts.ravel())

    def worth(self, spans: np.ndarray) -> np.ndarray:
        """From 0 to 1 for a true event."""
        if not len(self.spans):
            return np.zeros(spans.shape[:-1])
        own, overlaps = self.nearest(spans)
        turns, ratios = (
            np.diff(self.turns(spans))[..., 0],
            np.diff(spans) / np.diff(self.spans[own]),
        )
        is_one_turn = np.minimum(turns, 1 / turns.clip(1e-9)) * (ratios[..., 0] < 1.35)
        shifted = _OTHER_PHASE * ((is_one_turn - 0.82) / 0.13).clip(0, 1)
        return np.maximum(((overlaps - 0.62) / 0.28).clip(0, 1), shifted)

    def hit(self, spans: np.ndarray) -> np.ndarray:
        """The true event that each span counts as, or -1."""
        if not len(self.spans):
            return np.full(len(spans), -1)
        own, overlaps = self.nearest(spans)
        first, end = self.spans.mean(axis=1).searchsorted(spans).T
        held = first.clip(max=len(self.spans) - 1)
        is_cycle = (end - first == 1) & (self.forms[held] == CYCLE)
        is_cycle &= (2 * np.diff(spans) > np.diff(self.spans[held]))[:, 0]
        is_event = (overlaps > 0.5) & (self.forms[own] != CYCLE)
        return np.where(is_cycle, held, np.where(is_event, own, -1))
