"""What the experiments on pairs of recordings share."""

from collections.abc import Iterable, Sequence

import pandas as pd

from cedtool import api
from cedtool.core.arrays import Ints
from cedtool.core.recording import Recording

MIN_LENGTH = 120  # frames, as in the paper
WINDOW_STEPS = (5, 10)
CENTRES = 16

_COLUMNS = ["match", "recording", "start_frame", "end_frame"]


def published_words(pair: Sequence[Recording]) -> list[Recording]:
    """The paper's words: single frames, its kernel, and transitions."""
    return api.quantize(
        pair, words=CENTRES, transitions=True, kernel="published", context="0", scale="none"
    ).words


def boxes_of(matches: pd.DataFrame) -> Ints:
    """A pair's match table as rows of (start, end, start, end)."""
    return matches[["start_frame", "end_frame"]].to_numpy().reshape(-1, 4)


def table_of(found: Iterable[tuple[Sequence[str], Ints]]) -> pd.DataFrame:
    """One match table of the boxes of some pairs of recordings, each given with its two names."""
    boxes = [(names, box) for names, own in found for box in own.reshape(-1, 2, 2).tolist()]
    rows = [
        (number, name, start, end)
        for number, (names, box) in enumerate(boxes, 1)
        for name, (start, end) in zip(names, box, strict=True)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)
