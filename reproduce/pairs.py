"""What the experiments on pairs of recordings share."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.preprocessing import minmax_scale

from cedtool import api
from cedtool.core.arrays import Ints
from cedtool.core.recording import Recording
from cedtool.signal.clustering import fit_centres

WINDOW_STEPS = (5, 10)
AUTHORS_CENTRES = 20

_COLUMNS = ["match", "recording", "start_frame", "end_frame"]


def published_words(pair: Sequence[Recording], seed: int = 0) -> list[Recording]:
    """The words as the paper's text gives them: single frames, its kernel, and transitions."""
    return api.quantize(
        pair, words=16, transitions=True, kernel="published", context="0", scale="none", seed=seed
    ).words


def authors_words(pair: Sequence[Recording], seed: int = 0, scaled: bool = True) -> list[Recording]:
    """The words as the authors' code makes them, from columns that are `scaled` to run from 0 to 1.

    A frame weighs each centre by exp(-distance), over the median distance. Its bins are those
    weights stretched to run from 0 to 1, and the products of the weights with the next frame's.
    """
    frames = np.vstack([one.values for one in pair])
    frames = minmax_scale(frames) if scaled else frames
    distances = cdist(frames, fit_centres(frames, AUTHORS_CENTRES, np.random.default_rng(seed)))
    weights, words = np.exp(-distances) / np.median(distances), []
    for one, own in zip(pair, np.split(weights, [len(pair[0].values)]), strict=True):
        transitions = own[:, :, None] * np.vstack([own[1:], own[-1:]])[:, None]
        bins = np.hstack([minmax_scale(own, axis=1), transitions.reshape(len(own), -1)])
        words.append(one.as_words(bins.clip(0), "authors"))
    return words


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
