"""What a page needs to play segments: only the stretches they cover, within a budget.

A view's stretches are its `pieces`. `spans` tells, for each row of the result that can be played,
its piece and where in it the row begins and ends: in samples, or for film in seconds.
"""

import json
import os
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.paths import relative_to
from cedtool.report.page import Blobs
from cedtool.report.samples import envelope, packed
from cedtool.report.views import Film, Raster, Skeleton, Traces, View, own_frames

_USUAL_VALUES = 2_500_000  # more than this are thinned and rounded
_MOST_VALUES = 8_000_000  # matches beyond this are left out
_MOST_TRACES = 32
_TRACE_SAMPLES = (240, 60)  # in a typical segment: when there is room, and when there is none
_POSES_PER_SECOND = (30, 10)
_LEVELS = (500, 120)  # steps across a trace's range, or across a body


@dataclass(eq=False)
class _Shown:
    """A view, and its recording's rows with their spans in the view's frames or seconds."""

    recording: str
    view: View
    rows: Ints
    spans: Floats
    ranks: Ints
    stride: int = 1

    def cover(self, limit: int) -> Floats:
        """The stretches that the rows ranked below `limit` cover."""
        spans = self.spans[self.ranks < limit]
        if not len(spans):
            return spans
        starts, ends = spans[spans[:, 0].argsort()].T
        reach = np.maximum.accumulate(ends)
        opens = np.append(True, starts[1:] > reach[:-1])
        return np.stack([starts[opens], reach[np.roll(opens, -1)]], axis=1)

    def covered(self, limit: int) -> float:
        return float(np.diff(self.cover(limit)).sum())

    def values(self, limit: int) -> float:
        if isinstance(self.view, Raster):
            edges = np.searchsorted(self.view.cells[:, 0], self.cover(limit))
            return 3.0 * float(np.diff(edges).sum())
        if isinstance(self.view, Traces):
            channels = min(len(self.view.recording.columns), _MOST_TRACES)
        else:
            assert isinstance(self.view, Skeleton)
            channels = self.view.points[0].size
        return channels * self.covered(limit) / self.stride

    def placed(self, limit: int) -> dict[int, list[float]]:
        cover, kept = self.cover(limit), self.ranks < limit
        pieces = np.searchsorted(cover[:, 0], self.spans[kept, 0], side="right") - 1
        within = ((self.spans[kept] - cover[pieces, :1]) / self.stride).round(4)
        rows = zip(self.rows[kept].tolist(), pieces.tolist(), within.tolist(), strict=True)
        return {row: [piece, *span] for row, piece, span in rows}


def playback_of(
    rows: pd.DataFrame,
    ranks: Ints,
    clocks: Mapping[str, Clock],
    views: Mapping[str, Sequence[View]],
    blobs: Blobs,
    *,
    most_video_s: float,
    folder: Path,
) -> dict[str, list[dict[str, Any]]]:
    """Each recording's views. Rows of lower rank come first when there is no room for all.

    `folder` is that of the page, which links to the videos from there.
    """
    frames = rows[["start_frame", "end_frame"]].to_numpy(np.int64)
    everything = []
    for name, own in rows.groupby("recording").indices.items():
        for view in views.get(str(name), ()):
            spans = _spans(view, clocks[str(name)], frames[own])
            inside = spans[:, 0] < spans[:, 1]
            if inside.any():
                kept = np.asarray(own)[inside]
                everything.append(_Shown(str(name), view, kept, spans[inside], ranks[kept]))
    count = int(ranks.max(initial=0)) + 1
    films = [one for one in everything if isinstance(one.view, Film)]
    series = [one for one in everything if not isinstance(one.view, Film)]
    described = _films(films, count, most_video_s, blobs, folder) | _series(series, count, blobs)
    by_recording = defaultdict(list)
    for one in everything:
        by_recording[one.recording].append(described[one])
    return dict(by_recording)


def _spans(view: View, clock: Clock, frames: Ints) -> Floats:
    if isinstance(view, Film):
        return view.seconds(clock, frames).clip(0)
    return own_frames(view, clock, frames).astype(np.float64)


def _affordable(count: int, cost: Callable[[int], float], budget: float) -> int:
    """How many ranks fit the budget."""
    return bisect_right(range(1, count + 1), budget, key=cost)


def _series(series: list[_Shown], count: int, blobs: Blobs) -> dict[_Shown, dict[str, Any]]:
    def cost(limit: int) -> float:
        return sum(one.values(limit) for one in series)

    for thrift in (0, 1):
        for one in series:
            one.stride = _stride(one, thrift)
        if cost(count) <= _USUAL_VALUES:
            break
    limit = max(_affordable(count, cost, _MOST_VALUES), 1)
    described: dict[_Shown, dict[str, Any]] = {}
    stored = cache(lambda words: blobs.add(json.dumps(words).encode()))
    for one in series:
        stretches = [slice(*span) for span in one.cover(limit).astype(int).tolist()]
        if isinstance(one.view, Raster):
            described[one] = {
                "type": "raster",
                "words": stored(one.view.words),
                "pieces": [{"blob": blobs.add(_cells(one.view, own))} for own in stretches],
                "spans": one.placed(limit),
            }
            continue
        if isinstance(one.view, Skeleton):
            facts, samples, steps = _poses(one.view, stretches, one.stride)
        else:
            assert isinstance(one.view, Traces)
            facts, samples, steps = _traces(one.view, stretches, one.stride)
        pieces = [packed(values, steps / _LEVELS[thrift]) for values in samples]
        described[one] = facts | {
            "pieces": [header | {"blob": blobs.add(data)} for data, header in pieces],
            "spans": one.placed(limit),
        }
    return described


def _cells(view: Raster, stretch: slice) -> bytes:
    """What assets/raster.js reads: a column after another, with frames from the stretch's start."""
    own = view.cells[slice(*np.searchsorted(view.cells[:, 0], [stretch.start, stretch.stop]))]
    return zlib.compress((own - [stretch.start, 0, 0]).T.astype("<f4").tobytes())


def _stride(one: _Shown, thrift: int) -> int:
    if isinstance(one.view, Raster):
        return 1
    typical = float(np.median(np.diff(one.spans)))
    if isinstance(one.view, Skeleton):
        by_rate = round((one.view.clock.fps or 30) / _POSES_PER_SECOND[thrift] + 0.01)
        return max(min(by_rate, int(typical / 10)), 1)
    return max(int(typical / _TRACE_SAMPLES[thrift]), 1)


_Sampled = tuple[dict[str, Any], list[Floats], Floats]
"""What the page says about a view, the samples of each stretch, and each channel's range."""


def _poses(view: Skeleton, stretches: list[slice], stride: int) -> _Sampled:
    some = view.points[:: 1 + len(view.points) // 500]
    sizes = np.fmax.reduce(np.fmax.reduce(some, axis=1) - np.fmin.reduce(some, axis=1), axis=1)
    size = float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else _ranges(some).max() / 4
    flat = view.points.reshape(len(view.points), -1)
    facts = {
        "type": "skeleton",
        "axes": view.points.shape[2],
        "bones": view.bones,
        "sides": view.sides,
        "size": size or 1.0,
    }
    return facts, [flat[own][::stride] for own in stretches], np.full(flat.shape[1], size)


def _traces(view: Traces, stretches: list[slice], stride: int) -> _Sampled:
    recording = view.recording
    ranges = _ranges(recording.values[:: 1 + len(recording.values) // 5000])
    units = np.array([unit or f"\0{at}" for at, unit in enumerate(recording.units)], object)
    scales = pd.Series(ranges).groupby(units).transform("max").to_numpy()
    liveliest = np.argsort(-ranges / np.where(scales > 0, scales, 1), kind="stable")
    kept = np.sort(liveliest[:_MOST_TRACES])
    facts = {
        "type": "traces",
        "names": [recording.columns[index] for index in kept],
        "scales": [float(f"{scale:.4g}") or 1.0 for scale in scales[kept]],
        "columns": len(recording.columns),
    }
    samples = [envelope(recording.values[own][:, kept], stride) for own in stretches]
    return facts, samples, ranges[kept]


def _ranges(values: Floats) -> Floats:
    """The range of each column without its outliers; the whole range for a nearly flat one."""
    table = pd.DataFrame(values.reshape(len(values), -1))
    least, low, high, most = table.quantile([0, 0.005, 0.995, 1]).fillna(0).to_numpy()
    return np.asarray(np.where(high > low, high - low, most - least))


def _films(
    films: list[_Shown], count: int, most_s: float, blobs: Blobs, folder: Path
) -> dict[_Shown, dict[str, Any]]:
    if not films:
        return {}
    from cedtool.report.clips import FOR_PAGE, Cut, write_clips

    limit = _affordable(count, lambda limit: sum(one.covered(limit) for one in films), most_s)
    views = {one: one.view for one in films if isinstance(one.view, Film)}
    cuts = {
        one: [Cut(film, *span) for span in one.cover(limit).tolist()] for one, film in views.items()
    }
    distinct = dict.fromkeys(cut for own in cuts.values() for cut in own)
    with TemporaryDirectory(prefix="cedtool-") as scratch:
        paths = {cut: Path(scratch, f"{index}.webm") for index, cut in enumerate(distinct)}
        write_clips({path: cut for cut, path in paths.items()}, FOR_PAGE)
        stored = {cut: blobs.add(path.read_bytes()) for cut, path in paths.items()}
    return {
        one: _film_facts(film, folder)
        | {
            "pieces": [{"blob": stored[cut]} for cut in cuts[one]],
            "spans": one.placed(limit),
            "linked": {
                row: span
                for row, span, rank in zip(
                    one.rows.tolist(), one.spans.round(4).tolist(), one.ranks, strict=True
                )
                if rank >= limit
            },
        }
        for one, film in views.items()
    }


def _film_facts(film: Film, folder: Path) -> dict[str, Any]:
    video, region = film.video, film.region
    relative = relative_to(video.path.resolve(), folder.resolve())
    return {
        "type": "film",
        "file": video.path.name,
        "link": quote(os.fsencode(relative)),
        "size": [video.width, video.height],
        "crop": [region.x, region.y, region.width, region.height] if region else None,
        "frame_s": 1 / video.fps,
    }
