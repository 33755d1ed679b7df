"""Joining the files of one recording on time: side by side, one after another, or both."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from cedtool.core.clock import Clock, offsets_of
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import hold, reserve
from cedtool.core.recording import Recording
from cedtool.features.gridding import is_too_large
from cedtool.features.resampling import resample, source_of
from cedtool.features.units import UNKNOWN

_MOST_OVERLAP = 0.1  # of the shorter part, for parts that follow each other
_MOST_LENGTH_DIFFERENCE = 0.02
_AXES_OF_A_SENSOR = 4


def join(parts: Sequence[Recording], fps: float | None = None) -> Recording:
    """One recording at `fps`, by default the highest rate of its parts.

    Parts with the same columns that follow each other share them; the rest lie side by side.
    """
    if len(parts) == 1:
        return parts[0]
    rates = {part.clock.fps for part in parts}
    if None in rates and len(rates) > 1:
        rateless = next(part for part in parts if part.clock.fps is None)
        raise InputError(f"{rateless.where}: it states no frame rate to join on. Give --fps.")
    files = tuple(dict.fromkeys(path for part in parts for path in part.files))
    if None in rates:
        parts = [replace(part, clock=Clock(part.clock.frames, 1.0)) for part in parts]
    rate = max(part.clock.fps or 0 for part in parts) if fps is None or None in rates else fps
    tracks = _tracks(sorted(parts, key=lambda part: (part.name.casefold(), _span(part))))
    _check_side_by_side(tracks)
    start_s = min(_span(part)[0] for part in parts)
    frames = round((max(_span(part)[1] for part in parts) - start_s) * rate)
    columns, units = _joined_columns(tracks)
    held = sum(round((_span(part)[1] - _span(part)[0]) * rate) for part in parts)
    if is_too_large(frames, np.broadcast_to(0.0, (held, len(columns)))):
        raise InputError(
            f"--join: the inputs lie {(frames - held) / rate:,.0f} s apart. "
            "Check that their times are on one clock."
        )
    reserve(8 * frames * len(columns), "--join")
    values, left = np.full((frames, len(columns)), np.nan), 0
    hold(values)
    for track in tracks:
        for part in track:
            first, stop = (round((edge - start_s) * rate) for edge in _span(part))
            placed = resample(part, rate, start_s=start_s + first / rate, frames=stop - first)
            own = [name.casefold() for name in part.columns]
            order = [own.index(name.casefold()) for name in track[0].columns]
            block = values[first:stop, left : left + len(order)]
            np.copyto(block, placed.values[:, order], where=np.isnan(block))
        left += len(track[0].columns)
    own_rate = max(source_of(part.clock).fps or 0 for part in parts) or rate
    source = None if own_rate == rate else Clock(round(frames * own_rate / rate), own_rate, start_s)
    offsets = offsets_of(
        *np.reshape([one for own in parts for one in own.clock.offsets], (-1, 2)).T
    )
    clock = Clock(frames) if None in rates else Clock(frames, rate, start_s, None, source, offsets)
    name = _shared_and_own([part.name for part in parts])[0] or tracks[0][0].name
    return Recording(name, values, columns, units, clock, files)


def _span(part: Recording) -> tuple[float, float]:
    start_s, end_s = part.clock.seconds([0, part.clock.frames])
    return float(start_s), float(end_s)


def _overlap(one: Recording, other: Recording) -> float:
    """The share of the shorter part that the other covers; negative if they lie apart."""
    (start, end), (other_start, other_end) = _span(one), _span(other)
    shorter = min(end - start, other_end - other_start)
    return (min(end, other_end) - max(start, other_start)) / shorter


def _column_set(part: Recording) -> set[str]:
    return {name.casefold() for name in part.columns}


def _tracks(parts: Sequence[Recording]) -> list[list[Recording]]:
    """Groups of parts that have the same columns and follow each other."""
    tracks: list[list[Recording]] = []
    for part in parts:
        fitting = (
            track
            for track in tracks
            if _column_set(track[0]) == _column_set(part)
            and all(_overlap(part, other) <= _MOST_OVERLAP for other in track)
        )
        if track := next(fitting, None):
            track.append(part)
        else:
            tracks.append([part])
    return tracks


def _check_side_by_side(tracks: list[list[Recording]]) -> None:
    first = tracks[0][0]
    for track in tracks[1:]:
        part = track[0]
        if all(_overlap(one, other) <= 0 for one in tracks[0] for other in track):
            raise InputError(
                f"--join: {first.where} and {part.where} share neither their columns nor any "
                "time. Check that they are parts of one recording, on one clock."
            )
        (start, end), (other_start, other_end) = _span(first), _span(part)
        is_unlike = abs(end - other_end) > _MOST_LENGTH_DIFFERENCE * (end - start)
        if start == other_start == 0 and is_unlike and _column_set(first) == _column_set(part):
            raise InputError(
                f"--join: {first.where} and {part.where} have the same columns and start, but "
                f"{first.clock.frames} and {part.clock.frames} frames. "
                "Give them time columns that say where each belongs."
            )


def _joined_columns(tracks: list[list[Recording]]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Columns whose names collide are named after their files: acc_x and gyro_x."""
    labels = _shared_and_own([track[0].name for track in tracks])[1]
    if len(set(labels) - {""}) < len(labels):
        labels = [track[0].name for track in tracks]
    columns: list[str] = []
    units: list[str] = []
    for label, (part, *_) in zip(labels, tracks, strict=True):
        others = (track[0] for track in tracks if track[0] is not part)
        collides = any(_column_set(part) & _column_set(other) for other in others)
        columns += [f"{label}_{name}" if collides else name for name in part.columns]
        for unit in part.units:
            is_one_sensor = unit != UNKNOWN or len(part.units) <= _AXES_OF_A_SENSOR
            units.append(f"{label} {unit}".strip() if collides and is_one_sensor else unit)
    return tuple(columns), tuple(units)


def _shared_and_own(names: list[str]) -> tuple[str, list[str]]:
    """The words that all names share at their ends, and the rest of each name."""
    split = [re.split(r"([-_.:/ ]+)", name) for name in names]

    def shared(lists: list[list[str]]) -> int:
        return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))

    head = shared(split)
    tail = shared([words[head:][::-1] for words in split])
    own = ["".join(words[head : len(words) - tail]).strip("-_.:/ ") for words in split]
    common = split[0][:head] + split[0][len(split[0]) - tail + (head > 0 and tail > 0) :]
    return "".join(common).strip("-_.:/ "), own
