"""Labels in frames keep their place in time when the recording is resampled."""

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.recording import Recording
from tests.label_files import label_table

LABELS = label_table(("take", 100, 200, "x"))


def placed(labels, recording):
    table = api.load_labels(labels, {recording.name: recording.clock})
    return table[["start_frame", "end_frame"]].to_numpy().tolist()


@pytest.fixture
def take():
    return {"take": np.random.default_rng(0).random((500, 2))}


def test_frames_count_the_inputs_own_through_every_stage(take, tmp_path):
    (slow,) = api.extract(take, fps=50, resample=10, output=tmp_path / "take.parquet")
    assert placed(LABELS, slow) == [[20, 40]]
    (slower,) = api.quantize(tmp_path / "take.parquet", resample=5, words=4).words
    assert placed(LABELS, slower) == [[10, 20]]


def test_joined_parts_count_the_frames_of_the_fastest(take):
    parts = {"take_acc": take["take"], "take_gyro": take["take"]}
    assert placed(LABELS, *api.extract(parts, fps=50, resample=10, join=True)) == [[20, 40]]


@pytest.mark.parametrize(("rate", "expected"), [(None, [[100, 200]]), (25, [[50, 100]])])
def test_a_result_made_at_another_rate_is_placed_by_its_seconds(take, rate, expected):
    earlier = label_table(("take", 20, 40, "x")).assign(start_s=2.0, end_s=4.0)
    assert placed(earlier, *api.extract(take, fps=50, resample=rate)) == expected


def test_uneven_frames_are_refused_after_resampling(take):
    times = np.linspace(0, 3, 500) ** 2
    uneven = Recording("take", take["take"], ("a", "b"), ("", ""), Clock(500, 55.0, 0.0, times))
    with pytest.raises(InputError, match="uneven frames and was resampled"):
        placed(LABELS, *api.extract(uneven, resample=10))


def test_training_and_scoring_after_resampling(samples, tmp_path):
    takes, truth = [samples / f"take{n}.csv" for n in (1, 2, 3)], samples / "labels.csv"
    truth = pd.read_csv(truth)[["recording", "label", "start_frame", "end_frame"]]
    model = api.train(takes[:2], labels=truth, label="walk", resample=10)
    for name in ("found.parquet", "found.csv", "found.jsonl"):
        api.discover_ed(takes[2], model=model, resample=10, output=tmp_path / name)
        api.group(tmp_path / name, output=tmp_path / "groups.csv")
        assert api.evaluate_events(tmp_path / name, truth)["f1"] > 0.85
        assert api.evaluate_events(tmp_path / "groups.csv", truth)["f1"] > 0.85
    bare = pd.read_csv(tmp_path / "found.csv").drop(columns="source_fps")
    assert api.evaluate_events(bare, truth, fps=25)["f1"] > 0.85


def test_a_text_result_remembers_that_the_frames_were_uneven(take, tmp_path):
    times = np.linspace(0, 3, 500) ** 2
    uneven = Recording("take", take["take"], ("a", "b"), ("", ""), Clock(500, 55.0, 0.0, times))
    api.discover_ced(uneven, resample=20, min_length="1s", output=tmp_path / "found.csv")
    with pytest.raises(InputError, match="uneven frames and was resampled"):
        api.evaluate_overlap(tmp_path / "found.csv", LABELS)
