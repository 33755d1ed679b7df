"""Whether a recording can join a study, told before any words are made."""

import numpy as np

from cedtool.core.columns import aligned
from cedtool.core.durations import describe_frames
from cedtool.core.errors import InputError
from cedtool.core.lengths import common_rate, min_length_of
from cedtool.core.recording import Recording


def check_comparable(usual: Recording, one: Recording, min_length: str | None) -> None:
    """Raises unless `one` has the columns and the rate of `usual`, and data enough."""
    fps = common_rate([usual, one])
    if not (usual.is_words or one.is_words):
        aligned([usual, one])
    least, frames = min_length_of([one], min_length), int((~np.isnan(one.values)).any(axis=1).sum())
    if frames < least:
        raise InputError(
            f"{one.where}: its {describe_frames(frames, fps)} with data are too short for the "
            f"minimum length, {describe_frames(least, fps)}. Lower min_length, or leave it out."
        )
