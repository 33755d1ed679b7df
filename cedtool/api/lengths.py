"""The common rate of some recordings, and the limits on the length of their segments."""

from collections.abc import Sequence

from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording, Words

_SAME_RATE = 0.002  # 29.97 and 30 Hz pass as one rate

_USUAL_SECONDS = 2.0
_USUAL_FRAMES = 50  # with no known rate
_FEWEST_FRAMES = 12  # a histogram of fewer says little
_EVENTS_PER_RECORDING = 8

# The default maximum, in minimum lengths. The work on all segments grows with it; that on whole
# events hardly does.
SEGMENT_RANGE, EVENT_RANGE = 6, 12


def same_rate(one: float | None, other: float | None) -> bool:
    return one == other or bool(one and other and abs(one / other - 1) <= _SAME_RATE)


def describe_rate(fps: float | None) -> str:
    return f"{fps:.6g} frames a second" if fps else "no known rate"


def common_rate(recordings: Sequence[Recording | Words]) -> float | None:
    first = recordings[0]
    for other in recordings[1:]:
        if not same_rate(first.clock.fps, other.clock.fps):
            rates = [rate for rate in (first.clock.fps, other.clock.fps) if rate]
            cure = f"--resample {min(rates):.6g}" if len(rates) == 2 else "--fps"
            raise InputError(
                f"The rates differ: {first.where} has {describe_rate(first.clock.fps)}, and "
                f"{other.where} has {describe_rate(other.clock.fps)}. "
                f"Give {cure} when reading the recordings."
            )
    return min(one.clock.fps or 0 for one in recordings) or None


def min_length_of(recordings: Sequence[Recording | Words], given: Duration | None) -> int:
    """In frames. By default a few seconds, and less where the recordings are short."""
    fps = common_rate(recordings)
    if given:
        return at_least_one_frame(given, fps)
    usual = max(round(_USUAL_SECONDS * fps), _FEWEST_FRAMES) if fps else _USUAL_FRAMES
    shortest = min(one.clock.frames for one in recordings)
    return min(usual, max(shortest // _EVENTS_PER_RECORDING, _FEWEST_FRAMES // 3))


def at_least_one_frame(duration: Duration, fps: float | None) -> int:
    frames = duration.frames(fps)
    if frames < 1:
        raise UsageError(f"{duration.option}: that is less than one frame. Give at least 1f.")
    return frames
