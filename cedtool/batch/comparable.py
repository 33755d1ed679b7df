"""Whether a recording can join a study, told without reading its frames."""

from collections.abc import Hashable

from cedtool.core.columns import aligned
from cedtool.core.durations import describe_frames
from cedtool.core.errors import InputError
from cedtool.core.lengths import common_rate, min_length_of
from cedtool.core.recording import Recording


def sort_of(one: Recording) -> Hashable:
    """Equal for recordings that go together. Words cannot be resampled."""
    fps = one.clock.fps or 0
    return frozenset(one.columns), round(fps) if one.is_words else fps > 0


def check_comparable(
    usual: Recording, one: Recording, measured: int, min_length: str | None
) -> None:
    """Raises unless `one` goes with `usual`, and its `measured` frames are enough."""
    fps, has_words = one.clock.fps, usual.is_words or one.is_words
    if has_words or not (fps and usual.clock.fps):
        common_rate([usual, one])
    if not has_words:
        aligned([usual, one])
    if measured < (least := min_length_of([one], min_length)):
        raise InputError(
            f"{one.where}: its {describe_frames(measured, fps)} with data are too short for the "
            f"minimum length, {describe_frames(least, fps)}. Lower min_length, or leave it out."
        )
