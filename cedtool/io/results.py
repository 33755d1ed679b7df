"""Results read back, for the commands that evaluate, group, export and show them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cedtool.core.arrays import Floats, Ints
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lengths import same_rate
from cedtool.core.options import PathName
from cedtool.core.segments import Match, Segment
from cedtool.io.input_files import regular_file
from cedtool.io.labels import Labels, LabelSource
from cedtool.io.match_tables import matches_of, read_matches
from cedtool.io.provenance import stored_clock
from cedtool.io.tables.intervals import IntervalTable

ResultSource = PathName | pd.DataFrame

_MOST_TIMESTAMPS = 20_000_000
_EVEN_FRAMES = 0.05  # times that stray by less than this many frames are on an even grid
_SLOWEST_FPS = 1e-9


def load_matches(source: ResultSource) -> pd.DataFrame:
    """The match table in a .parquet, .csv, .tsv or .jsonl file, stdin (`-`) or a data frame.

    `.attrs["cedtool"]` holds the provenance; it is empty for the formats that keep none.
    """
    if isinstance(source, pd.DataFrame):
        return matches_of(IntervalTable.of_frame(source, "result"), source.attrs.get("cedtool"))
    with regular_file(Path(source)) as file:
        return read_matches(file)


def name_of(source: ResultSource) -> str:
    """How a message names a result."""
    return "result" if isinstance(source, pd.DataFrame) else str(source)


def result_files(source: ResultSource) -> list[Path]:
    """The file behind a result, which an output must not replace."""
    return [] if isinstance(source, pd.DataFrame) else [Path(source)]


def segments_in(table: pd.DataFrame) -> list[Segment]:
    """The rows of a match table or a label table."""
    labels = table["label"].tolist() if "label" in table else [""] * len(table)
    columns = (table[name].tolist() for name in ("recording", "start_frame", "end_frame"))
    return list(map(Segment, *columns, labels))


def matches_in(table: pd.DataFrame) -> dict[int, Match]:
    """Each match by its number, in that order, with its segments sorted."""
    rows = defaultdict(list)
    for number, segment in zip(table["match"].tolist(), segments_in(table), strict=True):
        rows[number].append(segment)
    return {number: tuple(sorted(rows[number])) for number in sorted(rows)}


def searched_files(matches: pd.DataFrame) -> list[Path]:
    """The raw files that the provenance names."""
    entries = matches.attrs.get("cedtool", {}).get("recordings", [])
    return [Path(entry["origin"]["path"]) for entry in entries if entry["origin"]]


def stated_lengths(matches: pd.DataFrame) -> dict[str, int]:
    """The frames of every recording that was searched, where the provenance tells."""
    entries = matches.attrs.get("cedtool", {}).get("recordings", [])
    return {entry["name"]: entry["frames"] for entry in entries}


def clocks_of(matches: pd.DataFrame, fps: float | None = None) -> dict[str, Clock]:
    """Each recording's clock, from the provenance or else from the rows' frames and seconds.

    With no provenance a clock ends with its last match. `fps` serves where nothing gives a rate.
    """
    if fps is not None and not 0 < fps < np.inf:
        raise UsageError(f"--fps: {fps} is not a rate. Give a number above 0.")
    entries = {one["name"]: one for one in matches.attrs.get("cedtool", {}).get("recordings", [])}
    clocks = {
        name: Clock(
            entry["frames"],
            entry["fps"] or fps,
            entry["start_s"] or 0.0,
            **stored_clock(entry),
        )
        for name, entry in entries.items()
    }
    frames = matches[["start_frame", "end_frame"]].to_numpy()
    seconds = matches.reindex(columns=["start_s", "end_s"]).to_numpy(np.float64)
    source_rates = matches.reindex(columns=["source_fps"]).to_numpy(np.float64)[:, 0]
    for name, rows in matches.groupby("recording", sort=False).indices.items():
        stated = clocks.get(str(name), Clock(int(frames[rows].max()), fps))
        is_timed = np.isfinite(seconds[rows])
        known, first = np.unique(frames[rows][is_timed], return_index=True)
        times = seconds[rows][is_timed][first]
        has_rate = name in entries and entries[name]["fps"] is not None
        if len(known) < 2 or (np.diff(times) <= 0).any():
            if len(known) > 1 and not has_rate and (np.diff(times) < 0).any():
                raise InputError(
                    f"the frames and seconds of {name!r} in the result disagree. Change both "
                    "when you edit a row, or delete the seconds and give --fps."
                )
            clocks[str(name)] = stated
            continue
        if not has_rate:
            stated = _fitted(stated.frames, known, times)
            rate = source_rates[rows[0]]
            if np.isnan(rate) and fps and not same_rate(fps, stated.fps):
                rate = fps  # the labels count frames at another rate than the result
            if rate >= 0:
                source = Clock(stated.frames, float(rate) or None, stated.start_s)
                stated = replace(stated, source=source)
        clocks[str(name)] = _through(stated, known, times)
    return clocks


def labels_for(
    matches: pd.DataFrame,
    truth: LabelSource | Labels,
    *,
    fps: float | None = None,
    tiers: Sequence[str] | None = None,
) -> pd.DataFrame:
    """`load_labels` for the recordings of a result."""
    labels = truth if isinstance(truth, Labels) else Labels(truth, tiers)
    return labels.on(clocks_of(matches, fps), open_ended=not stated_lengths(matches))


def _fitted(length: int, frames: Ints, times: Floats) -> Clock:
    """The even clock through the first and the last of these times."""
    rate = float(f"{(frames[-1] - frames[0]) / (times[-1] - times[0]):.12g}")
    if not _SLOWEST_FPS < rate < 1 / _SLOWEST_FPS:
        raise InputError("the seconds in the result give no frame rate. Correct or delete them.")
    start_s = float(times[0] - frames[0] / rate)
    is_even = len(frames) > 2 and np.abs((times - start_s) * rate - frames).max() < _EVEN_FRAMES
    # Uneven frames can point to a start before 0, which a video does not have.
    if start_s < 0 <= times[0] and not (is_even and start_s * rate < -0.5):
        start_s = 0.0
    return Clock(length, rate, round(start_s, 9))


def _through(clock: Clock, frames: Ints, times: Floats) -> Clock:
    """`clock`, bent to pass through these times where the source's frames were uneven."""
    assert clock.fps is not None
    drift = times - clock.seconds(frames)
    count = max(clock.frames, int(frames[-1]) + 1)
    if np.abs(drift).max() * clock.fps < _EVEN_FRAMES or count > _MOST_TIMESTAMPS:
        return clock
    if frames[0] > 0 and clock.start_s < times[0]:
        frames, drift = np.append(0, frames), np.append(0.0, drift)
    every = np.arange(count)
    times_s = clock.seconds(every) + np.interp(every, frames, drift)
    return replace(clock, frames=count, start_s=float(times_s[0]), times_s=times_s)
