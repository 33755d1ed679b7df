"""`discover kinds` as users run it, and what takes its results."""

import json

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.batch import run_batch
from cedtool.core.errors import InputError
from tests.kinds import made_events as made

PLACE = ["recording", "label", "start_frame", "end_frame"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three recordings with five of each of three gestures, and their labels."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    templates, labels = [made.gesture(rng) for _ in range(3)], []
    for name in "abc":
        values, truth = made.between_rests(rng, templates)
        pd.DataFrame(values).add_prefix("ch").to_csv(folder / f"{name}.csv", index=False)
        labels += [(name, *row) for row in np.asarray(truth).tolist()]
    columns = ["recording", "start_frame", "end_frame", "label"]
    pd.DataFrame(labels, columns=columns).to_csv(folder / "truth.tsv", sep="\t", index=False)
    return folder


def test_kinds_are_found_counted_saved_and_found_again(study, cedtool, tmp_path):
    outputs = ["-o", "kinds.parquet", "--summary", "counts.csv", "--save-model", "kinds.json"]
    done = cedtool("discover", "kinds", study / "a.csv", study / "b.csv", "--fps", 25, *outputs)
    assert "3 kinds" in done.stderr and "kind 1: 10 " in done.stderr
    kinds = api.load_matches(tmp_path / "kinds.parquet")
    assert kinds.groupby("label")["typical"].sum().tolist() == [1, 1, 1]
    assert kinds["score"].between(0, 1).all()
    assert pd.read_csv(tmp_path / "counts.csv")["count"].tolist() == [5] * 6
    scores = api.evaluate_kinds(tmp_path / "kinds.parquet", study / "truth.tsv")
    assert scores["event_f1"] == 1

    again = api.discover_ed(
        [study / f"{name}.csv" for name in "abc"], model=tmp_path / "kinds.json", fps=25
    )
    assert set(map(tuple, kinds[PLACE].to_numpy())) < set(map(tuple, again[PLACE].to_numpy()))
    rescored = api.evaluate_kinds(again, study / "truth.tsv")
    assert (rescored["event_f1"], rescored["scored_as"]) == (1, scores["scored_as"])
    assert "kind 3" in api.report(tmp_path / "kinds.parquet")
    assert len(api.export(tmp_path / "kinds.parquet", output=tmp_path / "elan")) == 2


def test_an_ethogram_fills_the_measured_frames_and_no_others(study, tmp_path):
    values = pd.read_csv(study / "a.csv")
    values[300:400] = np.nan
    out = pd.DataFrame({"recording": ["a"], "start_frame": 700, "end_frame": 750, "label": "out"})
    options = {"exclude": out, "fps": 25}
    found = api.discover_kinds(
        {"a": values}, every_frame=True, save_model=tmp_path / "m.json", **options
    )
    covered = np.zeros(len(values), int)
    for start, end in found[["start_frame", "end_frame"]].to_numpy():
        covered[start:end] += 1
    assert np.flatnonzero(covered != 1).tolist() == [*range(300, 400), *range(700, 750)]
    assert api.summarise_groups(found)["share"].sum() == pytest.approx(1)
    again = api.discover_ed({"a": values}, model=tmp_path / "m.json", **options)
    assert sorted(map(tuple, again[PLACE].to_numpy())) == sorted(
        map(tuple, found[PLACE].to_numpy())
    )


def test_noise_has_no_kinds_and_no_model(tmp_path):
    noise = np.random.default_rng(1).normal(size=(3000, 3))
    assert api.discover_kinds(noise, summary=tmp_path / "counts.csv").empty
    with pytest.raises(InputError, match="no model to save"):
        api.discover_kinds(noise, save_model=tmp_path / "m.json")


def test_a_model_refuses_other_columns_and_damage(study, tmp_path):
    path = tmp_path / "m.json"
    api.discover_kinds(study / "a.csv", save_model=path)
    with pytest.raises(InputError, match=r"does not fit .*m\.json: it lacks"):
        api.discover_ed(pd.read_csv(study / "b.csv").iloc[:, 1:], model=path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"labels": ["one"]}))
    with pytest.raises(InputError, match="no whole cedtool model"):
        api.discover_ed(study / "b.csv", model=path)


def test_a_batch_finds_kinds_and_applies_them(study, tmp_path):
    plain = api.discover_kinds(sorted(study.glob("*.csv")), fps=25, save_model=tmp_path / "m.json")
    (tmp_path / "study.toml").write_text(
        f"[recordings.all]\nfiles = {json.dumps(str(study / '*.csv'))}\nfps = 25\n"
        '[jobs.kinds]\ncommand = "discover kinds"\n'
        '[jobs.each]\ncommand = "discover ed"\nmodel = "m.json"\nfor_each = "file"\n'
    )
    result = run_batch(tmp_path / "study.toml", output=tmp_path / "out", jobs=1)
    assert not result.failures
    pd.testing.assert_frame_equal(pd.read_parquet(result.outputs["kinds"]), plain)
    assert len(pd.read_parquet(result.outputs["each"])) == len(plain) == 45
    assert pd.read_parquet(tmp_path / "out" / "kinds.summary.parquet")["count"].sum() == 45


def test_a_study_beyond_max_memory_is_refused(study):
    with pytest.raises(InputError, match=r"a\.csv.*need about 280MB.*max_memory"):
        api.discover_kinds(study / "a.csv", max_memory="200MB")
    assert len(api.discover_kinds(study / "a.csv", max_memory="280MB"))
