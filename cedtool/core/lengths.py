"""The common rate of some recordings, and the limits on the length of their segments."""

from collections.abc import Sequence
from dataclasses import dataclass

from cedtool.core.durations import Duration, describe_frames
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import LengthOptions, parse_max_length
from cedtool.core.recording import Recording

_SAME_RATE = 0.002  # 29.97 and 30 Hz pass as one rate

_USUAL_SECONDS = 2.0
_USUAL_FRAMES = 50  # with no known rate
_FEWEST_FRAMES = 12  # a histogram of fewer says little
_EVENTS_PER_RECORDING = 8

# The default maximum, in minimum lengths. The work on all segments grows with it; that on whole
# events hardly does.
SEGMENT_RANGE, EVENT_RANGE = 6, 12


@dataclass(frozen=True)
class Lengths:
    """The limits on a segment, in frames."""

    least: int
    most: int | None
    step: int
    fps: float | None

    def __str__(self) -> str:
        least = describe_frames(self.least, self.fps)
        if self.most is None:
            return f"{least} or longer"
        return f"{least} to {describe_frames(self.most, self.fps)}"

    def as_options(self) -> dict[str, str]:
        return {
            "min_length": f"{self.least}f",
            "max_length": f"{self.most}f" if self.most else "none",
        }


def same_rate(one: float | None, other: float | None) -> bool:
    return one == other or bool(one and other and abs(one / other - 1) <= _SAME_RATE)


def describe_rate(fps: float | None) -> str:
    return f"{fps:.6g} frames a second" if fps else "no known rate"


def common_rate(recordings: Sequence[Recording]) -> float | None:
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


def min_length_of(recordings: Sequence[Recording], given: str | None) -> int:
    """In frames. By default a few seconds, and less where the recordings are short."""
    fps = common_rate(recordings)
    if given is not None:
        return at_least_one_frame(Duration.parse(given, "--min-length"), fps)
    usual = max(round(_USUAL_SECONDS * fps), _FEWEST_FRAMES) if fps else _USUAL_FRAMES
    shortest = min(one.clock.frames for one in recordings)
    return min(usual, max(shortest // _EVENTS_PER_RECORDING, _FEWEST_FRAMES // 3))


def lengths_of(
    recordings: Sequence[Recording],
    options: LengthOptions,
    usual: tuple[int, int] | None = None,
    reach: int = SEGMENT_RANGE,
    step: str | None = None,
) -> Lengths:
    """The limits for these recordings; the default most is `reach` times the least.

    `usual` replaces the default least and most.
    """
    fps = common_rate(recordings)
    least, most = given_lengths(options, fps)
    if least is None:
        least = usual[0] if usual else min_length_of(recordings, None)
        least = least if most is None or least <= most else max(most // 2, 1)
    grid = 1 if step is None else at_least_one_frame(Duration.parse(step, "--step"), fps)
    if options.max_length is None:
        most = max(usual[1] if usual and usual[1] >= least else reach * least, grid)
    if most is not None and most // grid * grid < least:
        raise UsageError(
            f"--step: no multiple of {grid}f is a length from {least}f to {most}f, which "
            "allows no match. Give a smaller step, or wider limits."
        )
    return Lengths(least, most, grid, fps)


def given_lengths(options: LengthOptions, fps: float | None) -> tuple[int | None, int | None]:
    """The least and the most frames, as far as the options give them."""
    shortest = (
        None if options.min_length is None else Duration.parse(options.min_length, "--min-length")
    )
    longest = None if options.max_length is None else parse_max_length(options.max_length)
    least, most = (at_least_one_frame(one, fps) if one else None for one in (shortest, longest))
    if least and most and least > most:
        raise UsageError(
            f"--min-length ({describe_frames(least, fps)}) is above --max-length "
            f"({describe_frames(most, fps)}), which allows no match. Change one of them."
        )
    return least, most


def at_least_one_frame(duration: Duration, fps: float | None) -> int:
    frames = duration.frames(fps)
    if frames < 1:
        raise UsageError(f"{duration.option}: that is less than one frame. Give at least 1f.")
    return frames
