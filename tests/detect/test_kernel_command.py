"""`train` and `discover ed` with the default detector."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import UsageError
from cedtool.detect.examples import examples_of
from cedtool.io.labels import Labels


@pytest.fixture(scope="module")
def model(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("kernel") / "model.json"
    takes = [samples / f"{name}.csv" for name in ("take1", "take2", "leader", "follower")]
    api.train(takes, labels=samples / "labels.csv", output=path)
    return path


def test_a_new_recording_gets_its_labels_with_no_overlap(model, samples):
    found = api.discover_ed(samples / "take3.csv", model=model)
    assert api.info(model)["method"] == "kernel"
    assert api.evaluate_events(found, samples / "labels.csv")["f1"] > 0.8
    ordered = found.sort_values("start_frame")
    assert (ordered["end_frame"].to_numpy()[:-1] <= ordered["start_frame"].to_numpy()[1:]).all()
    assert found["score"].between(0, 1).all() and found["score"].is_monotonic_decreasing


def test_limits_move_the_list(model, samples):
    def found(**options):
        return api.discover_ed(samples / "take3.csv", model=model, label="walk", **options)

    assert (len(found()), len(found(top=1)), len(found(min_score=1))) == (2, 1, 0)
    short = found(max_length="50f")
    assert len(short) and (short["end_frame"] - short["start_frame"]).max() <= 50


def test_a_review_gives_accepted_examples_and_rejections(samples):
    rows = [
        ("a", 0, "accepted"),
        ("a", 20, "unreviewed"),
        ("a", 40, "rejected"),
        ("b", 60, "unreviewed"),
    ]
    review = pd.DataFrame(rows, columns=["label", "start_frame", "review"]).assign(recording="r")
    review["end_frame"] = review["start_frame"] + 10
    examples = examples_of(Labels(review), api.extract({"r": np.eye(100, 2)}), None)
    assert examples.shown["start_frame"].tolist() == [0, 60]
    assert examples.rejected["start_frame"].tolist() == [40] and examples.is_review


def test_word_options_mean_the_svm(samples):
    given = {"labels": samples / "labels.csv", "label": "wave", "words": 8}
    assert api.train(samples / "take1.csv", **given).training["parameters"]["method"] == "svm"
    with pytest.raises(UsageError, match="`words` has no effect"):
        api.train(samples / "take1.csv", method="kernel", **given)
