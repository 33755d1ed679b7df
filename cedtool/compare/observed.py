"""How long each recording of a text table was observed: as its design says, or plainly alike."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from cedtool.compare.design import Design
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.segments import Cover, Segment, rows_by_recording
from cedtool.group.summary import Observation
from cedtool.io.recording_names import listed
from cedtool.io.results import segments_in

_MOST_IDLE = 0.25  # of the longest recording, before a first event or after a last one
_SLACK = 0.01  # of it: recordings that differ by less last alike
_UNLIKELY = 0.001
_FEWEST_STATES = 3  # touching rows that make an ethogram
_PARQUET = "or give a .parquet result, or a data frame with its attrs, which a merge drops."

Runs = dict[str, list[Segment]]


def observation_of(
    events: pd.DataFrame, design: Design, fps: float | None, where: str
) -> Observation:
    """A Parquet result and a review list their recordings. Of other tables, the design's count."""
    seen = Observation.of(events, fps)
    if events.attrs["cedtool"].get("recordings"):
        if set(seen.clocks) - seen.known:
            raise InputError(f"{where}: it does not say what time was excluded. Search again.")
        return seen
    if seen.known and seen.known == set(seen.clocks):
        return seen

    rows = design.rows_of({name: [name] for name in seen.clocks}, may_lack=True)
    eventless = design.without_rows(rows, where)
    clocks = {name: seen.clocks[name] for name in rows.index}
    clocks |= dict.fromkeys(eventless.index, Clock(1, next(iter(clocks.values())).fps))
    rows, own = pd.concat([rows, eventless]), _by_recording(segments_in(events))
    runs = _by_recording(Cover(segments_in(events)).runs)
    spans = {
        name: _stated(name, clocks[name], start_s, duration_s, own, design)
        for name, start_s, duration_s in rows[["start_s", "duration_s"]].itertuples()
        if duration_s > 0
    }
    unknown = [name for name in clocks if name not in spans and name not in seen.known]
    if all(len(runs.get(name, ())) == 1 and len(own[name]) >= _FEWEST_STATES for name in unknown):
        # An ethogram begins and ends with what was observed.
        spans |= {name: runs[name][0][1:3] for name in unknown}
    elif len(unknown) == len(clocks) and (longest := _alike(clocks, runs, rows["group"])):
        spans = {name: (0, round(longest * (one.fps or 1))) for name, one in clocks.items()}
    else:
        raise InputError(
            f"{where} does not say how long {listed(unknown)} were observed, and their events do "
            f"not show that all last alike. Give each a duration_s in {design.where}, {_PARQUET}"
        )
    gaps = [gap for gap in seen.gaps if gap.recording not in spans]
    for name, (_, end) in spans.items():
        clocks[name] = replace(clocks[name], frames=end, times_s=None)
    starts = {name: start for name, (start, _) in spans.items()}
    return Observation(clocks, gaps, set(clocks), starts)


def _by_recording(segments: list[Segment]) -> Runs:
    return {name: [segments[at] for at in own] for name, own in rows_by_recording(segments).items()}


def _stated(
    name: str, clock: Clock, start_s: float, duration_s: float, events: Runs, design: Design
) -> tuple[int, int]:
    """The frames that the design says were observed, which must reach every event."""
    if not clock.fps:
        raise InputError(
            f"{design.where} gives duration_s, but {name!r} has only frames. Give --fps."
        )
    start_s = clock.start_s if np.isnan(start_s) else start_s
    start, end = clock.frames_at([start_s, start_s + duration_s]).tolist()
    own = [(one.start, one.end) for one in events.get(name, ())]
    if any(last <= start or end <= first for first, last in own):
        first_s, last_s = clock.seconds([np.min(own), np.max(own)])
        raise InputError(
            f"{design.where}: {name!r} was observed from {start_s:.12g}s to "
            f"{start_s + duration_s:.12g}s, but has events from {first_s:.12g}s to {last_s:.12g}s. "
            "Correct its duration_s, or say in a column start_s when its coding began."
        )
    return start, max(end, start + 1)


def _alike(clocks: dict[str, Clock], runs: Runs, groups: "pd.Series[str]") -> float | None:
    """The seconds, or with no rate the frames, that all recordings plainly last; else None.

    If they last alike, the time after each one's last event is like its other pauses. Measured in
    those, such times add up over a group to a gamma variable. So do those before the first.
    """
    names = [name for name in clocks if name in runs]
    edges = [np.ravel([one[1:3] for one in runs[name]]) / (clocks[name].fps or 1) for name in names]
    firsts, lasts = np.array([own[[0, -1]] for own in edges]).T
    longest = float(lasts.max())
    if max(firsts.max(), longest - lasts.min()) > _MOST_IDLE * longest:
        return None
    pauses = np.array([np.diff(own)[1::2].sum() / max(len(own) / 2 - 1, 1) for own in edges])
    for idle in (firsts - firsts.min(), longest - lasts):
        in_pauses = pd.Series((idle - _SLACK * longest).clip(0) / (pauses + 1e-9), names)
        by_group = in_pauses.groupby(groups)
        if (special.gammaincc(by_group.size(), by_group.sum()) < _UNLIKELY).any():
            return None
    return longest
