"""Segments of recordings, and how much of one a set of others covers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cedtool.core.arrays import Floats, Ints


class Segment(NamedTuple):
    """The frames `[start, end)` of a recording, with a label or ""."""

    recording: str
    start: int
    end: int
    label: str = ""

    @property
    def length(self) -> int:
        return self.end - self.start


Match = tuple[Segment, ...]


class Cover:
    """The frames that lie in any of some segments. Work grows with segments, not with frames."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        runs: dict[str, list[int]] = defaultdict(list)
        for recording, start, end, _ in sorted(segments):
            edges = runs[recording]
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], end)
            else:
                edges += [start, end]
        self.runs = [
            Segment(name, start, end)
            for name, edges in runs.items()
            for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]
        self.frames = sum(run.length for run in self.runs)
        self._edges = {name: np.array(edges, dtype=np.float64) for name, edges in runs.items()}

    def within(self, segments: Sequence[Segment]) -> Ints:
        """How many frames of each segment are covered."""
        return np.rint(self.measure(segments, lambda _, frames: frames)).astype(np.int64)

    def measure(self, segments: Sequence[Segment], axis: Callable[[str, Floats], Floats]) -> Floats:
        """The same on another axis, such as seconds, on which `axis` puts a recording's frames."""
        covered = np.zeros(len(segments))
        for name, rows in rows_by_recording(segments).items():
            if (edges := self._edges.get(name)) is not None:
                steps = np.diff(places := axis(name, edges), prepend=places[0])
                steps[::2] = 0  # the gaps between runs
                limits = [(segments[row].start, segments[row].end) for row in rows]
                before = np.interp(axis(name, np.array(limits, float)), places, np.cumsum(steps))
                covered[rows] = before[:, 1] - before[:, 0]
        return covered


def rows_by_recording(segments: Sequence[Segment]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, segment in enumerate(segments):
        rows[segment.recording].append(row)
    return dict(rows)


def by_label(segments: Iterable[Segment]) -> dict[str, list[Segment]]:
    classes = defaultdict(list)
    for segment in segments:
        classes[segment.label].append(segment)
    return dict(classes)


def frames_by_label(segments: Sequence[Segment], truth: Iterable[Segment]) -> dict[str, Ints]:
    """For each true label, how many frames of each segment have it."""
    return {label: Cover(own).within(segments) for label, own in sorted(by_label(truth).items())}


def closest_labels(found: Sequence[Segment], truth: Iterable[Segment]) -> dict[str, str]:
    """For each label in `found`, the true label that covers most of its frames, if any does."""
    names, index = np.unique([segment.label for segment in found], return_inverse=True)
    best: dict[str, tuple[float, str]] = {}
    for label, frames in frames_by_label(found, truth).items():
        for name, total in zip(names.tolist(), np.bincount(index, frames), strict=True):
            if total > best.get(name, (0, ""))[0]:
                best[name] = (total, label)
    return {name: label for name, (_, label) in best.items()}


def ratio(part: float, whole: float) -> float:
    """A share, which is 0 of nothing."""
    return float(part / whole) if whole else 0.0
