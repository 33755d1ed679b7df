import sys

import pandas as pd
import pytest

from reproduce import datasets, sd
from reproduce.__main__ import main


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
