"""Whether many recordings get the exact search, or a ranking by how many hold each event."""

import logging
import math
from collections.abc import Sequence

import pandas as pd

from cedtool.api.discover.run import Lengths
from cedtool.core.errors import UsageError

_log = logging.getLogger(__name__)

_ALWAYS_EXACT = 4
_EASY_DIGITS = 21  # of the number of candidates; about what the exact search does in seconds
_EASY_EVENT_DIGITS = 9  # likewise, where the candidates are whole events
_RECORDINGS_PER_HOLDER = 4


def check_request(min_recordings: int | None, exact: bool, all_pairs: bool) -> None:
    if min_recordings is None:
        return
    if min_recordings < 2 or min_recordings != int(min_recordings):
        raise UsageError(f"--min-recordings: {min_recordings} makes no match. Give 2 or more.")
    if exact or all_pairs:
        other = "--exact" if exact else "--all-pairs"
        raise UsageError(f"--min-recordings does not go with {other}. Leave one of them out.")


def fewest_holders(
    min_recordings: int | None,
    exact: bool,
    frames: Sequence[int],
    lengths: Lengths,
    max_lag: int | None = None,
    is_cut: bool = False,
) -> int | None:
    """How many recordings must hold an event, or None for the exact search. Says which it is.

    `is_cut` says that only whole events are candidates.
    """
    count = len(frames)
    if min_recordings is not None:
        if min_recordings > count:
            raise UsageError(
                f"--min-recordings: {min_recordings} is more than the {count} given. "
                "Give more recordings, or a lower number."
            )
        return min_recordings
    is_easy = _digits(frames, lengths, max_lag) <= _EASY_DIGITS
    if is_cut:
        is_easy = sum(math.log10(own / lengths.least + 1) for own in frames) <= _EASY_EVENT_DIGITS
    if count < _ALWAYS_EXACT or is_easy:
        return None
    if exact or count == _ALWAYS_EXACT:
        _log.warning(
            "The exact search of %d recordings of this length can take very long. --time-limit "
            "bounds it and --step shortens it; --min-recordings and --all-pairs are quick.",
            count,
        )
        return None
    fewest = max(math.ceil(count / _RECORDINGS_PER_HOLDER), 2)
    _log.warning(
        "%d recordings of this length are too many for the exact search. Events are ranked by how "
        "many hold them, as with --min-recordings %d, and are not proven best. --exact insists.",
        count,
        fewest,
    )
    return fewest


def with_holders(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(recordings=table.groupby("match")["match"].transform("size"))


def _digits(frames: Sequence[int], lengths: Lengths, max_lag: int | None) -> float:
    digits = 0.0
    for index, own in enumerate(frames):
        starts = max(own - lengths.least, 0)
        ends = min(starts, (lengths.most or own) - lengths.least)
        if index and max_lag is not None:
            starts = min(starts, 2 * max_lag)
        digits += math.log10((starts // lengths.step + 1) * (ends // lengths.step + 1))
    return digits
