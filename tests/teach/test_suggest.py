import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError
from cedtool.teach.standing import standing_of
from cedtool.teach.study import Answers, TaughtStudy

SPAN = ["recording", "start_frame", "end_frame"]


def planted(seed, bouts=60, names=("other", "groom", "other", "rear")):
    """Values, and the label of each frame."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.resize(names, bouts), rng.integers(40, 80, bouts))
    time, values = np.arange(len(truth)), rng.normal(0, 0.5, (len(truth), 3))
    values[:, 0] += 2 * np.sin(time) * (truth == "groom")
    values[:, 1] += 2 * (truth == "rear")
    values[:, 2] += 2 * np.sin(time / 4) * (truth == "walk")
    return values, truth


def answered(clips, truth):
    labels = [pd.Series(truth[name][a:b]).mode()[0] for name, a, b in clips[SPAN].to_numpy()]
    return clips[SPAN].assign(label=labels, review="accepted")


@pytest.mark.parametrize("names", [("other", "groom", "other", "rear"), ("walk", "groom", "rear")])
def test_twenty_answers_in_two_reviews_code_a_study(names):
    study, truth = {}, {}
    for seed, name in enumerate("ab"):
        study[name], truth[name] = planted(seed, names=names)
    first = api.suggest(study, fps=25)
    assert (first["label"] == "").all() and first["score"].isna().all()
    reviews = [answered(first, truth)]
    second = api.suggest(study, fps=25, labels=reviews)
    assert set(second["label"]) <= set(names) and second["score"].between(0, 1).all()
    reviews.append(answered(second, truth))
    asked = pd.concat(reviews).sort_values(SPAN)
    assert len(asked) == 20 and set(asked["recording"]) == {"a", "b"}
    assert (
        asked["start_frame"] >= asked.groupby("recording")["end_frame"].shift(fill_value=0)
    ).all()

    model = api.train(study, fps=25, labels=reviews)
    assert set(model.labels) == set(names) - {"other"}
    values, true = planted(9, names=names)
    coded = np.full(len(true), "other")
    for row in api.discover_ed(values, fps=25, model=model).itertuples():
        coded[row.start_frame : row.end_frame] = row.label
    assert (coded == true).mean() > 0.9


def test_clips_keep_to_their_limits_and_to_open_time():
    values = planted(0, 20)[0]
    values[300:500] = np.nan
    spans = pd.DataFrame([["a", 0, 100], ["a", 600, 700]], columns=SPAN)
    rejected = spans[1:].assign(label="groom", review="rejected")
    limits = {"min_length": "30f", "max_length": "45f", "top": 500}
    clips = api.suggest({"a": values}, exclude=spans[:1], labels=rejected, **limits)
    assert len(clips) > 12
    assert (clips["end_frame"] - clips["start_frame"]).between(30, 45).all()
    for start, end in ((0, 100), (300, 500), (600, 700)):
        assert ((clips["end_frame"] <= start) | (clips["start_frame"] >= end)).all()
    with pytest.raises(InputError, match="min_length"):
        api.suggest(values, min_length="5000f")


def test_answers_of_only_other_suggest_more_but_train_nothing():
    study = {"a": planted(0, 20)[0]}
    review = api.suggest(study, top=2).assign(label="Other", review="accepted")
    assert set(api.suggest(study, labels=review)["label"]) == {"other"}
    with pytest.raises(InputError, match="no example"):
        api.train(study, labels=review)


def test_the_estimate_counts_only_random_clips_and_is_not_fooled_by_its_own_answers():
    values, truth = planted(0, 200)
    study = TaughtStudy([values], 50, 17, 100, 0)
    spans = study.spans[study.shuffled[[*range(40), *range(100, 130)]]]
    true = np.unique(truth, return_inverse=True)[1][spans[:, 1:].sum(axis=1) // 2]

    def accuracy(classes):
        given = Answers(spans, classes)
        return standing_of(study, given, study.guesses(given), 3)["accuracy"]

    right, guessed = accuracy(true), accuracy(np.random.default_rng(0).integers(3, size=70))
    assert right["clips"] == 40 and right["low"] > 0.75
    assert guessed["low"] < 1 / 3 < guessed["high"]
