"""What a page needs to play segments: only the stretches they cover, within a budget.

A view's stretches are its `pieces`. `spans` tells, for each row of the result that can be played,
its piece and where in it the row begins and ends: in samples, or in seconds for film and sound.
A piece reaches a little beyond its rows, so that a review can move their ends.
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
from cedtool.report.views import Film, Raster, Skeleton, Sound, Traces, View, own_frames, ranges_of

_USUAL_VALUES = 2_500_000  # more than this are thinned and rounded
_MOST_VALUES = 8_000_000  # matches beyond this are left out
_MOST_TRACES = 32
# Each of these pairs has a value for when there is room, and one for when there is none.
_TRACE_SAMPLES = (240, 60)  # in a typical segment
_POSES_PER_SECOND = (30, 10)
_LEVELS = (500, 120)  # steps across a trace's range, or across a body
_MARGINS = (1.0, 0.25)  # held on each side of a segment, as a share of its length
_PEAK = 0.7  # of full scale, which sound is brought to
_CLIP_MARGIN, _MOST_CLIP_MARGIN_S = 0.5, 1.0


@dataclass(eq=False)
class _Shown:
    """A view, and the rows that it shows. Several recordings may share a film.

    `spans` are the rows' own and `padded` those with each of the margins, in the view's frames or
    seconds.
    """

    view: View
    rows: Ints
    ranks: Ints
    spans: Floats
    padded: Floats
    margin: int = 0
    stride: int = 1

    def cover(self, limit: int) -> Floats:
        """The stretches that the rows ranked below `limit` cover."""
        spans = self.padded[self.ranks < limit, self.margin]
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
        """Every row that lies within a piece, whatever its own rank."""
        if not len(cover := self.cover(limit)):
            return {}
        pieces = np.searchsorted(cover[:, 0], self.spans[:, 0], side="right") - 1
        kept = (pieces >= 0) & (self.spans[:, 1] <= cover[pieces, 1])
        within = ((self.spans[kept] - cover[pieces[kept], :1]) / self.stride).round(4)
        rows = zip(self.rows[kept].tolist(), pieces[kept].tolist(), within.tolist(), strict=True)
        return {row: [piece, *span] for row, piece, span in rows}

    def describe(self, limit: int, pieces: Sequence[dict[str, Any]]) -> dict[str, Any]:
        lengths = (np.diff(self.cover(limit))[:, 0] / self.stride).round(4).tolist()
        return {
            "pieces": [own | {"length": size} for own, size in zip(pieces, lengths, strict=True)],
            "spans": self.placed(limit),
        }

    def left_out(self, limit: int) -> dict[int, list[float]]:
        held = self.placed(limit)
        spans = zip(self.rows.tolist(), self.spans.round(4).tolist(), strict=True)
        return {row: span for row, span in spans if row not in held}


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
    rows_of = {
        str(name): np.asarray(own) for name, own in rows.groupby("recording").indices.items()
    }
    parts = defaultdict(list)
    for name, own in rows_of.items():
        for view in views.get(name, ()):
            spans, *padded = _spans(view, clocks[name], frames[own])
            if (inside := spans[:, 0] < spans[:, 1]).any():
                part = own, ranks[own], spans, np.stack(padded, axis=1)
                parts[view].append([values[inside] for values in part])
    shown = {
        view: _Shown(view, *map(np.concatenate, zip(*own, strict=True)))  # type: ignore[arg-type]
        for view, own in parts.items()
    }
    count = int(ranks.max(initial=0)) + 1
    media = [one for one in shown.values() if isinstance(one.view, Film | Sound)]
    series = [one for one in shown.values() if not isinstance(one.view, Film | Sound)]
    limit = _affordable(count, lambda limit: sum(one.covered(limit) for one in media), most_video_s)
    described = _films(media, limit, blobs, folder) | _sounds(media, limit, blobs)
    described |= _series(series, count, blobs)
    return {
        name: [_of_rows(described[shown[one]], own) for one in views.get(name, ()) if one in shown]
        for name, own in rows_of.items()
    }


def _of_rows(view: dict[str, Any], rows: Ints) -> dict[str, Any]:
    return view | {
        key: {row: view[key][row] for row in rows.tolist() if row in view[key]}
        for key in ("spans", "linked")
        if key in view
    }


def _spans(view: View, clock: Clock, frames: Ints) -> list[Floats]:
    """The rows' own spans, then those with each margin."""

    def padded(share: float, most: float = np.inf) -> Ints:
        margins = np.minimum(np.ceil(share * np.diff(frames)), most).astype(np.int64)
        return np.asarray((frames + margins * [-1, 1]).clip(0, max(clock.frames, frames.max())))

    if isinstance(view, Film | Sound):
        most = np.ceil(_MOST_CLIP_MARGIN_S / np.ptp(view.seconds(clock, np.array([0, 1]))) - 1e-6)
        return [view.seconds(clock, own).clip(0) for own in (frames, padded(_CLIP_MARGIN, most))]
    every = [frames, *map(padded, _MARGINS)]
    return [own_frames(view, clock, own).astype(np.float64) for own in every]


def _affordable(count: int, cost: Callable[[int], float], budget: float) -> int:
    """How many ranks fit the budget."""
    return bisect_right(range(1, count + 1), budget, key=cost)


def _series(series: list[_Shown], count: int, blobs: Blobs) -> dict[_Shown, dict[str, Any]]:
    def cost(limit: int) -> float:
        return sum(one.values(limit) for one in series)

    for economy in (0, 1):
        for one in series:
            one.stride, one.margin = _stride(one, economy), economy
        if cost(count) <= _USUAL_VALUES:
            break
    limit = max(_affordable(count, cost, _MOST_VALUES), 1)
    described: dict[_Shown, dict[str, Any]] = {}
    stored = cache(lambda words: blobs.add(json.dumps(words).encode()))
    for one in series:
        stretches = [slice(*span) for span in one.cover(limit).astype(int).tolist()]
        if isinstance(one.view, Raster):
            cells = [{"blob": blobs.add(_cells(one.view, own))} for own in stretches]
            facts = {"type": "raster", "words": stored(one.view.words)}
            described[one] = facts | one.describe(limit, cells)
            continue
        if isinstance(one.view, Skeleton):
            facts, samples, steps = _poses(one.view, stretches, one.stride)
        else:
            assert isinstance(one.view, Traces)
            facts, samples, steps = _traces(one.view, stretches, one.stride)
        pieces = [packed(values, steps / _LEVELS[economy]) for values in samples]
        headers = [header | {"blob": blobs.add(data)} for data, header in pieces]
        described[one] = facts | one.describe(limit, headers)
    return described


def _cells(view: Raster, stretch: slice) -> bytes:
    """What assets/raster.js reads: a column after another, with frames from the stretch's start."""
    own = view.cells[slice(*np.searchsorted(view.cells[:, 0], [stretch.start, stretch.stop]))]
    return zlib.compress((own - [stretch.start, 0, 0]).T.astype("<f4").tobytes())


def _stride(one: _Shown, economy: int) -> int:
    if isinstance(one.view, Raster):
        return 1
    typical = float(np.median(np.diff(one.spans)))
    if isinstance(one.view, Skeleton):
        by_rate = round((one.view.clock.fps or 30) / _POSES_PER_SECOND[economy] + 0.01)
        return max(min(by_rate, int(typical / 10)), 1)
    return max(int(typical / _TRACE_SAMPLES[economy]), 1)


_Sampled = tuple[dict[str, Any], list[Floats], Floats]
"""What the page says about a view, the samples of each stretch, and each channel's range."""


def _poses(view: Skeleton, stretches: list[slice], stride: int) -> _Sampled:
    some = view.points[:: 1 + len(view.points) // 500]
    sizes = np.fmax.reduce(np.fmax.reduce(some, axis=1) - np.fmin.reduce(some, axis=1), axis=1)
    size = float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else ranges_of(some).max() / 4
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
    recording, ranges, scales = view.recording, view.ranges, view.scales
    liveliest = np.argsort(-ranges / scales, kind="stable")
    kept = np.sort(liveliest[:_MOST_TRACES])
    facts = {
        "type": "traces",
        "names": [recording.columns[index] for index in kept],
        "scales": [float(f"{scale:.4g}") or 1.0 for scale in scales[kept]],
        "columns": len(recording.columns),
    }
    samples = [envelope(recording.values[own][:, kept], stride) for own in stretches]
    return facts, samples, ranges[kept]


def _films(
    media: list[_Shown], limit: int, blobs: Blobs, folder: Path
) -> dict[_Shown, dict[str, Any]]:
    views = {one: one.view for one in media if isinstance(one.view, Film)}
    if not views:
        return {}
    from cedtool.report.clips import FOR_PAGE, PAGE_CONTAINER, Cut, write_clips

    cuts = {
        one: [Cut(film, *span) for span in one.cover(limit).tolist()] for one, film in views.items()
    }
    every = [cut for own in cuts.values() for cut in own]
    with TemporaryDirectory(prefix="cedtool-") as scratch:
        paths = {Path(scratch, str(index)): cut for index, cut in enumerate(every)}
        write_clips(paths, FOR_PAGE, PAGE_CONTAINER)
        stored = {cut: blobs.add(path.read_bytes()) for path, cut in paths.items()}
    return {
        one: _film_facts(film, folder)
        | one.describe(limit, [{"blob": stored[cut]} for cut in cuts[one]])
        | {"container": PAGE_CONTAINER, "linked": one.left_out(limit)}
        for one, film in views.items()
    }


def _sounds(media: list[_Shown], limit: int, blobs: Blobs) -> dict[_Shown, dict[str, Any]]:
    """The pieces of one recording share their loudness, heard and drawn."""
    views = {one: one.view for one in media if isinstance(one.view, Sound)}
    if not views:
        return {}
    from cedtool.report import sounds

    event_s = float(np.median(np.diff(np.vstack([one.spans for one in views]))))
    described = {}
    for one, view in views.items():
        stretches = [sounds.read_stretch(view.path, *span) for span in one.cover(limit).tolist()]
        levels = [
            sounds.levels_of(own, sounds.columns_for(len(own.samples) / own.rate, event_s), event_s)
            for own in stretches
        ]
        peak = max((float(np.abs(own.samples).max()) for own in stretches), default=0)
        pieces = [
            {
                "blob": blobs.add(sounds.mp3_of(stretch, _PEAK / (peak or 1))),
                "picture": blobs.add(sounds.jpeg_of(own)),
                "columns": own.shape[1],
            }
            for stretch, own in zip(stretches, sounds.shaded(levels), strict=True)
        ]
        facts = {"type": "sound", "bands": sounds.BANDS, "linked": one.left_out(limit)}
        facts["click_s"] = sounds.CLICK_S
        facts["highest_hz"] = stretches[0].rate / 2 if stretches else None
        described[one] = facts | one.describe(limit, pieces)
    return described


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
