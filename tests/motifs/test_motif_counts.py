"""Background noise must add no occurrences, and hide none."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.motifs.corpus import Corpus
from cedtool.motifs.occurrences import Occurrences
from cedtool.motifs.significance import are_real

TRUE, WORDS, LAGS, STEPS = [40, 20, 10], 25, 5, 2000


def noisy_table(seed, sizes):
    """Three motifs of ten cells, in 0.2 stray observations a cell. `sizes` is per occurrence."""
    random = np.random.default_rng(seed)
    words = np.random.default_rng(0).random((len(TRUE), LAGS, WORDS)).argsort(axis=2)
    shapes = np.repeat((words < 2) / (2 * LAGS), TRUE, axis=0)
    counts = random.poisson(0.2, (STEPS, WORDS))
    starts = 12 * random.choice(STEPS // 12, sum(TRUE), replace=False)
    for shape, start, size in zip(shapes, starts, np.resize(sizes, len(starts)), strict=True):
        counts[start : start + LAGS] += random.multinomial(size, shape.ravel()).reshape(shape.shape)
    step, word = counts.nonzero()
    return pd.DataFrame({"step": step, "word": word, "count": counts[step, word]})


def counted(result):
    return result.occurrences["motif"].value_counts().tolist()


@pytest.mark.parametrize("sizes", [[20], [16, 30, 55]], ids=["equal", "varied"])
@pytest.mark.parametrize("seed", [1, 2])
def test_occurrences_in_noise_are_counted_right(seed, sizes):
    fitted = api.motifs_fit(noisy_table(seed, sizes), length=LAGS)
    assert counted(fitted) == pytest.approx(TRUE, abs=1)
    assert fitted.summary["occurrences"].tolist() == counted(fitted)
    applied = api.motifs_apply(noisy_table(seed + 10, sizes), model=fitted)
    assert counted(applied) == pytest.approx(TRUE, abs=1)
    assert len(api.motifs_apply(noisy_table(seed + 20, [0]), model=fitted).occurrences) <= 1


@pytest.mark.parametrize("missing", [[], [901, 902, 903]], ids=["recorded", "missing"])
def test_a_quarter_of_an_occurrence_is_real_only_if_the_rest_is_missing(missing):
    """Nine whole occurrences of one word over four steps, and the first step of a tenth."""
    starts = 100 * np.arange(10)
    step = (starts[:, None] + np.arange(4)).ravel()[:-3]
    gaps = np.array([(0, one) for one in missing], np.int64).reshape(-1, 2)
    corpus = Corpus(np.array([1000]), 1, 0 * step, step, 0 * step, np.full(len(step), 8), gaps)
    found = Occurrences(0 * starts, 0 * starts, starts, 0 * starts, np.array([*[28.0] * 9, 7.0]))
    tables, background = np.full((1, 1, 4), 0.25), np.ones(len(step))
    real = are_real(found, tables, np.ones(1), np.array([28.0]), corpus.cells(1), background, 1000)
    assert real.tolist() == [True] * 9 + [bool(missing)]
