import json

import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.evaluate.files import read_evaluation
from tests.label_files import label_table, match_table

TRUTH = label_table(
    ("a", 0, 100, "walk"),
    ("a", 100, 200, "wave"),
    ("a", 300, 400, "walk"),
    ("b", 0, 100, "wave"),
    ("b", 200, 300, "walk"),
    ("c", 0, 100, "walk"),
    ("d", 0, 100, "sit"),
)
WALKS, WAVES = [("a", 0, 100), ("b", 200, 300)], [("b", 0, 100), ("a", 100, 200)]
WRONG = [("a", 0, 100), ("b", 0, 100)]


def some(scores, *keys):
    return pytest.approx([scores[key] for key in keys])


def searched(table, names, **facts):
    entries = [
        {"name": name, "frames": 400, "fps": 25.0, "start_s": 0.0, "origin": None} for name in names
    ]
    table.attrs["cedtool"] = {"recordings": entries, **facts}
    return table


def test_a_pair_claims_each_true_match_once():
    scores = api.evaluate_overlap(match_table(WALKS, WRONG, WALKS, WAVES), TRUTH)
    assert some(scores, "ap", "precision_at_1", "precision", "recall") == [0.5, 1, 0.5, 2 / 3]
    assert scores["curve"]["precision"] == pytest.approx([1, 1 / 2, 1 / 3, 1 / 2])
    assert [one["right"] for one in scores["per_match"]] == [True, False, False, True]
    assert api.evaluate_overlap(match_table(WALKS, WRONG), TRUTH, top=1)["ap"] == 1


def test_the_iou_must_be_exceeded():
    half = match_table([("a", 0, 50), ("b", 200, 300)])
    assert [api.evaluate_overlap(half, TRUTH, iou=iou)["right"] for iou in (0.5, 0.49)] == [0, 1]


def test_all_pairs_counts_pairs_with_no_match_but_not_those_with_no_truth():
    table = match_table(WALKS, [("c", 0, 100), ("b", 200, 300)], [("a", 0, 100), ("d", 0, 100)])
    scores = api.evaluate_overlap(table, TRUTH)
    assert some(scores, "searches", "ap", "precision_at_1") == [3, (1 / 3 + 0 + 1) / 3, 2 / 3]
    assert some(scores, "searches_without_truth", "precision") == [3, 2 / 3]


def test_triads_and_repeats():
    assert api.evaluate_overlap(match_table([*WALKS, ("c", 0, 90)]), TRUTH)["ap"] == 0.5
    assert api.evaluate_overlap(match_table([("a", 300, 400), ("a", 0, 90)]), TRUTH)["ap"] == 1


def test_detections_are_scored_against_their_own_label():
    table = match_table([("a", 100, 200, "Walk")], [("b", 200, 300, "Walk")])
    assert some(api.evaluate_overlap(table, TRUTH), "ap", "true") == [1 / 6, 3]
    assert some(api.evaluate_events(table, TRUTH), "f1", "event_recall") == [0.4, 1 / 3]
    assert api.evaluate_events(table, TRUTH, all_recordings=True)["event_recall"] == 1 / 4
    assert api.evaluate_events(searched(table, "abc"), TRUTH)["event_recall"] == 1 / 4


def test_a_label_that_is_never_true_scores_nothing():
    assert api.evaluate_events(match_table([("a", 0, 100, "jump")]), TRUTH)["f1"] == 0


def test_groups_are_scored_as_the_label_they_cover_most():
    table = match_table(
        *[[(*row, "group 1")] for row in WALKS], *[[(*r, "group 2")] for r in WAVES]
    )
    scores = api.evaluate_events(table, TRUTH)
    assert scores["scored_as"] == {"group 1": "walk", "group 2": "wave"}
    assert scores["f1"] == pytest.approx((0.8 + 1) / 2)
    assert some(api.evaluate_consistency(table, TRUTH), "consistency", "found") == [1, 2]


def test_a_query_is_scored_against_its_label():
    table = match_table([("b", 0, 100)], [("b", 200, 300)])
    assert api.evaluate_overlap(table, TRUTH, label=["walk"])["ap"] == 0.5
    query = {"recording": "a", "start_frame": 0, "end_frame": 100}
    assert api.evaluate_overlap(searched(table, "ab", query=query), TRUTH)["ap"] == 0.5


def test_consistency_and_chance():
    mixed = [("a", 50, 150), ("b", 0, 200)]
    scores = api.evaluate_consistency(searched(match_table(WALKS, mixed), "ab"), TRUTH)
    assert some(scores, "consistency", "consistency_at_1", "chance") == [0.625, 1, 3 / 16]
    assert not scores["co_occurring"]
    both = pd.concat([TRUTH, label_table(("a", 0, 100, "talk"))])
    scores = api.evaluate_consistency(match_table(WALKS), both)
    assert some(scores, "co_occurring", "consistency") == [True, 2 / 3]


@pytest.mark.parametrize(
    ("metric", "key"), [("overlap", "ap"), ("events", "f1"), ("consistency", "consistency")]
)
def test_no_match_scores_zero(metric, key, caplog):
    evaluate = getattr(api, f"evaluate_{metric}")
    for table in (match_table(), searched(match_table(), "ab")):
        assert evaluate(table, TRUTH)[key] == 0
    assert "holds no match" in caplog.text


def test_mistakes():
    table = match_table(WALKS)
    with pytest.raises(InputError, match="'walk', 'wave'"):
        api.evaluate_overlap(table, TRUTH, label=["run"])
    with pytest.raises(InputError, match="the recordings are 'a', 'b'"):
        api.evaluate_overlap(table, TRUTH[-1:])
    with pytest.raises(InputError, match="nothing to score against"):
        api.evaluate_overlap(table, TRUTH[:0])
    with pytest.raises(UsageError, match="`iou`"):
        api.evaluate_overlap(table, TRUTH, iou=50)


@pytest.mark.parametrize("name", ["scores.json", "scores.parquet"])
def test_a_written_evaluation_keeps_its_curves(tmp_path, name):
    scores = api.evaluate_events(match_table(WALKS), TRUTH, output=tmp_path / name)
    assert read_evaluation(tmp_path / name) == scores
    assert len(scores["curve"]["f1_event"]) == 100


def test_the_published_reference_values(shared):
    folder = shared / "au-scores"
    scores = api.evaluate_events(folder / "predicted.csv", folder / "truth.csv")
    found = [scores[key] for key in ("f1", "f1_event", "f1_event_auc")]
    assert found == pytest.approx([0.939854, 0.837782, 0.761199], abs=5e-7)


def test_the_command(cedtool, tmp_path):
    TRUTH.to_csv(tmp_path / "truth.csv", index=False)
    piped = match_table(WALKS, WRONG).to_csv(index=False)
    done = cedtool("evaluate", "overlap", "-", "--truth", "truth.csv", "--json", input=piped)
    assert some(json.loads(done.stdout), "ap", "precision_at_1") == [1 / 3, 1]
    done = cedtool(
        "evaluate", "events", "-", "--truth", ".", "-o", "truth.csv", input=piped, code=2
    )
    assert "also an input" in done.stderr


def test_a_recording_that_nobody_coded_is_not_scored():
    found = label_table(("c", 0, 100, "walk"), ("e", 0, 100, "walk"))
    assert api.evaluate_events(searched(found, "ce"), TRUTH)["precision"] == 1
    coded = pd.concat([TRUTH, label_table(("e", 0, 400, "other"))])
    assert api.evaluate_events(searched(found, "ce"), coded)["precision"] == 0.5
    with pytest.raises(InputError, match="every match needs labels for 'e'"):
        api.evaluate_overlap(match_table([("a", 0, 100), ("e", 0, 100)]), TRUTH)


def test_what_two_coders_saw_is_one_true_event(tmp_path):
    for coder, start in (("c_labels", 0), ("c_truth", 5)):
        (tmp_path / f"{coder}.csv").write_text(f"start_frame,end_frame,label\n{start},100,walk\n")
    found = searched(label_table(("c", 0, 100, "walk")), "c")
    assert api.evaluate_overlap(found, tmp_path)["recall"] == 1
