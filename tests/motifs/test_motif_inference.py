import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from reproduce.motif_corpora import plant
from reproduce.motifs_prediction import prediction_scores

NEW = slice(600, None)


@pytest.fixture(scope="module")
def planted():
    return plant(4, documents=1, steps=1800, noise=0.3)


@pytest.fixture(scope="module")
def model(planted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    api.motifs_fit(planted.table(slice(600)), length=5, chains=2, output=folder)
    return folder


def test_occurrences_are_found_in_new_data(planted, model):
    found = api.motifs_apply(planted.table(NEW), model=model).occurrences
    starts = planted.starts[0, NEW]
    true_motif = {
        k: starts[rows["start"]].sum(axis=0).argmax() for k, rows in found.groupby("motif")
    }
    hits = np.count_nonzero(starts[found["start"], found["motif"].map(true_motif)])
    assert 2 * hits / (len(found) + np.count_nonzero(starts)) > 0.95


def test_an_unusual_step_stands_out(planted, model):
    table = planted.table(NEW)
    odd = pd.DataFrame({"document": 0, "step": 700, "word": [*range(0, 25, 3), 99], "count": 5})
    steps = api.motifs_apply(pd.concat([table, odd]), model=model).steps.set_index("step")
    assert steps["observed"].sum() == table["count"].sum() + odd["count"].sum()
    assert steps["surprise"][700] > 2 * steps["surprise"].drop(700).max()


def test_a_stored_model_acts_as_the_fitted_one_at_any_jobs(planted, model):
    fitted = api.motifs_fit(planted.table(slice(600)), length=5, chains=2)
    stored = api.motifs_apply(planted.table(NEW), model=model, jobs=1)
    fresh = api.motifs_apply(planted.table(NEW), model=fitted, jobs=3)
    pd.testing.assert_frame_equal(stored.matches, fresh.matches, check_exact=True)
    pd.testing.assert_frame_equal(stored.steps, fresh.steps, check_exact=True)


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_prediction_is_level_with_the_true_model_and_above_the_baselines(noise):
    planted = plant(5, documents=1, steps=1200, noise=noise)
    scores = prediction_scores(planted.counts[0], 5, 0, [25], planted.model())
    assert scores["motifs"] == pytest.approx(scores["true model"], abs=0.005)
    for baseline in ("HMM", "Topic-HMM"):
        assert scores["motifs"] > scores[baseline] > scores["mean step"]


def test_a_prediction_does_not_see_its_own_step(planted, model):
    table = planted.table(slice(600, 700))
    whole = api.motifs_predict(table, model=model).words
    step = table["step"][table["step"] < 80].max() + 1
    following = api.motifs_predict(table[table["step"] < step], model=model, last=0).words
    assert following["step"].eq(step).all()
    assert following["observed"].isna().all()
    assert following["expected"].tolist() == whole["expected"][whole["step"] == step].tolist()


def test_missing_frames_stay_missing(planted):
    frames = pd.DataFrame(planted.counts[0, :600], dtype=float).add_prefix("w")
    fitted = api.motifs_fit(frames, length=5, chains=2, as_words=True)
    frames[200:300] = np.nan
    found = api.motifs_apply(frames, model=fitted)
    assert found.steps.index[found.steps["surprise"].isna()].tolist() == list(range(200, 300))
    assert not found.occurrences["start"].between(200, 295).any()


def test_another_vocabulary_is_refused(planted, model, samples):
    table = planted.table(NEW)
    for other in (table.assign(word=table["word"] + 100), samples / "take1.csv"):
        for command in (api.motifs_apply, api.motifs_predict):
            with pytest.raises(InputError, match="another vocabulary"):
                command(other, model=model)


def test_words_of_another_codebook_are_refused(samples, tmp_path):
    for seed in (0, 1):
        api.quantize(samples / "take1.csv", output=tmp_path / f"words{seed}", seed=seed)
    fitted = api.motifs_fit(tmp_path / "words0" / "take1.parquet", length="6s", chains=1)
    assert len(api.motifs_apply(tmp_path / "words0" / "take1.parquet", model=fitted).matches)
    with pytest.raises(InputError, match="another vocabulary"):
        api.motifs_apply(tmp_path / "words1" / "take1.parquet", model=fitted)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"length": 10**9}, "damaged"),
        ({"background": [1]}, "damaged"),
        ({"motifs": [{}]}, "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(planted, model, tmp_path, change, message):
    path = shutil.copytree(model, tmp_path / "copy") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        api.motifs_apply(planted.table(NEW), model=path.parent)


def test_a_model_is_not_overwritten_by_its_application(planted, model):
    with pytest.raises(UsageError, match="`motifs fit` wrote it"):
        api.motifs_apply(planted.table(NEW), model=model, output=model)


def test_a_history_hides_all_earlier_steps(planted, model):
    table = planted.table(slice(600, 700))
    changed = table.assign(count=table["count"] * np.where(table["step"] < 60, 3, 1))
    one, other = (api.motifs_predict(x, model=model, history=8).steps for x in (table, changed))
    assert one["step"][0] == 8
    assert one["step"][one["expected"] != other["expected"]].max() == 67


def test_the_last_predictions_are_those_of_the_whole_run_at_any_jobs(model):
    table = plant(4, documents=2, steps=2100, noise=0.3).table()
    whole = api.motifs_predict(table, model=model, jobs=1).words
    last = api.motifs_predict(table, model=model, last=70, jobs=3).words
    assert last.equals(whole.groupby("document").tail(71 * 25).reset_index(drop=True))
    assert whole["expected"].sum() == pytest.approx(whole["observed"].sum(), rel=0.05)


def test_bursts_are_foreseen_and_a_missing_step_has_no_score():
    random, planted = np.random.default_rng(0), plant(6, documents=1, steps=900, size=10)
    bursts = np.repeat(random.random((180, 25)) < 0.1, 5, axis=0)
    counts = planted.counts[0] + 2 * bursts
    scores = prediction_scores(counts, 5, 0, [25])
    assert scores["motifs"] > max(scores["HMM"], scores["previous step"]) + 0.02

    frames = pd.DataFrame(counts, dtype=float).add_prefix("w")
    fitted = api.motifs_fit(frames, length=5, chains=1, as_words=True)
    frames[200:210] = np.nan
    steps = api.motifs_predict(frames, model=fitted).steps.set_index("step")
    assert steps.index[steps["observed"].isna()].tolist() == [*range(200, 210), 900]
    assert steps["score"].loc[200:209].isna().all() and steps["expected"].gt(0).all()
