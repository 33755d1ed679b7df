"""A review that a report saved, read as labels and as a result."""

import pandas as pd
import pytest

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.io.labels import Labels
from tests.label_files import label_table

CLOCKS = {"a": Clock(1000, 10.0), "b": Clock(1000, 10.0)}
ROWS = [
    ("a", "walk", 0, 50, "accepted"),
    ("a", "walk", 100, 150, "Rejected"),
    ("a", "", 200, 250, "unreviewed"),
    ("b", "walk", 0, 80, "unreviewed"),
    ("b", "", 300, 350, "rejected"),
]


def review(rows):
    table = pd.DataFrame(rows, columns=["recording", "label", "start_frame", "end_frame", "review"])
    seconds = {f"{edge}_s": table[f"{edge}_frame"] / 10 for edge in ("start", "end")}
    return table.assign(**seconds, observed_frames=1000)


@pytest.fixture
def saved(tmp_path):
    review(ROWS).to_csv(tmp_path / "review.csv", index=False)
    return tmp_path / "review.csv"


def test_as_labels_rejected_and_untouched_rows_are_no_examples(saved):
    labels = Labels(saved)
    assert labels.is_review
    assert labels.on(CLOCKS).to_numpy().tolist() == [["a", "walk", 0, 50], ["b", "walk", 0, 80]]
    rejected = (
        labels.reviewed_on(CLOCKS).query("review == 'rejected'").iloc[:, :4].to_numpy().tolist()
    )
    assert rejected == [["a", "walk", 100, 150], ["b", "", 300, 350]]
    verdicts = labels.reviewed_on(CLOCKS)["review"].tolist()
    assert verdicts == ["accepted", "rejected", "unreviewed", "rejected"]


def test_a_column_of_remarks_makes_no_review():
    labels = Labels(label_table(("a", 0, 50, "walk")).assign(review="ask again"))
    assert not labels.is_review
    assert labels.reviewed_on(CLOCKS)["review"].tolist() == [""]


def test_as_a_result_only_what_stands_is_scored(saved):
    truth = label_table(("a", 0, 50, "walk"), ("b", 0, 80, "walk"), ("a", 100, 150, "rest"))
    assert api.evaluate_events(saved, truth=truth)["f1"] == 1
    unnamed = api.load_matches(review(ROWS).assign(label=""))
    assert unnamed["start_frame"].tolist() == [0, 200, 0]


def test_reviewed_matches_are_compared_as_named_events():
    """Both named matches of a pair hold the event at frame 0 of its first recording."""
    rows = [
        row
        for one, other in ("ab", "cd")
        for row in [
            (one, "walk", 0, 100, "accepted"),
            (other, "walk", 0, 100, "accepted"),
            (one, "walk", 5, 100, "accepted"),
            (other, "walk", 200, 300, "accepted"),
            (one, "", 400, 500, "unreviewed"),
            (other, "", 400, 500, "unreviewed"),
            (one, "", 600, 700, "accepted"),
            (other, "", 600, 700, "accepted"),
        ]
    ]
    table = review(rows).assign(match=[row // 2 + 1 for row in range(len(rows))])
    design = pd.DataFrame({"recording": list("abcd"), "group": list("xyxy")})
    tests = api.compare(table, design=design, by="group").set_index("measure")
    assert set(tests["label"]) == {"walk"}
    assert tests.loc["rate", ["mean_x", "mean_y"]].tolist() == pytest.approx([0.6, 1.2])
    with pytest.raises(InputError, match="name the matches"):
        api.compare(table.assign(label=""), design=design, by="group")
