"""Neurodata Without Borders: the poses of its extension ndx-pose, or else one time series."""

from collections import defaultdict
from typing import Any

import numpy as np

from cedtool.core.arrays import Floats
from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.hdf5 import array, member, open_hdf5, text
from cedtool.io.keypoints.bodies import Bodies
from cedtool.io.keypoints.names import CONFIDENCES
from cedtool.io.keypoints.timing import Stamps, frames_from_times
from cedtool.io.keypoints.tracks import Capture, PointTrack, blank_placeholders, check_size
from cedtool.io.preview import Preview, chosen_table
from cedtool.io.read_options import ReadOptions
from cedtool.io.registry import SAVE_AS_TABLE
from cedtool.io.tables.arrays import from_array, from_columns
from cedtool.io.tables.reading import contents_of


def recognises(file: Preview) -> bool:
    return bool(file.members & {"processing", "acquisition"})


def read(file: Preview, options: ReadOptions) -> Contents:
    """Bodies in one module with the same rate are read together. --table picks among others."""
    with open_hdf5(file.path, "an NWB file") as stored:
        paths: list[str] = []
        stored.visit(paths.append)
        groups = (stored[one].parent for one in paths if one.endswith("/data"))
        series = {one.name[1:]: one for one in groups if {"timestamps", "starting_time"} & set(one)}
        bodies = defaultdict(list)
        for one in series.values():
            if text(one.attrs.get("neurodata_type")) == "PoseEstimationSeries":
                bodies[one.parent.name[1:]].append(one)
        if not series:
            raise InputError(f"{file.path}: it holds no poses or time series. {SAVE_AS_TABLE}")
        kinds = {(name.rpartition("/")[0], _rough_rate(own)) for name, own in bodies.items()}
        names = list(bodies) if len(kinds) == 1 and not options.table else []
        choices = [*bodies, *(name for name in series if name.rpartition("/")[0] not in bodies)]
        names = names or [one for one in bodies if f"/{options.table}/" in f"/{one}/"]
        names = names or [chosen_table(file.path, choices, options.table)]
        if names[0] in bodies:
            capture = _capture(file, {name: bodies[name] for name in names}, options)
            contents: Contents = Bodies(file.path, "nwb", options, capture)
        else:
            group, name = series[names[0]], names[0].rpartition("/")[2]
            scale = float(member(group, "data").attrs.get("conversion", 1))
            values = from_array(array(group, "data") * scale, str(file.path)).arrays
            headings = ["time_s", *(f"{name}{at + 1}" for at in range(len(values)))]
            table = from_columns(str(file.path), headings, [_times(group), *values])
            contents = contents_of(file.path, "nwb", options, table)
    contents.takes |= {"table"}
    return contents


def _times(series: Any) -> Floats:
    if "timestamps" in series:
        return array(series, "timestamps").astype(float)
    start, rate = array(series, "starting_time"), member(series, "starting_time").attrs["rate"]
    return np.asarray(start + np.arange(len(member(series, "data"))) / (float(rate) or np.nan))


def _rough_rate(series: list[Any]) -> str:
    steps = np.diff(_times(max(series, key=lambda one: len(one["data"]))))
    return f"{1 / np.median(steps):.1g}" if len(steps) and steps.all() else ""


def _capture(file: Preview, bodies: dict[str, list[Any]], options: ReadOptions) -> Capture:
    """A part's series may leave out the frames in which it was not seen."""
    times = {one: _times(one) for own in bodies.values() for one in own}
    # SLEAP rounds a rate down to a whole number, so timestamps are surer where there are any.
    stamped = [own for one, own in times.items() if "timestamps" in one]
    known = np.unique(np.concatenate(stamped or list(times.values())).round(6))
    stamps = Stamps(frames_from_times(file.path, known, None).astype(np.int64), known)
    fps, places = stamps.rate() or 1.0, {}
    for one, times_s in times.items():
        beyond_s = times_s - times_s.clip(known[0], known[-1])
        nearest = np.interp(times_s, known, stamps.frames) + beyond_s * fps
        place = nearest if "timestamps" in one else nearest[:1] + np.arange(len(times_s))
        places[one] = np.rint(place).astype(np.int64)
    tracks = []
    for name, own in bodies.items():
        frames = np.unique(np.concatenate([places[one] for one in own]))
        check_size(file.path, len(frames), len(own))
        points = np.full((len(frames), len(own), own[0]["data"].shape[1]), np.nan)
        body = own[0].parent
        software = text(array(body, "source_software")) if "source_software" in body else ""
        least = CONFIDENCES["likelihood"] * ("deeplabcut" in software.lower())
        least = least if options.min_confidence is None else options.min_confidence
        for at, one in enumerate(own):
            is_kept = ~(array(one, "confidence") < least) if "confidence" in one else slice(None)
            points[np.searchsorted(frames, places[one])[is_kept], at] = array(one, "data")[is_kept]
        parts = tuple(one.name.rpartition("/")[2] for one in own)
        who = name.rpartition("/")[2].removeprefix("track=") if len(bodies) > 1 else ""
        tracks.append(PointTrack(who, frames, blank_placeholders(points), parts))
    if fps == 1:  # with no video at hand, the exporters write frame numbers for seconds
        return Capture(tracks)
    return Capture(tracks, fps, stamps=stamps, counts_from_video=False)
