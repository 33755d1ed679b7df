"""Changing the rate or the start of a recording without aliasing."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cedtool.core.arrays import Bools, Floats
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lengths import describe_rate, same_rate
from cedtool.core.reading_memory import reserve
from cedtool.core.recording import Recording
from cedtool.features.gaps import interpolated
from cedtool.features.gridding import is_too_large

RESAMPLING = "Resampling"  # how the note begins, which a batch passes on

# A Kaiser-windowed sinc, in frames of the slower clock. It keeps 60% of the band below that
# clock's Nyquist frequency, and takes what lies above it down by 50 dB or more.
_REACH = 8
_CUTOFF = 0.78
_KAISER_BETA = 5.0
_WEIGHTS_PER_BLOCK = 1 << 20
_ON_FRAME = 1e-3

_log = logging.getLogger(__name__)


def resample(
    recording: Recording, fps: float, *, start_s: float | None = None, frames: int | None = None
) -> Recording:
    """`recording` at `fps`; by default from its own start to its own end.

    Frames outside the recording, and those that cover a missing frame, are missing.
    """
    clock = recording.clock
    if clock.fps is None:
        raise UsageError(
            f"{recording.where}: it states no frame rate to resample from. Give --fps."
        )
    begin_s, end_s = clock.seconds([0, clock.frames])
    start_s = float(begin_s) if start_s is None else start_s
    if frames is None:
        frames = max(1, int(min((end_s - start_s) * fps + 0.5, 2.0**62)))
    if is_too_large(frames, recording.values):
        raise InputError(
            f"{recording.where}: at {fps:g} Hz it would have {frames:,} frames. "
            "Give --resample a lower rate."
        )
    reserve(8 * len(recording.columns) * (2 * frames + 1.25 * clock.frames), recording.where)
    target = Clock(frames, fps, start_s, source=source_of(clock), offsets=clock.offsets)
    values = resample_values(np.asarray(recording.values), clock, target)
    return replace(recording, values=values, clock=target)


def rate_changes(recordings: Sequence[Recording], fitted: float | None = None) -> dict[int, float]:
    """The rate of a study, by the position of each recording that has another. Says so.

    It is the one that a model or codebook was `fitted` at, or else the lowest. Words, and a
    recording whose rate is unknown, cannot be resampled.
    """
    rates = [0 if one.is_words else one.clock.fps or 0 for one in recordings]
    fps = fitted or min(rates)
    others = [at for at, own in enumerate(rates) if fps and own and not same_rate(own, fps)]
    note_resampling([recordings[at] for at in others], fps, "Lengths and results")
    return dict.fromkeys(others, fps)


def at_one_rate(recordings: list[Recording], fitted: float | None = None) -> list[Recording]:
    """In place, so that one copy exists at a time."""
    for at, fps in rate_changes(recordings, fitted).items():
        recordings[at] = resample(recordings[at], fps)
    return recordings


def note_resampling(changed: Sequence[Recording], fps: float, counted: str) -> None:
    if changed:
        slowest = min(changed, key=lambda one: one.clock.fps or 0)
        names = changed[0].where + f" and {len(changed) - 1} more" * (len(changed) > 1)
        _log.info(f"{RESAMPLING} {names} to {describe_rate(fps)}. {counted} count those frames.")
        if (own := slowest.clock.fps or fps) < fps and not same_rate(own, fps):
            _log.warning(
                f"{slowest.where} has only {describe_rate(own)}, so it lacks quick changes that "
                f"the model or codebook may rely on. Consider fitting with --resample {own:.6g}."
            )


def at_times(signal: Floats, fps: float, times_s: Floats) -> Floats:
    """A slower signal of one file on the clock of its fastest, with a line between its samples."""
    places = times_s * fps
    values = np.interp(places, np.arange(len(signal)), signal)
    return np.where((places > -1) & (places < len(signal) + 1), values, np.nan)


def source_of(clock: Clock) -> Clock:
    """What a resampled clock remembers of this one, so that labels in frames can be placed."""
    if clock.source:
        return clock.source
    even = Clock(clock.frames, clock.fps, float(clock.seconds(0)))
    if clock.times_s is not None and (even.frames_at(clock.times_s) != range(clock.frames)).any():
        return Clock(clock.frames)
    return even


def resample_values(values: Floats, clock: Clock, target: Clock) -> Floats:
    """Frames x columns on `clock`, read at the frames of `target`. Both need a rate."""
    assert clock.fps and target.fps
    ratio = clock.fps / target.fps
    positions = _positions(clock, target)
    result = np.full((target.frames, values.shape[1]), np.nan)
    first, stop = np.searchsorted(positions, [-0.5, clock.frames - _ON_FRAME])
    positions = positions[first:stop]
    nearest = np.rint(positions).astype(np.int64)
    if ratio < 1 + _ON_FRAME and np.all(np.abs(positions - nearest) < _ON_FRAME):
        result[first:stop] = values[np.minimum(nearest, clock.frames - 1)]
    elif len(positions):
        missing = np.isnan(values)
        # Gaps are closed by straight lines, so that the filter sees no step beside them.
        filtered = _filtered(interpolated(values) if missing.any() else values, positions, ratio)
        if missing.any():
            filtered[_covers_missing(missing, positions, ratio)] = np.nan
        result[first:stop] = filtered
    return result


def _positions(clock: Clock, target: Clock) -> Floats:
    """Where each frame of `target` begins, in frames of `clock`."""
    assert clock.fps and target.fps
    if clock.times_s is None and target.times_s is None:
        steps = np.arange(target.frames) * (clock.fps / target.fps)
        return (target.start_s - clock.start_s) * clock.fps + steps
    wanted = target.seconds(np.arange(target.frames))
    edges = np.arange(-1, clock.frames + 1)
    return np.asarray(np.interp(wanted, clock.seconds(edges), edges))


def _filtered(values: Floats, positions: Floats, ratio: float) -> Floats:
    from scipy.sparse import csr_array

    stretch, cutoff = (ratio, _CUTOFF) if ratio > 1 + _ON_FRAME else (1.0, 1.0)
    reach = min(int(np.ceil(_REACH * stretch)), len(values) + _REACH)
    offsets = np.arange(1 - reach, reach + 1)
    shape_at = np.linspace(0, _REACH, 4096 * _REACH + 1)
    shape = np.sinc(cutoff * shape_at) * np.i0(_KAISER_BETA * np.sqrt(1 - (shape_at / _REACH) ** 2))
    shape[-1] = 0
    result = np.empty((len(positions), values.shape[1]))
    block = max(1, _WEIGHTS_PER_BLOCK // len(offsets))
    for start in range(0, len(positions), block):
        centres = positions[start : start + block, None]
        taps = np.floor(centres).astype(np.int64) + offsets
        distances = np.abs(taps - centres) * (4096 / stretch) + 0.5
        weights = shape.take(distances.astype(np.int64), mode="clip")
        weights /= weights.sum(axis=1, keepdims=True)
        rows = np.arange(len(centres) + 1) * len(offsets)
        taps = np.clip(taps, 0, len(values) - 1)
        matrix = csr_array((weights.ravel(), taps.ravel(), rows), (len(centres), len(values)))
        result[start : start + block] = matrix @ values
    # The filter rings beside a step; a count or a power must not turn negative for that.
    return np.clip(result, values.min(axis=0), values.max(axis=0), out=result)


def _covers_missing(missing: Bools, positions: Floats, ratio: float) -> Bools:
    """Whether the stretch that each new frame stands for holds a missing frame."""
    half = max(ratio, 1.0) / 2
    first = np.clip(np.ceil(positions - half), 0, len(missing) - 1).astype(np.int64)
    stop = np.clip(np.ceil(positions + half), first + 1, len(missing)).astype(np.int64)
    before = np.zeros((len(missing) + 1, missing.shape[1]), dtype=np.int32)
    np.cumsum(missing, axis=0, out=before[1:])
    return np.asarray(before[stop] > before[first])
