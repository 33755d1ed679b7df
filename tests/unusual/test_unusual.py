"""Saved models on one new file, and the stretches that they do not explain."""

import json

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.models.usual import ObservedSeries, Usual
from tests.days import machine


@pytest.fixture(scope="module", params=[("motifs", 1), ("states", 1), ("states", 5)], ids=str)
def watcher(request, tmp_path_factory):
    """A model of 20 daily files, and five further days with a failure in the third."""
    (kind, columns), model = request.param, tmp_path_factory.mktemp("model") / "model"
    table = machine(25, columns=columns)
    days = {f"day{k}": table[288 * k : 288 * (k + 1)] for k in range(20)}
    if kind == "motifs":
        api.motifs_fit(days, length="12h", chains=1, output=model)
    else:
        api.discover_kinds(days, every_frame=True, kinds=2, min_length="2h", save_model=model)
    return model, table[288 * 20 :]


def failing(new):
    new = new.copy()
    new[576:864] -= 30
    return new


def test_a_change_of_level_is_unusual_alone_and_in_a_long_file(watcher):
    model, new = watcher
    assert api.discover_unusual(new, model=model, false_alarm_every="200d").empty
    whole, alone = (
        api.discover_unusual(own, model=model, false_alarm_every="200d")
        for own in (failing(new), failing(new)[576:864])
    )
    assert alone[["start_frame", "end_frame", "label"]].to_numpy().tolist() == [[0, 288, "level"]]
    assert len(whole) == 1
    assert whole[["start_frame", "end_frame"]].to_numpy()[0] == pytest.approx([576, 864], abs=12)
    assert alone["local_time"].item() == "2024-03-23 00:00:00"


def test_a_day_gets_what_it_gets_in_a_long_file(watcher):
    model, new = watcher

    def by_frame(table):
        if model.is_dir():
            return api.motifs_apply(table, model=model).steps["surprise"].to_numpy().repeat(7)
        rows = api.discover_ed(table, model=model).sort_values("start_frame")
        return (
            (rows["label"] == "kind 1").repeat(rows["end_frame"] - rows["start_frame"]).to_numpy()
        )

    whole, alone = by_frame(failing(new))[600:840], by_frame(failing(new)[576:864])[24:264]
    assert alone.mean() == pytest.approx(whole.mean(), rel=0.1, abs=0.02)


def test_usual_levels_at_the_wrong_time_are_unusual(watcher):
    model, new = watcher
    found = api.discover_unusual(new.shift(12, "h"), model=model, false_alarm_every="200d")
    assert set(found["label"]) == {"time of day"}


def test_another_sensor_is_matched_with_a_warning_and_stays_unusual(samples, tmp_path, caplog):
    model, (take,) = tmp_path / "model.json", api.extract(samples / "take1.csv")
    table = pd.DataFrame(take.values, columns=take.columns)
    api.discover_kinds(table, fps=25, every_frame=True, save_model=model)
    usual = api.discover_ed(table, fps=25, model=model)
    other = table + 3 * table.std().mean()
    caplog.clear()
    assert len(api.discover_ed(other, fps=25, model=model)) == len(usual)
    assert "were matched to the model's" in caplog.text
    assert "warnings" not in usual.attrs["cedtool"]
    found = api.discover_unusual(other, fps=25, model=model)
    assert (found["end_frame"] - found["start_frame"]).sum() > 0.9 * len(table)


def test_motifs_match_another_sensor_unless_told(samples):
    (take,) = api.extract(samples / "take1.csv")
    fit = api.motifs_fit(take.values, fps=25, length="6s", chains=1)
    matched, kept = (
        api.motifs_apply(3 * take.values, fps=25, model=fit, as_recorded=one).steps
        for one in (False, True)
    )
    assert "were matched" in matched.attrs["cedtool"]["warnings"][0]
    assert matched["surprise"].mean() < kept["surprise"].mean()


def test_a_model_of_events_keeps_the_levels_of_a_machine(tmp_path):
    model, table = tmp_path / "model.json", machine(20, columns=5)
    api.discover_kinds(table[: 288 * 15], min_length="12h", max_length="36h", save_model=model)
    new = table[288 * 15 :]
    assert "warnings" not in api.discover_ed(new - 30, model=model).attrs["cedtool"]
    assert api.discover_unusual(new, model=model, false_alarm_every="150d").empty
    found = api.discover_unusual(failing(new), model=model, false_alarm_every="150d")
    assert found["label"].tolist() == ["level"]


@pytest.mark.parametrize("length", ["5h", "1d"])
def test_the_edges_of_daily_files_raise_no_alarms(samples, length):
    march = pd.read_csv(samples / "pump/march.csv.gz")[: 28 * 144]
    fit = api.motifs_fit(march[: 20 * 144], length=length, chains=1)
    days = [march[144 * k : 144 * (k + 1)] for k in range(20, 28)]
    assert len(api.discover_unusual(days, model=fit, false_alarm_every="20d")) <= 1


def test_a_motif_in_the_wrong_order_is_unusual():
    def counts(seed, occurrences, backwards=None):
        rng, rows = np.random.default_rng(seed), []
        for at in range(occurrences):
            words = np.arange(6)[:: -1 if at == backwards else 1]
            start = 20 * at + rng.integers(10)
            rows += zip(start + np.arange(6), words, rng.poisson(6, 6) + 1, strict=True)
        return pd.DataFrame(rows, columns=["step", "word", "count"])

    fit = api.motifs_fit(counts(0, 60), length=8, chains=1)
    found = api.discover_unusual(counts(1, 20, 7), model=fit, false_alarm_every="12000f")
    assert found["label"].tolist() == ["pattern"]
    assert 130 < found["start_frame"].item() < found["end_frame"].item() < 170


@pytest.mark.parametrize("tails", [3, 100])
def test_false_alarms_come_at_the_stated_rate(tails):
    def series(rng, frames):
        return ObservedSeries(rng.standard_t(tails, (frames, 2)), np.zeros(frames), Clock(frames))

    alarms = 0
    for rng in map(np.random.default_rng, range(10)):
        usual = Usual.fit([series(rng, 1500)])
        alarms += len(usual.unusual(series(rng, 7500), usual.threshold(750))[0])
    assert 50 < alarms < 140  # of 100


@pytest.mark.parametrize("watcher", [("states", 1)], indirect=True, ids=str)
def test_the_exit_code_says_whether_anything_was_unusual(watcher, cedtool, tmp_path):
    model, new = watcher
    options = "--model", model, "--false-alarm-every", "200d", "--exit-code", "-o", "a.parquet"
    for table, code in ((new, 0), (failing(new), 4)):
        table.to_csv(tmp_path / "new.csv")
        cedtool("discover", "unusual", "new.csv", *options, code=code)


def test_a_model_without_usual_time_or_with_a_damaged_one_is_refused(tmp_path):
    model = tmp_path / "model.json"
    api.discover_kinds(machine(3), every_frame=True, save_model=model)
    stored = json.loads(model.read_text())
    for usual, cause in (
        (None, "does not say what"),
        (stored["usual"] | {"used": [7]}, "no whole"),
    ):
        model.write_text(json.dumps(stored | {"usual": usual}))
        with pytest.raises(InputError, match=cause):
            api.discover_unusual(machine(1), model=model)
