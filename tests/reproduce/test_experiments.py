import sys
from itertools import combinations

import pandas as pd
import pytest

from cedtool import api
from reproduce import datasets, sd
from reproduce.__main__ import main
from reproduce.motifs import spike_counts
from reproduce.motifs_prediction import prediction_scores
from reproduce.pairs import authors_words, boxes_of, table_of


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["reproduce", *map(str, arguments)])
    main()


@pytest.mark.parametrize(
    ("name", "ours", "figure"),
    [
        ("ced", "cedtool", "precision_at_1"),
        ("sd", "cedtool", "consistency"),
        ("ed", "ed", "f1_event"),
    ],
)
def test_runs_on_the_samples(name, ours, figure, monkeypatch, tmp_path):
    run(monkeypatch, "--out", tmp_path, "--only", name)
    table = pd.read_csv(tmp_path / f"{name}.csv", index_col="method")
    assert table.loc[ours, figure] > 0.6
    assert any(column.startswith("paper") for column in table)
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_wrong_data_folder_is_named(monkeypatch, tmp_path):
    with pytest.raises(SystemExit, match=r"mocap86 has no \*\.csv"):
        run(monkeypatch, "--data", tmp_path, "--out", tmp_path)


def test_trimming_keeps_the_first_frames_of_each_action():
    data = datasets.samples("take1")
    whole = data.recordings["take1"]
    recording, labels = sd.trimmed(whole, data.labels)
    assert labels[["start_frame", "end_frame"]][1:3].to_numpy().tolist() == [[267, 467], [512, 667]]
    assert (recording.values[512:667] == whole.values[524:679]).all()


def test_the_published_objective_reaches_the_papers_precision(shared):
    data, found = datasets.mocap(shared), []
    options = {"objective": "distance", "measure": "chi2", "top": 1}
    for pair in combinations(data.recordings.values(), 2):
        words = authors_words(pair)
        matches = api.discover_ced(words, min_length="175f", max_length="700f", **options)
        found.append(([one.name for one in pair], boxes_of(matches)))
    precision = api.evaluate_overlap(table_of(found), data.labels)["precision_at_1"]
    assert precision == pytest.approx(0.81, abs=0.06)


def test_motifs_predict_the_songbird_better_than_an_hmm(shared):
    scores = prediction_scores(spike_counts(shared), 30, 0, [25, 50])
    assert scores["motifs"] > max(scores["HMM"], scores["Topic-HMM"], scores["previous step"])
