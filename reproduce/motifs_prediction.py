"""The paper's test: fit on 80% of the steps, and in the rest predict each from the 29 before."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cedtool import api
from cedtool.core.arrays import Floats, Ints
from cedtool.motifs.model import MotifModel
from cedtool.motifs.predict import bhattacharyya
from reproduce.baselines.hmm import topic_hmm, word_hmm

HISTORY = 29
_TRAINING_SHARE = 0.8


def prediction_scores(
    counts: Ints, length: int, seed: int, states: Sequence[int], truth: MotifModel | None = None
) -> dict[str, float]:
    """Mean Bhattacharyya coefficients on steps x words `counts`.

    Each HMM gets the best of its scores over `states`, which favours it.
    """
    train, test = np.split(counts.astype(np.float64), [int(_TRAINING_SHARE * len(counts))])

    def score(predicted: Floats) -> float:
        return float(np.nanmean(bhattacharyya(test[HISTORY:], predicted)))

    models = {"motifs": api.motifs_fit(_long_table(train), length=length, seed=seed).model}
    scores = {
        name: api.motifs_predict(_long_table(test), model=model, history=HISTORY).score
        for name, model in (models | ({"true model": truth} if truth else {})).items()
    }
    for name, predict in (("HMM", word_hmm), ("Topic-HMM", topic_hmm)):
        scores[name] = max(score(predict(train, test, HISTORY, count, seed)) for count in states)
    mean = train.mean(axis=0, keepdims=True)
    previous = test[HISTORY - 1 : -1] + 1e-9 * mean  # after an empty step, the mean
    return scores | {"previous step": score(previous), "mean step": score(mean)}


def _long_table(counts: Floats) -> pd.DataFrame:
    """With the zeros, so that all words and steps are known."""
    step, word = np.indices(counts.shape).reshape(2, -1)
    return pd.DataFrame({"step": step, "word": word, "count": counts.ravel()})
