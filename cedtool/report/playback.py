"""What a page needs to play any stretch of the recordings, within a budget.

A view's `pieces` each run `from` and `to` a place: in its frames, or in seconds for film and sound.
`places` gives those for the result's frames. A recording is one piece if there is room. If not, the
pieces reach a little beyond the rows, so that a review can move their ends.
"""

import json
import math
import os
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.paths import relative_to
from cedtool.report.samples import envelope, knots_of, packed
from cedtool.report.skeletons import TONES, Skeleton
from cedtool.report.views import Film, Raster, SoundView, Traces, View, places_in

_USUAL_VALUES = 2_500_000  # more than this are thinned and rounded
_MOST_VALUES = 8_000_000  # matches beyond this are left out
_FURTHER_VALUES = 1_500_000  # for the time between the rows
_MOST_TRACES = 32
# Each of these pairs has a value for when there is room, and one for when there is none.
_TRACE_SAMPLES = (240, 60)  # in a typical segment
_POSES_PER_SECOND = (30, 10)
_LEVELS = (500, 120)  # steps across a trace's range, or across a body
_MARGINS = (1.0, 0.25)  # held on each side of a segment, as a share of its length
_PEAK = 0.7  # of full scale, which sound is brought to
_CLIP_MARGIN, _MOST_CLIP_MARGIN_S = 0.5, 1.0


Described = dict[View, dict[str, Any]]


@dataclass(eq=False)
class _Shown:
    """A view, and the rows that it shows. Several recordings may share a film.

    The whole of each recording is one more row, of the last rank. `spans` holds each row's own
    places, and then those with each margin. `typical` is the length of a typical row.
    """

    view: View
    typical: float
    rows: Ints
    ranks: Ints
    spans: Floats
    margin: int = 1
    stride: int = 1

    def cover(self, limit: int) -> Floats:
        """The stretches that the rows ranked below `limit` cover."""
        spans = self.spans[self.ranks < limit, self.margin]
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

    def left_out(self, limit: int) -> Ints:
        """The rows that lie within no piece, whatever their own rank."""
        (starts, ends), cover = self.spans[:, 0].T, self.cover(limit)
        reach = np.append(-np.inf, cover[:, 1])[np.searchsorted(cover[:, 0], starts, "right")]
        return self.rows.compress((ends > reach) & (self.rows >= 0))


def playback_of(
    rows: pd.DataFrame,
    ranks: Ints,
    clocks: Mapping[str, Clock],
    views: Mapping[str, Sequence[View]],
    most_video_s: float,
    folder: Path,
    only_rows: bool = False,
) -> tuple[dict[str, list[dict[str, Any]]], list[int]]:
    """Each recording's views, and the rows whose clips are left out: those of the highest ranks.

    `folder` is that of the page, which links to the videos from there. With `only_rows`, the
    time between the rows is left out.
    """
    frames = rows[["start_frame", "end_frame"]].to_numpy(np.int64)
    rows_of, count = rows.groupby("recording").indices, int(ranks.max(initial=0)) + 1
    typical = np.array([0, np.median(np.diff(frames)) if len(frames) else 1], np.int64)
    parts, lengths, knots = defaultdict(list), {}, {}
    for name, clock in clocks.items():
        own = np.asarray(rows_of.get(name, ()), np.int64)
        edges = np.vstack([frames[own], [0, frames[own].max(initial=clock.frames)]])
        for view in views.get(name, ()):
            spans = np.stack(
                [places_in(view, clock, one) for one in _padded(view, clock, edges)], 1
            )
            # Video is slow to cut. Only where events are coded is the time between them worth it.
            last = count + (isinstance(view, Film) and not rows["label"].any())
            part = np.append(own, -1), np.append(ranks[own], last), spans
            is_kept = (spans[:, 0, 0] < spans[:, 0, 1]) & (part[0] >= only_rows - 1)
            parts[view].append([values[is_kept] for values in part])
            lengths[view] = float(np.ptp(places_in(view, clock, typical)))
            knots[name, view] = knots_of(partial(places_in, view, clock), edges)
    shown = {
        view: _Shown(view, lengths[view], *map(np.concatenate, zip(*own, strict=True)))  # type: ignore[arg-type]
        for view, own in parts.items()
    }
    media = [one for one in shown.values() if isinstance(one.view, Film | SoundView)]
    limit = _affordable(count + 1, lambda at: sum(one.covered(at) for one in media), most_video_s)
    described = _series([one for one in shown.values() if one not in media], count)
    if films := {one.view: one.cover(limit) for one in media if isinstance(one.view, Film)}:
        is_under = any(isinstance(view, Skeleton) and view.is_on_film for view in shown)
        described |= _films(films, folder, is_under)
    for one in media:
        if isinstance(one.view, SoundView):
            described[one.view] = _sound(one.view, one.cover(limit).tolist(), one.typical)
    played = {
        name: [described[view] | {"places": knots[name, view]} for view in own]
        for name, own in views.items()
    }
    return played, [row for one in media for row in one.left_out(limit).tolist()]


def _padded(view: View, clock: Clock, frames: Ints) -> list[Ints]:
    """The rows' own frames, then those with each margin. The last row is the whole recording."""
    margins = [share * np.diff(frames) for share in _MARGINS]
    if isinstance(view, Film | SoundView):
        most = _MOST_CLIP_MARGIN_S / np.ptp(view.seconds(clock, np.array([0, 1]))) - 1e-6
        margins = [np.minimum(_CLIP_MARGIN * np.diff(frames), most)]
    steps = (np.ceil(own).astype(np.int64) * [-1, 1] for own in margins)
    return [frames, *((frames + own).clip(0, frames[-1, 1]) for own in steps)]


def _affordable(count: int, cost: Callable[[int], float], budget: float) -> int:
    """How many ranks fit the budget."""
    return bisect_right(range(1, count + 1), budget, key=cost)


def _series(series: list[_Shown], count: int) -> Described:
    """Where whole recordings do not fit, a thinned copy plays the time between the rows."""

    def cost(limit: int) -> float:
        return sum(one.values(limit) for one in series)

    for economy in (0, 1):
        for one in series:
            one.stride, one.margin = _stride(one, economy), economy + 1
        if cost(count) <= _USUAL_VALUES:
            break
    budget = min(cost(count) + _FURTHER_VALUES, _MOST_VALUES)
    limit = max(_affordable(count + 1, cost, budget), 1)
    thinning = math.ceil(cost(count + 1) / _FURTHER_VALUES)
    described: Described = {}
    spelled = cache(lambda words: json.dumps(words).encode())
    for one in series:
        view, cover = one.view, one.cover(limit).astype(int).tolist()
        if isinstance(view, Raster):
            pieces = [_piece(span, _cells(view, *span)) for span in cover]
            described[view] = {"type": "raster", "words": spelled(view.words), "pieces": pieces}
            continue
        assert isinstance(view, Skeleton | Traces)
        stretches = [(start, stop, one.stride) for start, stop in cover]
        if one.covered(limit) < one.covered(count + 1):
            start, stop = one.cover(count + 1)[0].astype(int).tolist()
            stretches.append((start, stop, one.stride * thinning))
        facts, sampled, ranges = _poses(view) if isinstance(view, Skeleton) else _traces(view)
        pieces = []
        for own in stretches:
            data, header = packed(sampled(slice(*own)), ranges / _LEVELS[economy])
            pieces.append(_piece(own, data, stride=own[2], **header))
        described[view] = facts | {"pieces": pieces}
    return described


def _piece(span: Sequence[float], blob: bytes, **facts: Any) -> dict[str, Any]:
    return {"from": span[0], "to": span[1], "blob": blob, **facts}


def _cells(view: Raster, start: int, stop: int) -> bytes:
    """What assets/raster.js reads: a column after another, with frames from the stretch's start."""
    return zlib.compress((view.between(start, stop) - [start, 0, 0]).T.astype("<f4").tobytes())


def _stride(one: _Shown, economy: int) -> int:
    if isinstance(one.view, Raster):
        return 1
    if isinstance(one.view, Skeleton):
        by_rate = round(one.view.fps / _POSES_PER_SECOND[economy] + 0.01)
        return max(min(by_rate, int(one.typical / 10)), 1)
    return max(int(one.typical / _TRACE_SAMPLES[economy]), 1)


_Sampled = tuple[dict[str, Any], Callable[[slice], Floats], Floats]
"""What the page says about a view, what samples a stretch, and each channel's range."""


def _poses(view: Skeleton) -> _Sampled:
    """After the points' coordinates come channels that tell whether each was tracked well."""
    flat, (tones, _) = view.points.reshape(len(view.points), -1), view.tones()
    bodies = [
        {"name": one.name, "bones": one.bones, "trunk": one.trunk, "head": one.head, "tones": own}
        for one, own in zip(view.bodies, tones, strict=True)
    ]
    facts = {"type": "skeleton", "axes": view.points.shape[2], "bodies": bodies, "tones": TONES}
    facts |= {"size": view.size, "fps": view.fps, "is_on_film": view.is_on_film}
    ranges = np.repeat([view.size, _LEVELS[1]], [flat.shape[1], view.is_sure.shape[1]])
    return facts, lambda at: np.hstack([flat[at], view.is_sure[at]]), ranges


def _traces(view: Traces) -> _Sampled:
    values, names = view.recording.values, view.recording.columns
    ranges, scales = view.ranges, view.scales
    liveliest = np.argsort(-ranges / scales, kind="stable")
    kept = np.sort(liveliest[:_MOST_TRACES])
    facts = {
        "type": "traces",
        "names": [names[index] for index in kept],
        "scales": [float(f"{scale:.4g}") or 1.0 for scale in scales[kept]],
        "columns": len(names),
    }
    return facts, lambda at: envelope(values[at.start : at.stop, kept], at.step), ranges[kept]


def _films(covers: Mapping[Film, Floats], folder: Path, is_under: bool) -> Described:
    from cedtool.report.clips import FOR_PAGE, PAGE_CONTAINER, UNDER_SKELETONS, Cut, write_clips

    cuts = [Cut(film, *span) for film, cover in covers.items() for span in cover.tolist()]
    described: Described = {
        film: _film_facts(film, folder) | {"container": PAGE_CONTAINER, "pieces": []}
        for film in covers
    }
    with TemporaryDirectory(prefix="cedtool-") as scratch:
        paths = {Path(scratch, str(index)): cut for index, cut in enumerate(cuts)}
        write_clips(paths, UNDER_SKELETONS if is_under else FOR_PAGE, PAGE_CONTAINER)
        for path, (film, *span) in paths.items():
            described[film]["pieces"].append(_piece(span, path.read_bytes()))
    return described


def _film_facts(film: Film, folder: Path) -> dict[str, Any]:
    video, region = film.video, film.region
    return {
        "type": "film",
        "file": video.path.name,
        "link": quote(os.fsencode(relative_to(video.path.resolve(), folder.resolve()))),
        "size": [video.width, video.height],
        "crop": [region.x, region.y, region.width, region.height] if region else None,
        "frame_s": 1 / video.fps,
    }


def _sound(view: SoundView, cover: list[list[float]], event_s: float) -> dict[str, Any]:
    """The pieces of one recording share their loudness, heard and drawn."""
    from cedtool.report import sounds

    stretches = [sounds.read_stretch(view.path, *span) for span in cover]
    levels = [
        sounds.levels_of(own, sounds.columns_for(len(own.samples) / own.rate, event_s), event_s)
        for own in stretches
    ]
    gain = _PEAK / (max((float(np.abs(own.samples).max()) for own in stretches), default=0) or 1)
    pieces = [
        _piece(span, sounds.mp3_of(sound, gain), picture=sounds.jpeg_of(own), columns=own.shape[1])
        for span, sound, own in zip(cover, stretches, sounds.shaded(levels), strict=True)
    ]
    facts = {"type": "sound", "bands": sounds.BANDS, "click_s": sounds.CLICK_S}
    return facts | {"pieces": pieces, "highest_hz": cover and stretches[0].rate / 2}
