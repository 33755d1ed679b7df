"""Whether many recordings get the exact search, or a ranking by how many hold each event."""

import logging
import math
from collections.abc import Sequence

import pandas as pd

from cedtool.core.errors import UsageError
from cedtool.core.lengths import Lengths
from cedtool.discover.options import ManyOptions

_log = logging.getLogger(__name__)

_MOST_EXACT = 4  # recordings; few events are common to more, and the search grows exponentially
_EASY_DIGITS = 21  # of the number of candidates; about what the exact search does in seconds
_RECORDINGS_PER_HOLDER = 4


def fewest_holders(options: ManyOptions, count: int, is_exact_by_default: bool) -> int | None:
    """How many of `count` recordings must hold an event, or None for the exact search."""
    if options.min_recordings and options.min_recordings > count:
        raise UsageError(
            f"--min-recordings: {options.min_recordings} is more than the {count} given. "
            "Give more recordings, or a lower number."
        )
    if options.min_recordings or options.exact or is_exact_by_default or count <= _MOST_EXACT:
        return options.min_recordings
    fewest = max(math.ceil(count / _RECORDINGS_PER_HOLDER), 2)
    _log.warning(
        "With %d recordings, events are ranked by how many hold them, as with --min-recordings %d, "
        "and are not proven best. --exact searches for those that all of them hold.",
        count,
        fewest,
    )
    return fewest


def warn_if_slow(frames: Sequence[int], lengths: Lengths, max_lag: int | None = None) -> None:
    """Before an exact search over all segments of recordings with these `frames`."""
    if len(frames) >= _MOST_EXACT and _digits(frames, lengths, max_lag) > _EASY_DIGITS:
        _log.warning(
            "The exact search of %d recordings of this length can take very long. --time-limit "
            "bounds it and --step shortens it; --min-recordings and --all-pairs are quick.",
            len(frames),
        )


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
